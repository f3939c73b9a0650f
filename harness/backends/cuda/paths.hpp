// Which kernels take a layer through its recurrence.
#pragma once

#include "harness/backends/gpu/gpu.hpp"
#include "kernels/rnn/layer.hpp"

namespace warpmark::cuda {

kernels::CellKernels kernels_of(Cell cell);

/// The backward pass has longer sums, and may not be resident where the forward pass is.
struct Paths {
  kernels::Path forward, backward;
  std::string why_not_resident;  // if a pass of a wide layer is not, and was not asked to be otherwise

  Facts facts() const;
};

/// `variant` is empty, or one of other_paths(). Throws Unsupported for any other.
Paths choose_paths(const Gpu& gpu, const StackProblem& problem, Mode mode, const std::string& variant);

/// What Mode::fused could do in place of its own choice.
std::vector<std::string> other_paths(const Gpu& gpu, const StackProblem& problem);

}  // namespace warpmark::cuda
