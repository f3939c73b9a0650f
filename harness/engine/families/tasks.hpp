// Cases in worker processes.
#pragma once

#include <functional>

#include "harness/engine/families/case.hpp"
#include "harness/engine/measure/timer.hpp"
#include "harness/engine/worker/job.hpp"

namespace warpmark::families {

/// One row to make.
struct Task {
  std::string name;  // of the case
  Mode mode = Mode::eager;
  std::string variant;
  std::string chosen;  // a variant that a search found, which is no part of the row's name

  /// CASE/BACKEND/MODE, and /VARIANT if there is one.
  Row blank_row(const worker::BackendEntry& backend) const;
};

/// A task for each mode in which `backend` is asked for this case, and for each kernel of a plug-in. None if
/// that is not its kind of work.
std::vector<Task> tasks_for(const std::string& name, const worker::BackendEntry& backend);

/// The mode in which the backend's variants of this case are listed.
Mode varied_mode(const Case& which, const worker::BackendEntry& backend);

struct Session {
  worker::BackendEntry backend;
  worker::Placement placement;  // a time limit of 0 is chosen from the sizes
  std::uint64_t seed = 0;
  Progress progress = ignore_progress;
  bool fits_cases = false;  // a plug-in also gets cases that are drawn to suit it
};

/// A task for each mode of each case, and for each variant that the backend has of it. That
/// needs the backend: if it does not load, calls `on_row` with the reason and returns nothing.
std::vector<Task> list_tasks(const std::vector<std::string>& names, const Session& session,
                             const std::function<void(Row)>& on_row);

/// One worker does task after task, since starting CUDA for each would take longer than checking it. If a
/// task kills its worker, that row fails and a new worker goes on with the next. An unavailable backend gives
/// one row.
void run_tasks(std::span<const Task> tasks, const Session& session, const std::function<void(Row)>& on_row);

inline constexpr std::string_view kVariantsJob = "variants";
inline constexpr std::string_view kTasksJob = "tasks";
void serve_variants(worker::Assignment& assignment);
void serve_timed_tasks(worker::Assignment& assignment, const measure::Timer& timer);
inline void serve_tasks(worker::Assignment& assignment) {
  serve_timed_tasks(assignment, measure::time_briefly);
}

}  // namespace warpmark::families
