#include "harness/engine/worker/catalog.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cstdlib>

#include "harness/core/error.hpp"
#include "harness/support/os/files.hpp"
#include "harness/support/os/machine.hpp"

namespace warpmark::worker {
namespace {

/// Chosen before loading, since a module for another CPU would die in its static initialisers.
std::string vector_isa() {
  const std::vector<std::string_view> usable = os::vector_isas();
  const char* chosen = std::getenv("WARPMARK_ISA");
  if (chosen == nullptr || *chosen == '\0') return std::string(usable.front());
  if (std::ranges::count(usable, std::string_view(chosen)) == 0) {
    throw InputError(fmt::format("this CPU cannot run WARPMARK_ISA={}", chosen),
                     fmt::format("unset it, or choose from {}", fmt::join(usable, ", ")));
  }
  return chosen;
}

std::vector<BackendEntry> built_in(const std::string& isa) {
  using enum DeviceKind;
  const auto module = [](const std::string& name) { return os::private_directory() / (name + ".so"); };
  const std::vector<Mode> all_modes(kModes.begin(), kModes.end());
  const std::string toolkit = "install a CUDA Toolkit 12.x or 13.x, which needs no GPU, and build again";
  const std::string cudnn = "install a CUDA Toolkit and cuDNN 8.9 or 9, and build again";
  const std::vector vendor_modes{Mode::eager, Mode::graph};
  const std::vector<std::string> gemm{"gemm"}, layers{"rnn", "train"};
  const auto ours = [&](const std::string& name, DeviceKind device, std::vector<std::string> searched) {
    BackendEntry entry{name, device, all_modes, module(name), toolkit};
    entry.searched = std::move(searched);
    entry.layers_vary_in = Mode::fused;
    return entry;
  };
  return {{"cpu", cpu, {Mode::eager}, module("cpu-" + isa), "build again"},
          ours("cuda", gpu, {"gemm", "rnn", "train"}),
          {"cublas", gpu, vendor_modes, module("cublas"), toolkit, gemm, Precision::fp32, gemm},
          {"cudnn", gpu, vendor_modes, module("cudnn"), cudnn, layers, Precision::fp32, layers},
          {"cudnn-tf32", gpu, vendor_modes, module("cudnn"), cudnn, layers, Precision::tf32, layers},
          ours("emulated", emulator, {})};
}

}  // namespace

const std::vector<BackendEntry>& catalog() {
  static const std::vector<BackendEntry> entries = built_in(vector_isa());
  return entries;
}

std::vector<std::string> backend_names(std::string_view family) {
  std::vector<std::string> names;
  for (const BackendEntry& entry : built_in({})) {
    if (family.empty() || entry.does(family)) names.push_back(entry.name);
  }
  return names;
}

std::vector<BackendEntry> find_backends(const std::vector<std::string>& names) {
  for (const std::string& name : names) find_backend(name);
  std::vector<BackendEntry> found = catalog();
  std::erase_if(found, [&](const BackendEntry& entry) {
    return names.empty() ? entry.device == BackendEntry::Device::emulator
                         : std::ranges::count(names, entry.name) == 0;
  });
  return found;
}

const BackendEntry& find_backend(std::string_view name) {
  const auto found = std::ranges::find(catalog(), name, &BackendEntry::name);
  if (found != catalog().end()) return *found;
  throw InputError(fmt::format("there is no backend '{}'", name),
                   fmt::format("choose from {}", fmt::join(backend_names(), ", ")));
}

}  // namespace warpmark::worker
