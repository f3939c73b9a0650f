// Finds the fastest of a backend's variants. Any of them may crash or hang, so they are tried in a worker
// with a short time limit, and each is validated before it is timed.
#pragma once

#include <map>

#include "harness/engine/families/tasks.hpp"

namespace warpmark::families {

struct Choice {
  std::string variant;
  Facts facts;                // "search", with each candidate's time or what stopped it; "search_failed"
  std::optional<Row> ending;  // if none passed, how the first ended

  /// The row that `make_row` gives, with those facts; or else `blank`, with that ending.
  Row apply(Row blank, const std::function<Row()>& make_row) const;
};

class Search {
 public:
  /// `names` are the cases that may be asked about.
  Search(std::vector<std::string> names, worker::Placement placement, Progress progress)
      : names_(std::move(names)), placement_(std::move(placement)), progress_(std::move(progress)) {}

  /// Empty if the backend has nothing to choose among for this case.
  Choice choose(const std::string& name, const worker::BackendEntry& backend, Mode mode);

 private:
  struct Listing {
    std::vector<Task> tasks;
    std::optional<Row> ending;
  };
  const Listing& listing(const Session& session);
  Choice search(const std::string& name, const worker::BackendEntry& backend, Mode mode);

  std::vector<std::string> names_;
  worker::Placement placement_;
  Progress progress_;
  std::map<std::string, Listing> listings_;  // by backend
  /// By module and variant: the case in which it hung. It is not given the time again.
  std::map<std::pair<std::string, std::string>, std::string> hangs_;
  /// By backend and case, where one choice serves every mode.
  std::map<std::pair<std::string, std::string>, Choice> shared_;
};

}  // namespace warpmark::families
