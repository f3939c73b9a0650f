#pragma once

#include <string>
#include <vector>

#include "harness/core/operation.hpp"

namespace warpmark {

/// One of a plug-in's kernels.
struct KernelTraits {
  std::string variant;  // empty if it is the module's only one
  std::string family;
  std::vector<Mode> modes;
  Precision precision = Precision::fp32;

  // Of a custom operation.
  std::string operation;
  Sizes sizes;  // at which it is timed

  bool takes_stacks = false;  // in place of single layers
};

/// What a plug-in says of itself before any device is opened, by exporting
///
///   extern "C" void warpmark_describe_backend(warpmark::BackendTraits&);
///
/// One that does not is offered every case but stacks and FP8, in eager mode.
struct BackendTraits {
  std::vector<std::string> families;  // of case that it takes: "gemm", "rnn", "train"; empty for all
  std::vector<Mode> modes{Mode::eager};
  Precision precision = Precision::fp32;  // of its layers and training
  std::vector<KernelTraits> kernels;      // empty for a module that implements Backend itself
  /// Whether it is offered a StackProblem, and a TrainingProblem that is_stack().
  bool takes_stacks = false;
  /// Whether it is offered a GemmProblem or a PeakProblem in FP8.
  bool takes_fp8 = false;
};

}  // namespace warpmark
