#pragma once

#include <algorithm>
#include <filesystem>
#include <string>
#include <vector>

#include "harness/core/row.hpp"
#include "harness/core/traits.hpp"

namespace warpmark::worker {

/// What is known of a backend without loading it.
struct BackendEntry {
  using Device = DeviceKind;

  std::string name;
  Device device = Device::cpu;
  std::vector<Mode> modes;
  std::filesystem::path module;
  std::string if_missing;  // what a build needs in order to have the module

  std::vector<std::string> families;      // of case that it takes, as "gemm"; empty for all
  Precision precision = Precision::fp32;  // of its layers and training
  /// The families in which each of its variants is validated and timed, and the fastest that passes is used.
  std::vector<std::string> searched;
  std::vector<KernelTraits> kernels;  // of a plug-in
  bool takes_stacks = true;
  bool takes_fp8 = true;
  /// Where its layers and training have variants. In Mode::fused they stand beside its own choice, and in
  /// Mode::eager they include it.
  Mode layers_vary_in = Mode::eager;

  /// One that stands for a precision, as cudnn-tf32 does, is not asked for another.
  bool takes(bool is_stack, bool names_precision) const {
    return (takes_stacks || !is_stack) && (precision == Precision::fp32 || !names_precision);
  }

  bool does(std::string_view family) const {
    return families.empty() || std::ranges::count(families, family) > 0;
  }

  /// The emulator gives numbers, never times.
  bool is_timed() const { return device != Device::emulator; }
};

/// Every backend that warpmark has, whether or not this build made its module.
const std::vector<BackendEntry>& catalog();

/// The catalog's names, which hold whatever the environment says; with a `family`, those that do it.
std::vector<std::string> backend_names(std::string_view family = {});

/// Those named, in the catalog's order, which has the cpu first; with no names, all but the emulator. Throws
/// InputError.
std::vector<BackendEntry> find_backends(const std::vector<std::string>& names);

/// Throws InputError.
const BackendEntry& find_backend(std::string_view name);

}  // namespace warpmark::worker
