// barrier.cluster: every thread of the cluster that has not exited arrives, and waits later.
#pragma once

#include "harness/emulator/machine/warp.hpp"

namespace warpmark::emulator {

class Cluster;

class ClusterBarrier {
 public:
  explicit ClusterBarrier(Cluster& cluster) : cluster_(cluster) {}
  void reset();

  void arrive(Warp& warp, const Instruction& at, Mask lanes);
  void wait(Warp& warp, const Op& op, Mask lanes);

  void note_exit() {
    if (has_arrivals_) open_if_complete();
  }

  /// The round, counted from 0, that the lane's next arrival will belong to.
  std::uint64_t next_round(const Warp& warp, unsigned lane) const;

  /// Whether the warp has waited for that round to end. That holds even if the arrivals were relaxed.
  bool has_passed(const Warp& warp, std::uint64_t round) const;

 private:
  struct Seat {
    Mask arrived = 0;   // in this round
    Mask may_pass = 0;  // they arrived in the round before, and have not waited for it yet
    std::uint64_t rounds_passed = 0;
  };

  std::size_t index_of(const Warp& warp) const;
  void open_if_complete();
  void let_pass(Warp& warp, Mask lanes);

  Cluster& cluster_;
  std::vector<Seat> seats_;
  std::uint64_t round_ = 0;
  bool has_arrivals_ = false;
  Knowledge arriving_, completed_;
};

}  // namespace warpmark::emulator
