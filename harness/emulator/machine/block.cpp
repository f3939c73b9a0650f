#include "harness/emulator/machine/block.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>

#include "harness/emulator/machine/cluster.hpp"
#include "harness/emulator/machine/limits.hpp"

namespace warpmark::emulator {

Block::Block(Cluster& home, unsigned place, Grid& whole, Journal& record, Tally& counts)
    : cluster(home),
      rank(place),
      grid(whole),
      journal(record),
      tally(counts),
      shared(
          whole.launch, place,
          [this](const Race& race) {
            grid.report(journal.findings, race, [&] { return describe_for(race.later.block, race.address); });
          },
          [this](const Hazard& hazard) { report(hazard); }) {
  order_.resize(round_up(volume(grid.launch.block), kLanes) / kLanes);
  warps.reserve(order_.size());
  for (unsigned i = 0; i < order_.size(); ++i) warps.emplace_back(*this, i);
}

void Block::start(std::uint64_t block_number) {
  number = block_number;
  random = Random(Random(grid.rules.seed + block_number).next());
  std::iota(order_.begin(), order_.end(), 0U);
  for (Warp& warp : warps) warp.start();
  warpgroups.clear();
  for (unsigned first = 0; grid.program.uses_wgmma && first < warps.size(); first += Warpgroup::kWarps)
    warpgroups.emplace_back(*this, first);
  bulk_groups.clear();
  shared.reset();
  barriers.reset();
  mbarriers.clear();
  signals.clear();
  clock = 0;
}

bool Block::is_finished() const {
  return std::ranges::all_of(warps, [](const Warp& warp) { return warp.alive == 0; });
}

bool Block::can_run() const { return std::ranges::any_of(warps, &Warp::can_run); }

Block::Round Block::run_round() {
  round_ = {};
  random.shuffle(std::span(order_));
  for (const unsigned index : order_) warps[index].take_turn();
  return round_;
}

void Block::report_deadlock(std::string_view remark) {
  struct Waiter {
    const Warp* warp;
    Path path;
  };
  std::vector<Waiter> waiters;  // one for each place
  for (const Warp& warp : warps) {
    for (const Path& path : warp.paths()) {
      if (std::ranges::none_of(waiters, [&](const Waiter& known) { return known.path.op == path.op; }))
        waiters.push_back({&warp, path});
    }
  }
  std::ranges::stable_sort(waiters, {}, [](const Waiter& waiter) { return waiter.path.wait; });
  std::string message;
  for (const auto& [warp, path] : std::span(waiters).first(std::min<std::size_t>(waiters.size(), 3))) {
    const Instruction& at = *path.op->at;
    const std::string who = warp->who(first_lane(path.lanes));
    message += message.empty() ? "" : ", while ";
    if (path.wait <= Path::Wait::next_turn) {
      message += fmt::format("{} spins at {} on a value that nothing changes", who, place_of(at));
    } else {
      message += fmt::format("{} waits at {} ({}) for {} that never come", who, place_of(at), at.opcode,
                             path.wait == Path::Wait::meeting ? "lanes" : "threads");
    }
  }
  const Path& first = waiters.front().path;
  stop(first.wait == Path::Wait::meeting ? Finding::Kind::divergent_barrier : Finding::Kind::deadlock,
       *first.op->at, message + std::string(remark));
}

void Block::stop(Finding::Kind kind, const Instruction& at, const std::string& message) {
  throw Abort{Abort::Cause::failure, journal.findings.add(kind, at, nullptr, [&] { return message; }).text()};
}

std::string Block::describe(Space space, std::uint64_t address) const {
  const auto offset = static_cast<std::int64_t>(address);
  if (space == Space::local) return fmt::format("byte {} of its local memory", offset);
  if (space == Space::param) return fmt::format("byte {} of the kernel's parameters", offset);
  if (space != Space::shared) return grid.memory.describe(address);
  // An address just below a block's own window is an underrun, and not one of the block before.
  const Block* owner =
      address % kSharedWindowBytes < kSharedWindowBytes / 2 ? cluster.owner_of(address) : nullptr;
  return (owner != nullptr ? owner : this)->describe_for(number, address);
}

std::string Block::describe_for(std::uint64_t reader, std::uint64_t address) const {
  return shared.describe(address) + (reader == number ? "" : " of " + grid.which(number));
}

void Block::report(const Hazard& hazard) {
  const Transit& earlier = *hazard.earlier;
  journal.findings.add(Finding::Kind::async_hazard, *hazard.at, &earlier.at, [&] {
    return fmt::format(
        "{} {} {}, which the {} at {} {}, {}", grid.who(hazard.later.block, hazard.later.thread),
        writes(hazard.use) ? "writes" : "reads", describe_for(hazard.later.block, hazard.address),
        earlier.name(), place_of(earlier.at), writes(earlier.use) ? "writes" : "reads",
        earlier.was_awaited() ? "and neither waits for it nor synchronises with a thread that did"
                              : "before that has been waited for");
  });
}

}  // namespace warpmark::emulator
