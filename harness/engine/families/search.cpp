#include "harness/engine/families/search.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "harness/results/vendor.hpp"
#include "harness/support/text/strings.hpp"

namespace warpmark::families {
namespace {

/// Enough for cuDNN to compile a kernel, and for the oracle to check a candidate.
double time_limit_s(const std::string& name, double given_s) {
  const double own_s = 30 + std::min(parse_case(name, DeviceKind::gpu)->flop() / 2e8, 600.0);
  return given_s > 0 ? given_s : own_s;
}

std::string label(const std::string& variant) { return variant.empty() ? "its own choice" : variant; }

}  // namespace

Row Choice::apply(Row blank, const std::function<Row()>& make_row) const {
  if (ending) worker::take_ending(*ending, blank);
  Row row = ending ? std::move(blank) : make_row();
  row.facts.insert(facts.begin(), facts.end());
  return row;
}

const Search::Listing& Search::listing(const Session& session) {
  const auto [place, is_new] = listings_.try_emplace(session.backend.name);
  Listing& found = place->second;
  if (is_new) found.tasks = list_tasks(names_, session, [&](const Row& row) { found.ending = row; });
  return found;
}

Choice Search::choose(const std::string& name, const worker::BackendEntry& backend, Mode mode) {
  if (backend.searched.empty()) return {};
  const std::unique_ptr<Case> which = parse_case(name, backend.device);
  if (std::ranges::count(backend.searched, which->family) == 0) return {};
  const Mode varied = varied_mode(*which, backend);
  if (varied != Mode::eager && mode != varied) return {};
  if (which->searches_each_mode()) return search(name, backend, mode);
  const auto [place, is_new] = shared_.try_emplace({backend.name, name});
  if (is_new) place->second = search(name, backend, Mode::eager);
  return place->second;
}

Choice Search::search(const std::string& name, const worker::BackendEntry& backend, Mode mode) {
  const auto progress = [&](std::string_view /*stage*/, std::size_t /*done*/, std::size_t /*total*/) {
    progress_(fmt::format("{} {}: choosing an algorithm", backend.name, name_of(mode)), 0, 0);
  };
  Session session{backend,
                  {.device = placement_.device,
                   .time_limit_s = time_limit_s(name, placement_.time_limit_s),
                   .environment = placement_.environment,
                   .depth = measure::Depth::glance},
                  0,
                  progress};
  const Listing& known = listing(session);
  if (known.ending) return {.ending = known.ending};

  const Mode varied = varied_mode(*parse_case(name, backend.device), backend);
  std::vector<Task> listed = known.tasks;
  std::erase_if(listed, [&](const Task& task) { return task.name != name || task.mode != varied; });
  if (listed.size() == 1 && listed[0].variant.empty()) return {};

  std::vector<Task> candidates;
  std::vector<std::string> record, failures;
  for (const Task& task : listed) {
    if (const auto hang = hangs_.find({backend.module, task.variant}); hang != hangs_.end()) {
      record.push_back(fmt::format("{}: not tried, since it hung in {}", label(task.variant), hang->second));
      failures.push_back(record.back());
    } else {
      candidates.push_back({name, mode, task.variant});
    }
  }

  Choice choice;
  std::optional<Row> best;
  auto next = candidates.begin();
  run_tasks(candidates, session, [&](const Row& row) {
    const std::string variant = next != candidates.end() ? next++->variant : "shutdown";
    if (row.timed_out) hangs_[{backend.module, variant}] = name;
    if (row.status == Status::passed) {
      record.push_back(
          fmt::format("{}: {}", label(variant), row.ms() ? fmt::format("{:.4g} ms", *row.ms()) : "passed"));
      if (best && !(row.ms() < best->ms())) return;
      best = row;
      choice.variant = variant;
      return;
    }
    if (!choice.ending) choice.ending = row;
    record.push_back(fmt::format("{}: {}", label(variant),
                                 row.status == Status::unsupported ? "not supported" : row.reason));
    if (row.status == Status::failed) failures.push_back(record.back());
  });
  if (best) choice.ending.reset();
  if (!best && !choice.ending)
    choice.ending.emplace().fail("no algorithm is left to try: " + join(record, "; "));
  choice.facts["search"] = join(record, "; ");
  if (!failures.empty()) choice.facts[results::kSearchFailedFact] = join(failures, "; ");
  return choice;
}

}  // namespace warpmark::families
