#pragma once

#include "harness/backends/gpu/trainer.hpp"

namespace warpmark::cuda {

/// The forecaster on our own kernels.
std::unique_ptr<Network> make_network(const Gpu& gpu, const TrainingProblem& problem, Mode mode);

}  // namespace warpmark::cuda
