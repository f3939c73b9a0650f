#include "harness/studies/soak/attempt.hpp"

#include <nlohmann/json.hpp>

#include "harness/engine/training/row_job.hpp"
#include "harness/results/result_file.hpp"

namespace warpmark::soak {

Attempt attempt(const training::Experiment& experiment, const worker::BackendEntry& backend, const Plan& plan,
                const std::string& variant, const worker::Placement& placement, const Progress& progress) {
  const std::string problem = experiment.name();
  Attempt result{worker::blank_row("soak" + problem.substr(problem.find('/')), backend, plan.mode)};
  const Json job{{"experiment", training::to_json(experiment, backend)},
                 {"mode", plan.mode},
                 {"variant", variant},
                 {"steps", plan.steps},
                 {"one_by_one_from", plan.one_by_one_from},
                 {"row", to_wire(result.row)}};
  const auto on_result = [&](const Json& answer) {
    if (answer.is_array()) {
      result.under_way = {answer.at(0), answer.at(1)};
    } else {
      result.row = row_from_wire(answer);
    }
  };
  result.judged = worker::run_job(kSoakJob, job, backend, placement.at(measure::Depth::glance),
                                  {progress, on_result}, result.row);
  if (result.row.fault) {
    result.cuda_error = result.row.fault->cuda_error;
  } else if (result.judged && backend.device != worker::BackendEntry::Device::cpu) {
    result.cuda_error = 0;
  }
  return result;
}

void serve_soak(worker::Assignment& assignment) {
  using worker::Assignment;
  const Json& job = assignment.request();
  training::Experiment experiment = training::experiment_from_json(job.at("experiment"));
  experiment.problem.variant = job.at("variant");
  const Plan plan{job.at("mode"), job.at("steps"), job.at("one_by_one_from")};
  const auto watch = [](Steps steps) { Assignment::send_result(Json::array({steps.first, steps.last})); };
  const Row row =
      endure(assignment.backend(), std::move(experiment), plan, assignment.instruments({}).times(),
             row_from_wire(job.at("row")), assignment.progress(), watch);
  Assignment::send_result(to_wire(row));
}

}  // namespace warpmark::soak
