#pragma once

#include "harness/engine/families/search.hpp"
#include "harness/engine/training/row_job.hpp"
#include "harness/studies/soak/attempt.hpp"

namespace warpmark::soak {

/// Makes the rows of one soak, and looks into those that fail. docs/soak.md lists a row's metrics and facts.
class SoakRun {
 public:
  /// `progress` is told "WHO: STAGE". A time limit of 0 is chosen from the size of a step.
  SoakRun(const training::Experiment& experiment, std::size_t steps, const worker::Placement& placement,
          Progress progress);

  /// Adds the row as soon as it has ended and before any replay, so that an interruption keeps it. Ask for
  /// the cpu row and each backend's sync row first: later rows are compared with them.
  void run(const training::RowRequest& request, std::vector<Row>& rows);

 private:
  Attempt try_plan(const worker::BackendEntry& backend, const Plan& plan, std::string_view purpose) const;
  const Attempt& synchronised(const worker::BackendEntry& backend);
  void narrow(const training::RowRequest& request, Attempt& failure) const;
  Row report(const Attempt& attempt) const;

  training::Experiment experiment_;  // in the precision of the row in hand
  std::size_t steps_;
  worker::Placement placement_;
  Progress progress_;
  families::Search search_;
  std::string variant_;  // of the row in hand
  std::optional<Timing> cpu_timing_;
  std::map<std::pair<std::string, Precision>, Attempt> synchronised_;  // by backend
};

}  // namespace warpmark::soak
