// The two ends of a small model's training step, each folded into the product beside it. Such a step is a
// chain of launches that each take a few microseconds, so its time falls with their number.
#pragma once

#include "kernels/gemm/sgemm.hpp"
#include "kernels/train/train.hpp"

namespace warpmark::kernels {

/// gather(), and C = A B' where A is the inputs that it gathers.
void gather_and_project(const Gather& gather, const Sgemm& projection, const Queue& queue);

/// sgemm_group(), and adam() for the weights whose gradients those products are. A step may make several such
/// launches, once its loss is known.
void gradients_and_adam(std::span<const Sgemm> gradients, const Adam& adam, const Queue& queue);

}  // namespace warpmark::kernels
