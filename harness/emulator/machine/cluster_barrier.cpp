#include "harness/emulator/machine/cluster_barrier.hpp"

#include "harness/emulator/machine/cluster.hpp"

namespace warpmark::emulator {

void ClusterBarrier::reset() {
  seats_.assign(cluster_.blocks.size() * cluster_.blocks.front()->warps.size(), {});
  round_ = 0;
  has_arrivals_ = false;
  arriving_ = completed_ = {};
}

std::size_t ClusterBarrier::index_of(const Warp& warp) const {
  return warp.index * cluster_.blocks.size() + warp.block.rank;
}

std::uint64_t ClusterBarrier::next_round(const Warp& warp, unsigned lane) const {
  return round_ + (has(seats_[index_of(warp)].arrived, lane) ? 1 : 0);
}

bool ClusterBarrier::has_passed(const Warp& warp, std::uint64_t round) const {
  return seats_[index_of(warp)].rounds_passed > round;
}

void ClusterBarrier::arrive(Warp& warp, const Instruction& at, Mask lanes) {
  Seat& seat = seats_[index_of(warp)];
  if (const Mask again = lanes & (seat.arrived | seat.may_pass); again != 0) {
    warp.block.stop(
        Finding::Kind::divergent_barrier, at,
        warp.who(first_lane(again)) + " arrives at its cluster's barrier twice with no wait between");
  }
  // A relaxed arrival passes on only what a fence has released.
  arriving_ =
      arriving_.joined(at.order == Order::relaxed ? pool(warp.fenced, lanes) : warp.view.release(lanes));
  seat.arrived |= lanes;
  has_arrivals_ = true;
  warp.block.note_progress();
  open_if_complete();
}

void ClusterBarrier::wait(Warp& warp, const Op& op, Mask lanes) {
  const Mask passing = lanes & seats_[index_of(warp)].may_pass;
  if (passing != 0) let_pass(warp, passing);
  warp.divert(lanes & ~passing, &op, Path::Wait::cluster);
}

void ClusterBarrier::let_pass(Warp& warp, Mask lanes) {
  Seat& seat = seats_[index_of(warp)];
  seat.may_pass &= ~lanes;
  seat.rounds_passed = round_;
  warp.view.learn(lanes, completed_);
}

void ClusterBarrier::open_if_complete() {
  for (const auto& block : cluster_.blocks) {
    for (const Warp& warp : block->warps) {
      if ((warp.alive & ~seats_[index_of(warp)].arrived) != 0) return;
    }
  }
  ++round_;
  has_arrivals_ = false;
  completed_ = std::exchange(arriving_, {});
  for (const auto& block : cluster_.blocks) {
    for (Warp& warp : block->warps) {
      Seat& seat = seats_[index_of(warp)];
      seat.may_pass = std::exchange(seat.arrived, 0);
      for (const Path& path : warp.take_waiting(kAllLanes, Path::Wait::cluster)) {
        let_pass(warp, path.lanes);
        warp.divert(path.lanes, path.op + 1);
      }
    }
  }
}

}  // namespace warpmark::emulator
