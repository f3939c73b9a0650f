// A trial in a worker process.
#pragma once

#include "harness/engine/training/trial.hpp"
#include "harness/engine/worker/job.hpp"

namespace warpmark::training {

struct RowRequest {
  worker::BackendEntry backend;
  Mode mode = Mode::eager;
  std::string variant;
  Precision precision = Precision::fp32;  // as Experiment::in() takes it
};

/// The rows of those backends that train; no modes means all. The cpu has one mode and one precision, and
/// keeps its row whatever `modes` and `precisions` say.
std::vector<RowRequest> select_rows(const std::vector<worker::BackendEntry>& backends,
                                    const std::vector<Mode>& modes,
                                    const std::vector<Precision>& precisions = {Precision::fp32});

/// The experiment's name in each precision, for a search.
std::vector<std::string> names_of(const Experiment& experiment);

/// Runs the trial in a fresh process. A row that is timed also gets its cold start: from the start of that
/// process until its first step is done.
TrialResult run_row(const Experiment& experiment, const RowRequest& request,
                    const worker::Placement& placement, const Progress& progress);

inline constexpr std::string_view kRowJob = "train";
void serve_row(worker::Assignment& assignment);

/// For jobs that carry an experiment to that backend.
Json to_json(const Experiment& experiment, const worker::BackendEntry& backend);
Experiment experiment_from_json(const Json& json);

}  // namespace warpmark::training
