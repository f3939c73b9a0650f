#include "harness/engine/families/tasks.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "harness/engine/worker/module.hpp"
#include "harness/results/result_file.hpp"

namespace warpmark::families {

Row Task::blank_row(const worker::BackendEntry& backend) const {
  Row row = worker::blank_row(name, backend, mode);
  if (!variant.empty()) row.name += '/' + variant;
  return row;
}

std::vector<Task> tasks_for(const std::string& name, const worker::BackendEntry& backend) {
  const std::unique_ptr<Case> which = parse_case(name, backend.device);
  if (which->is_fp8() && !backend.takes_fp8) return {};
  std::vector<KernelTraits> kernels = backend.kernels;
  std::erase_if(kernels, [&](const KernelTraits& kernel) { return kernel.takes_stacks != which->is_stack; });
  if (backend.kernels.empty() && backend.does(which->family) &&
      backend.takes(which->is_stack, which->precision.has_value()))
    kernels.push_back({"", std::string(which->family), backend.modes});
  std::vector<Task> tasks;
  for (const KernelTraits& kernel : kernels) {
    if (kernel.family != which->family || kernel.operation != which->operation) continue;
    for (const Mode mode : kernel.modes) {
      if (which->runs_in(mode, backend.device)) tasks.push_back({name, mode, kernel.variant});
    }
  }
  return tasks;
}

Mode varied_mode(const Case& which, const worker::BackendEntry& backend) {
  return which.family == "rnn" || which.family == "train" ? backend.layers_vary_in : Mode::eager;
}

std::vector<Task> list_tasks(const std::vector<std::string>& names, const Session& session,
                             const std::function<void(Row)>& on_row) {
  const worker::BackendEntry& backend = session.backend;
  std::vector<std::string> asked = names;
  std::erase_if(asked, [&](const std::string& name) { return tasks_for(name, backend).empty(); });
  const bool fits = session.fits_cases && !backend.kernels.empty();
  if (asked.empty() && !fits) return {};

  std::vector<Task> tasks;
  const auto on_result = [&](const Json& answer) {
    for (const auto& [name, variants] : answer.items()) {
      const Mode varied = varied_mode(*parse_case(name, backend.device), backend);
      for (const Task& task : tasks_for(name, backend)) {
        // In a graph, one run of the backend's own choice shows that it can be captured.
        if (task.mode != Mode::eager || variants.empty() || varied != Mode::eager) tasks.push_back(task);
        for (const Json& variant : task.mode == varied ? variants : Json::array())
          tasks.push_back({name, task.mode, variant});
      }
    }
  };
  Row row = tasks_for(asked.empty() ? example_case(backend.kernels.front()) : asked[0], backend)
                .at(0)
                .blank_row(backend);
  const Json job{{"names", asked},
                 {"device", backend.device},
                 {"seed", session.seed},
                 {"fit", fits ? backend.module.string() : ""}};
  if (!worker::run_job(kVariantsJob, job, backend, session.placement.limited_for(0), {.on_result = on_result},
                       row))
    on_row(row);
  return tasks;
}

void run_tasks(std::span<const Task> tasks, const Session& session, const std::function<void(Row)>& on_row) {
  while (!tasks.empty()) {
    Json job{{"seed", session.seed}, {"device", session.backend.device}};
    double most_flop = 0;
    for (const Task& task : tasks) {
      const auto kernel = std::ranges::find(session.backend.kernels, task.variant, &KernelTraits::variant);
      job["tasks"].push_back(
          {{"name", task.name},
           {"precision",
            kernel != session.backend.kernels.end() ? kernel->precision : session.backend.precision},
           {"mode", task.mode},
           {"variant", task.chosen.empty() ? task.variant : task.chosen},
           {"row", to_wire(task.blank_row(session.backend))}});
      most_flop = std::max(most_flop, parse_case(task.name, session.backend.device)->flop());
    }
    const auto on_result = [&](const Json& row) {
      tasks = tasks.subspan(1);
      on_row(row_from_wire(row));
    };
    Row ending;
    const std::size_t left = tasks.size();
    const bool ended_well =
        worker::run_job(kTasksJob, job, session.backend, session.placement.limited_for(most_flop),
                        {session.progress, on_result}, ending);
    if (ended_well && tasks.size() < left) continue;
    if (ended_well) ending.fail("its process exited without an answer");

    // A worker that dies after its last row has still done something wrong.
    Row row = tasks.empty() ? worker::blank_row("shutdown", session.backend, Mode::eager)
                            : tasks.front().blank_row(session.backend);
    worker::take_ending(ending, row);
    on_row(row);
    if (tasks.empty() || row.status == Status::unavailable) return;
    tasks = tasks.subspan(1);
  }
}

void serve_variants(worker::Assignment& assignment) {
  const Backend& backend = assignment.backend();
  const Json& job = assignment.request();
  std::vector<std::string> names = job.at("names");
  if (const std::string module = job.at("fit"); !module.empty()) {
    for (const KernelTraits& kernel : worker::describe_module(module).traits.kernels)
      std::ranges::move(fitted_cases(backend, kernel, job.at("seed")), std::back_inserter(names));
  }
  Json all = Json::object();
  for (const std::string& name : names) all[name] = parse_case(name, job.at("device"))->variants(backend);
  worker::Assignment::send_result(all);
}

void serve_timed_tasks(worker::Assignment& assignment, const measure::Timer& timer) {
  const Json& job = assignment.request();
  const Progress progress = assignment.progress();
  for (const Json& task : job.at("tasks")) {
    Row row = row_from_wire(task.at("row"));
    run_trial(assignment.backend(), *parse_case(task.at("name"), job.at("device")),
              {task.at("mode"), task.at("variant"), job.at("seed"), task.at("precision"),
               assignment.instruments(timer), progress},
              row);
    worker::Assignment::send_result(to_wire(row));
  }
}

}  // namespace warpmark::families
