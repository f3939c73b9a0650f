#include "harness/emulator/machine/cluster.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace warpmark::emulator {
namespace {

/// A block's shared memory goes to another block as soon as it exits.
void check_transits(Block& block) {
  block.shared.ledger().for_each([&](const Transit& transit, std::uint32_t address) {
    for (const Warp& warp : block.warps) {
      for (unsigned lane = 0; lane < kLanes; ++lane) {
        if (transit.is_over_for(warp.view, lane)) return;
      }
    }
    block.journal.findings.add(Finding::Kind::async_hazard, transit.at, nullptr, [&] {
      return fmt::format("{} exits without waiting for this {}, which {} {}", block.grid.which(block.number),
                         transit.name(), writes(transit.use) ? "writes" : "reads",
                         block.shared.describe(address));
    });
  });
}

}  // namespace

Cluster::Cluster(Grid& grid, Journal& journal, Tally& tally) : grid_(grid) {
  for (unsigned rank = 0; rank < volume(grid.launch.cluster_size()); ++rank)
    blocks.push_back(std::make_unique<Block>(*this, rank, grid, journal, tally));
}

void Cluster::start(std::uint64_t cluster_number) {
  number = cluster_number;
  const Launch& launch = grid_.launch;
  const Extent size = launch.cluster_size();
  const Extent place = coordinates(number, launch.grid_of_clusters());
  for (const auto& block : blocks) {
    const Extent inside = coordinates(block->rank, size);
    const auto along = [&](std::size_t axis) {
      return std::uint64_t{place[axis]} * size[axis] + inside[axis];
    };
    block->start(along(0) + launch.grid[0] * (along(1) + launch.grid[1] * along(2)));
    running_.push_back(block.get());
  }
  barrier.reset();
  signals.clear();
  visits_.clear();
}

Block::Round Cluster::run_round() {
  if (running_.size() > 1) blocks.front()->random.shuffle(std::span(running_));
  Block::Round total;
  for (Block* block : running_) {
    const Block::Round round = block->run_round();
    total = {total.made_progress || round.made_progress, total.spins + round.spins};
  }
  std::erase_if(running_, std::mem_fn(&Block::is_finished));
  if (running_.empty()) {
    finish();
  } else if (std::ranges::none_of(running_, &Block::can_run)) {
    report_deadlock();
  }
  return total;
}

void Cluster::note_visit(const Warp& warp, Mask lanes, const Instruction& at, const Block& host) {
  if (&host == &warp.block) return;
  if (!barrier.has_passed(warp, 0)) {
    warp.block.journal.findings.add(Finding::Kind::race, at, nullptr, [&] {
      return fmt::format(
          "{} reaches the shared memory of {}, which may not have started; wait at the cluster's barrier "
          "first",
          warp.who(first_lane(lanes)), grid_.which(host.number));
    });
  }
  for (const unsigned lane : LanesOf(lanes)) {
    const Stamp stamp = warp.view.stamp(lane, at);
    visits_[{host.rank, warp.block.rank, stamp.thread}] = {stamp, barrier.next_round(warp, lane)};
  }
}

void Cluster::check_visits() {
  for (const auto& [key, latest] : visits_) {
    Block& host = *blocks[key[0]];
    const Visit& visit = latest;
    if (std::ranges::any_of(host.warps, [&](const Warp& warp) {
          return barrier.has_passed(warp, visit.before_round) ||
                 warp.view.pooled(kAllLanes).covers(visit.stamp);
        }))
      continue;
    host.journal.findings.add(
        Finding::Kind::race, grid_.program.instructions[visit.stamp.instruction], nullptr, [&] {
          return fmt::format("{} reaches the shared memory of {}, which may have exited by then",
                             grid_.who(visit.stamp.block, visit.stamp.thread), grid_.which(host.number));
        });
  }
}

void Cluster::finish() {
  check_visits();
  if (!grid_.program.uses_async_proxy) return;
  for (const auto& block : blocks) {
    check_transits(*block);
    for (auto& [thread, groups] : block->bulk_groups) groups.land_the_rest(grid_.memory);
  }
}

}  // namespace warpmark::emulator
