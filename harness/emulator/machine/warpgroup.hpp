// The wgmmas of four warps, between their start and their wait.
//
// Each warp works out its own rows when it comes to the instruction. What makes that sound is that the
// registers and the shared memory stay borrowed until the wait, and any use of them before it is a finding.
// A wgmma is one operation of the whole warpgroup: one warp's wait ends all of it, and so cannot return
// before all four have started it. CUTLASS relies on that when one thread hands a stage back.
#pragma once

#include <deque>

#include "harness/emulator/checks/transit.hpp"
#include "harness/emulator/machine/warp.hpp"

namespace warpmark::emulator {

class Warpgroup {
 public:
  static constexpr unsigned kWarps = 4;
  using Descriptors = std::array<std::uint64_t, 2>;

  Warpgroup(Block& block, unsigned first_warp);

  void fence(const Warp& warp);

  /// The warp starts its next wgmma. Returns that one's reads of shared memory.
  std::shared_ptr<Transit> start(Warp& warp, const Instruction& at, Descriptors descriptors);

  void commit(const Warp& warp);

  /// For all but the latest `op.at->count` groups.
  void wait(Warp& warp, const Op& op, Mask lanes);

  // For the other instructions that name a register which a wgmma may borrow.
  void note_use(Warp& warp, const Instruction& at, Mask lanes);
  void note_move(const Warp& warp, Slot to, Slot from);

 private:
  struct Operation {
    Descriptors descriptors;
    std::shared_ptr<Transit> reads;
  };

  /// The latest access to a register.
  struct Touch {
    const Instruction* at = nullptr;
    bool writes = false;
    std::uint64_t fences = 0;  // that the warp had made by then
    std::uint64_t until = 0;   // for a wgmma, how many the warp had started, this one included
  };

  struct Member {
    std::uint64_t fences = 0, started = 0, finished = 0;
    std::deque<std::uint64_t> groups;  // how many had been started at each commit
    std::vector<Touch> registers;
  };

  Member& member(const Warp& warp) { return members_[warp.index % kWarps]; }
  void check_fence(Warp& warp, const Instruction& at);
  void resume_if_done(Warp& warp);

  Block& block_;
  unsigned first_warp_;
  std::array<Member, kWarps> members_;
  std::deque<Operation> operations_;
  std::uint64_t forgotten_ = 0;  // operations that every warp has waited for
};

Warpgroup& warpgroup_of(const Warp& warp);

}  // namespace warpmark::emulator
