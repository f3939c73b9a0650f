#pragma once

#include "harness/core/progress.hpp"
#include "harness/core/row.hpp"
#include "harness/engine/measure/instruments.hpp"
#include "harness/engine/training/experiment.hpp"

namespace warpmark::training {

/// A row's RMSE may differ from the oracle's by this much, relative, unless rounding is shown to move it
/// more. In a narrow format it is four roundings: of both operands, in both of a layer's products.
constexpr double rmse_tolerance(Precision precision) {
  return precision == Precision::fp32 ? 1e-5 : 4 * (precision == Precision::bf16 ? 0x1p-8 : 0x1p-11);
}

/// Throws Unsupported if the backend refuses.
std::unique_ptr<Trainer> prepare(Backend& backend, const TrainingProblem& problem, Mode mode);

struct TrialResult {
  Row row;
  std::vector<float> weights;                // after training; empty if it did not get there
  std::optional<double> first_step_done_ms;  // by the wall clock
};

/// Trains on one backend in one mode, in this process, and checks all that can be checked without the
/// oracle's own training run: the first step, the last step, and the predictions.
///
/// Timing comes between the first step and the training that counts, so a backend that is right only for its
/// first calls, or that remembers its answers, is caught.
TrialResult run_trial(Backend& backend, Mode mode, const Experiment& experiment,
                      const measure::Instruments& instruments, Row row, const Progress& progress);

/// Says so if these losses, one for each step from the first, show that training has diverged.
std::optional<std::string> find_divergence(std::span<const float> losses, bool complete);

}  // namespace warpmark::training
