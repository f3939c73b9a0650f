#include "harness/studies/soak/soak_run.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "harness/support/os/interrupt.hpp"

namespace warpmark::soak {
namespace {

std::string describe(Steps steps) {
  if (steps.last == 0) return "before the first step";
  return steps.is_exact() ? fmt::format("at step {}", steps.last)
                          : fmt::format("in steps {} to {}", steps.first, steps.last);
}

bool was_cut_short(const Attempt& attempt) {
  return attempt.row.status == Status::failed && !attempt.judged && attempt.under_way.last > 0;
}

std::optional<std::string> kernel_of(const Attempt& synchronised) {
  const std::optional<DeviceFault>& fault = synchronised.row.fault;
  return was_cut_short(synchronised) && fault && !fault->kernel.empty() ? std::optional(fault->kernel)
                                                                        : std::nullopt;
}

void add_replay(Row& row, const Attempt& replay, std::size_t steps) {
  std::string finding;
  if (replay.judged && replay.under_way.last == steps) {
    finding = fmt::format("the fault does not occur in {} steps", steps);
  } else if (const auto kernel = kernel_of(replay)) {
    finding = fmt::format("kernel {} fails {} with CUDA error {}", *kernel, describe(replay.under_way),
                          *replay.cuda_error);
    row.facts["kernel"] = *kernel;
  } else {
    finding =
        fmt::format("no kernel is named, as it ends {}: {}", describe(replay.under_way), replay.row.reason);
  }
  row.facts["sync_replay"] = finding;
  row.reason += ". Replayed in sync mode, " + finding;
}

}  // namespace

SoakRun::SoakRun(const training::Experiment& experiment, std::size_t steps,
                 const worker::Placement& placement, Progress progress)
    : experiment_(experiment),
      steps_(steps),
      placement_(placement.limited_for(experiment.problem.flop_per_step())),
      progress_(std::move(progress)),
      search_(training::names_of(experiment), placement, progress_) {}

void SoakRun::run(const training::RowRequest& request, std::vector<Row>& rows) {
  const worker::BackendEntry& backend = request.backend;
  const bool on_cpu = backend.device == worker::BackendEntry::Device::cpu;
  const bool asynchronous = !on_cpu && request.mode != Mode::sync;
  experiment_ = experiment_.in(request.precision);
  variant_ = search_.choose(experiment_.name(), backend, request.mode).variant;
  Attempt result = request.mode == Mode::sync
                       ? synchronised(backend)
                       : try_plan(backend, {request.mode, steps_, asynchronous ? steps_ : 1}, "");
  if (backend.name == "cpu") cpu_timing_ = result.row.timing;

  Row& row = rows.emplace_back(report(result));
  if (!was_cut_short(result)) return;
  if (!asynchronous) {
    if (const auto kernel = kernel_of(result)) row.facts["kernel"] = *kernel;
    return;
  }
  if (!result.under_way.is_exact()) {
    narrow(request, result);
    row = report(result);
  }
  if (std::ranges::count(backend.modes, Mode::sync) > 0) {
    add_replay(row, synchronised(backend), steps_);
  } else {
    row.reason += ". This backend has no sync mode to replay it in";
  }
}

Attempt SoakRun::try_plan(const worker::BackendEntry& backend, const Plan& plan,
                          std::string_view purpose) const {
  const auto progress = [&](std::string_view stage, std::size_t done, std::size_t total) {
    os::throw_if_interrupted();
    progress_(fmt::format("{} {}{}: {}", backend.name, name_of(plan.mode), purpose, stage), done, total);
  };
  return attempt(experiment_, backend, plan, variant_, placement_, progress);
}

/// The sync row and every replay in sync mode are the same run, so it is made once.
const Attempt& SoakRun::synchronised(const worker::BackendEntry& backend) {
  const std::pair key(backend.name, experiment_.problem.precision);
  if (!synchronised_.contains(key)) synchronised_[key] = try_plan(backend, {Mode::sync, steps_}, "");
  return synchronised_.at(key);
}

/// A fault surfaces at the wait after many steps. If it is repeatable, taking those one by one finds its
/// step.
void SoakRun::narrow(const training::RowRequest& request, Attempt& failure) const {
  const Steps suspects = failure.under_way;
  const Attempt again = try_plan(request.backend, {request.mode, suspects.last, suspects.first}, " again");
  if (was_cut_short(again) && again.under_way.first >= suspects.first &&
      again.cuda_error == failure.cuda_error) {
    failure.under_way = again.under_way;
  } else {
    failure.row.reason += ". It did not recur with those steps taken one by one";
  }
}

Row SoakRun::report(const Attempt& attempt) const {
  Row row = attempt.row;
  if (!row.ran()) return row;
  const Steps at = attempt.under_way;
  row.metrics["steps"] = static_cast<double>(steps_);
  if (attempt.cuda_error) row.metrics["cuda_error"] = *attempt.cuda_error;
  if (row.status == Status::failed) {
    row.reason = describe(at) + ": " + row.reason;
    row.metrics["steps_done"] = static_cast<double>(std::max<std::size_t>(at.first, 1) - 1);
    row.metrics["failed_by_step"] = static_cast<double>(at.last);
    if (at.is_exact()) row.metrics["failed_step"] = static_cast<double>(at.last);
    return row;
  }
  row.metrics["steps_done"] = static_cast<double>(steps_);
  if (!row.timing) return row;
  if (cpu_timing_) row.speedup = cpu_timing_->median_ms / row.timing->median_ms;
  const auto sync = synchronised_.find({row.backend, experiment_.problem.precision});
  if (row.mode != name_of(Mode::sync) && sync != synchronised_.end() && sync->second.row.timing) {
    row.metrics["sync_cost"] = sync->second.row.timing->median_ms / row.timing->median_ms;
  }
  return row;
}

}  // namespace warpmark::soak
