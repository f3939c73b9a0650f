// What `verify` and `bench` work through. A case is known by its name, which says all there is to it. The
// first part of a name is its family, and each family has one file here.
#pragma once

#include <memory>

#include "harness/engine/measure/instruments.hpp"
#include "harness/engine/worker/catalog.hpp"

namespace warpmark::families {

struct TrialOptions {
  Mode mode = Mode::eager;
  std::string variant;
  std::uint64_t seed = 0;
  Precision precision = Precision::fp32;  // of layers and training that name none
  measure::Instruments instruments;
  Progress progress = ignore_progress;
};

class Case {
 public:
  virtual ~Case() = default;

  virtual double flop() const = 0;

  /// Whether a backend on such a device, which has this mode, is asked to use it.
  virtual bool runs_in(Mode mode, DeviceKind device) const = 0;

  /// The precision whose ceiling bounds its FLOP/s on a backend that computes in `otherwise`.
  virtual std::optional<Precision> bounded_by(Precision otherwise) const {
    return flop() > 0 ? std::optional(precision.value_or(otherwise)) : std::nullopt;
  }

  /// The case whose cpu row is the denominator of this one's speedup. The CPU works in FP32.
  virtual std::string cpu_twin() const;

  virtual std::vector<std::string> variants(const Backend& /*backend*/) const { return {}; }

  /// Whether each mode needs a search of its own among those variants.
  virtual bool searches_each_mode() const { return true; }

  /// See BackendTraits::takes_fp8.
  virtual bool is_fp8() const { return false; }

  /// Runs in this process and fills in `row`. May throw Unsupported.
  virtual void try_on(Backend& backend, const TrialOptions& options, Row& row) = 0;

  std::string name;
  std::string_view family;
  std::string operation;  // of a plug-in's own

  // Of layers and training.
  bool is_stack = false;               // see BackendTraits::takes_stacks
  std::optional<Precision> precision;  // if the name has one
};

/// Ceilings are sized to suit `device`. Throws InputError.
std::unique_ptr<Case> parse_case(const std::string& name, DeviceKind device);

/// The names that a pattern stands for: any part may list values, as in "gemm/fp32,fp16/nn/m64,128/n64/k64".
/// Throws InputError.
std::vector<std::string> expand_pattern(const std::string& pattern);

/// The case at which a plug-in's own operation is timed.
std::string example_case(const KernelTraits& kernel);

/// Cases that a plug-in's kernel accepts, as the usual ones may not be.
std::vector<std::string> fitted_cases(const Backend& backend, const KernelTraits& kernel, std::uint64_t seed);

/// The cases that `verify` checks: fixed ones at every edge that the implementations have, then some drawn
/// from `seed`.
std::vector<std::string> verification_cases(std::uint64_t seed);

/// Checks the first run, times it or at least runs it some more, and checks it again.
void run_trial(Backend& backend, Case& which, const TrialOptions& options, Row& row);

/// The check that came closest to its tolerance, or went furthest past it. Null if there is none.
const Check* tightest_check(const Row& row);

}  // namespace warpmark::families
