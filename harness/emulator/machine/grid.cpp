#include "harness/emulator/machine/grid.hpp"

#include <fmt/core.h>

namespace warpmark::emulator {
namespace {

std::string position(std::uint64_t index, const Extent& size) {
  const auto [x, y, z] = coordinates(index, size);
  return size[2] > 1   ? fmt::format("({},{},{})", x, y, z)
         : size[1] > 1 ? fmt::format("({},{})", x, y)
                       : std::to_string(x);
}

const char* what_is_missing(const Race& race) {
  if (race.lacks_only_a_proxy_fence) return "with no fence.proxy.async between them";
  if (race.earlier.time == kUnfinished) return "with a bulk copy that has not been waited for";
  if (is_strong(race.later_use) && is_strong(race.earlier_use))
    return "and one of them is atomic only within its block";
  if (race.later.block != race.earlier.block) return "with no fence and atomic between them";
  return race.later.thread / kLanes != race.earlier.thread / kLanes ? "with no barrier between them"
                                                                    : "with no __syncwarp() between them";
}

}  // namespace

Grid::Grid(const Launch& what, Memory& where, const Rules& how)
    : launch(what),
      program(*what.program),
      memory(where),
      rules(how),
      shadow_(program,
              [this](const Race& race) {
                report(races_, race, [&] { return memory.describe(race.address); });
                blocks_race_ = blocks_race_ || race.later.block != race.earlier.block;
              }),
      races_(program.name, rules.suppressions) {}

std::string Grid::which(std::uint64_t block) const { return "block " + position(block, launch.grid); }

std::string Grid::who(std::uint64_t block, unsigned thread) const {
  return fmt::format("thread {} of {}", position(thread, launch.block), which(block));
}

Finding& Grid::report(Findings& findings, const Race& race, const std::function<std::string()>& place) const {
  constexpr std::array kDoes{"reads", "writes", "reads (volatile or atomic)", "writes (volatile or atomic)"};
  const Instruction& earlier = program.instructions[race.earlier.instruction];
  const bool is_hazard = race.lacks_only_a_proxy_fence || race.earlier.time == kUnfinished;
  const auto kind = is_hazard ? Finding::Kind::async_hazard : Finding::Kind::race;
  return findings.add(kind, program.instructions[race.later.instruction], &earlier, [&] {
    return fmt::format("{} {} {}, which {} {} at {}, {}", who(race.later.block, race.later.thread),
                       kDoes.at(static_cast<std::size_t>(race.later_use)), place(),
                       who(race.earlier.block, race.earlier.thread),
                       kDoes.at(static_cast<std::size_t>(race.earlier_use)), place_of(earlier),
                       what_is_missing(race));
  });
}

Outcome Grid::outcome() && {
  if (blocks_race_) std::erase_if(outcome_.findings, [](const Finding& f) { return f.rests_on_block_order; });
  for (const Finding& race : races_.all()) fold(outcome_.findings, race);
  drop_symptoms(outcome_.findings);
  return std::move(outcome_);
}

void Journal::record(const Viewpoint& view, const Access& access, const std::byte* values) {
  constexpr std::size_t kMostEntries = 1U << 15U;
  if (grid_.turn_ == batch_ || entries_.size() == kMostEntries) {
    replay();
    if (!grid_.has_ended_) grid_.shadow_.check(view, access, values);
    return;
  }
  entries_.push_back({view, access, values_.size()});
  if (access.use == Use::write && values != nullptr)
    values_.insert(values_.end(), values, values + kLanes * access.bytes);
}

/// Waits for this batch's turn.
void Journal::replay() {
  if (grid_.turn_ != batch_) {
    std::unique_lock lock(grid_.mutex_);
    grid_.turn_passed_.wait(lock, [this] { return grid_.turn_ == batch_; });
  }
  for (const Entry& entry : entries_) {
    if (!grid_.has_ended_) grid_.shadow_.check(entry.view, entry.access, values_.data() + entry.values);
  }
  entries_.clear();
  values_.clear();
}

void Journal::keep_alive(std::uint64_t blocks_done) {
  if (grid_.has_ended_ || (grid_.turn_ == batch_ && !grid_.rules.carry_on(grid_.blocks_done_ + blocks_done)))
    throw Abort{Abort::Cause::cancelled, "it was cancelled"};
}

void Journal::finish(std::uint64_t blocks_done, std::optional<Abort> abort) {
  replay();
  if (!grid_.has_ended_) {
    for (const Finding& finding : findings.all()) fold(grid_.outcome_.findings, finding);
    grid_.outcome_.printed += printed;
    grid_.blocks_done_ += blocks_done;
    grid_.has_ended_ = abort.has_value();
    grid_.outcome_.abort = std::move(abort);
  }
  findings.clear();
  printed.clear();
  {
    const std::scoped_lock lock(grid_.mutex_);
    ++grid_.turn_;
  }
  grid_.turn_passed_.notify_all();
}

}  // namespace warpmark::emulator
