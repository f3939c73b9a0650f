#include "harness/engine/training/row_job.hpp"

#include <nlohmann/json.hpp>

#include "harness/engine/worker/channel.hpp"
#include "harness/results/result_file.hpp"

namespace warpmark::training {
namespace {

using worker::from_blob;

template <class T>
Json blob(const std::vector<T>& values) {
  return worker::to_blob(std::as_bytes(std::span(values)));
}

}  // namespace

Json to_json(const Experiment& experiment, const worker::BackendEntry& backend) {
  const TrainingProblem& p = experiment.problem;
  return {{"cell", p.model.cell},
          {"series", p.model.series},
          {"hidden", p.model.hidden},
          {"layers", p.model.layers},
          {"bidirectional", p.model.bidirectional},
          {"precision", p.names_precision ? p.precision : backend.precision},
          {"names_precision", p.names_precision},
          {"batch", p.batch},
          {"window", p.window},
          {"adam", {p.adam.lr, p.adam.beta1, p.adam.beta2, p.adam.eps}},
          {"schedule", blob(p.schedule)},
          {"scaled", blob(experiment.scaled)},
          {"range", experiment.range},
          {"test_targets", blob(experiment.test_targets)},
          {"weights", blob(experiment.initial_weights)}};
}

Experiment experiment_from_json(const Json& json) {
  const Json& adam = json.at("adam");
  Experiment experiment{.problem = {.model = {json.at("cell"), json.at("series"), json.at("hidden"),
                                              json.at("layers"), json.at("bidirectional")},
                                    .batch = json.at("batch"),
                                    .window = json.at("window"),
                                    .adam = {adam.at(0), adam.at(1), adam.at(2), adam.at(3)},
                                    .precision = json.at("precision"),
                                    .schedule = from_blob<std::int32_t>(json.at("schedule")),
                                    .names_precision = json.at("names_precision")},
                        .scaled = from_blob<double>(json.at("scaled")),
                        .range = json.at("range"),
                        .test_targets = from_blob<std::int32_t>(json.at("test_targets")),
                        .initial_weights = from_blob<float>(json.at("weights"))};
  experiment.problem.table.assign(experiment.scaled.begin(), experiment.scaled.end());
  return experiment;
}

std::vector<RowRequest> select_rows(const std::vector<worker::BackendEntry>& backends,
                                    const std::vector<Mode>& modes,
                                    const std::vector<Precision>& precisions) {
  std::vector<RowRequest> rows;
  for (const worker::BackendEntry& backend : backends) {
    if (backend.device == DeviceKind::cpu) {
      rows.push_back({backend, backend.modes.front()});
      continue;
    }
    for (const Precision precision : kPrecisions) {
      const bool is_named = precision != Precision::fp32;
      if (std::ranges::count(precisions, precision) == 0 || !backend.does("train") ||
          !backend.takes(is_named, is_named))
        continue;
      for (const Mode mode : backend.modes) {
        if (modes.empty() || std::ranges::count(modes, mode) > 0)
          rows.push_back({backend, mode, "", precision});
      }
    }
  }
  return rows;
}

std::vector<std::string> names_of(const Experiment& experiment) {
  std::vector<std::string> names;
  names.reserve(kPrecisions.size());
  for (const Precision precision : kPrecisions) names.push_back(experiment.name(precision));
  return names;
}

TrialResult run_row(const Experiment& experiment, const RowRequest& request,
                    const worker::Placement& placement, const Progress& progress) {
  TrialResult result{worker::blank_row(experiment.name(), request.backend, request.mode)};
  const Json job{{"experiment", to_json(experiment, request.backend)},
                 {"mode", request.mode},
                 {"variant", request.variant},
                 {"row", to_wire(result.row)}};
  const auto on_result = [&](const Json& answer) {
    result = {row_from_wire(answer.at("row")), from_blob<float>(answer.at("weights"))};
    if (answer.contains("first_step_done_ms")) result.first_step_done_ms = answer["first_step_done_ms"];
  };
  const auto on_start = [&](double started_ms) {
    if (result.row.timing) result.row.cold_start_ms = result.first_step_done_ms.value() - started_ms;
  };
  worker::run_job(kRowJob, job, request.backend, placement, {progress, on_result, on_start}, result.row);
  return result;
}

void serve_row(worker::Assignment& assignment) {
  const Json& job = assignment.request();
  Experiment experiment = experiment_from_json(job.at("experiment"));
  experiment.problem.variant = job.at("variant");
  const TrialResult result = run_trial(assignment.backend(), job.at("mode"), experiment,
                                       assignment.instruments(measure::time_by_sampling),
                                       row_from_wire(job.at("row")), assignment.progress());
  Json answer{{"row", to_wire(result.row)}, {"weights", blob(result.weights)}};
  if (result.first_step_done_ms) answer["first_step_done_ms"] = *result.first_step_done_ms;
  worker::Assignment::send_result(answer);
}

}  // namespace warpmark::training
