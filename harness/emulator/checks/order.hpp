// Happens-before. Each warp has a clock that ticks when it synchronises, and each access is stamped with it.
// A vector clock for every thread would be a thousand wide, so the common cases are single numbers: all that
// preceded the block's latest barrier, and all that preceded the warp's latest __syncwarp(). Only what a
// thread learns otherwise, from a fence, an mbarrier or a barrier of some threads, is kept as a sparse vector
// clock.
#pragma once

#include <memory>
#include <vector>

#include "harness/emulator/program/instruction.hpp"

namespace warpmark::emulator {

using Time = std::uint32_t;

/// The time of an asynchronous write that nobody has waited for. Nothing follows it.
inline constexpr Time kUnfinished = 0xFFFFFFFF;

/// One thread's access. A time of 0 means none.
struct Stamp {
  std::uint32_t block = 0;
  Time time = 0;
  std::uint32_t thread : 10 = 0;
  std::uint32_t instruction : 22 = 0;
};

/// Accesses that are known to have happened.
class Knowledge {
 public:
  Knowledge() = default;

  bool is_empty() const { return !entries_; }

  /// With a space, shared or global: whether a proxy fence for it is known to have followed the access.
  bool covers(const Stamp& stamp, Space fenced = Space::generic) const;
  Knowledge joined(const Knowledge& other) const;

  /// Whether the two are copies of one value; they may be equal without that.
  bool is(const Knowledge& other) const { return entries_ == other.entries_; }

 private:
  friend struct Viewpoint;

  /// Every access of `who`, a block or one of its warps or threads, before `time`.
  struct Entry {
    std::uint64_t who;
    Time time;
    bool operator==(const Entry&) const = default;
  };

  explicit Knowledge(std::vector<Entry> entries)
      : entries_(std::make_shared<const std::vector<Entry>>(std::move(entries))) {}

  std::shared_ptr<const std::vector<Entry>> entries_;  // sorted
};

/// What the lanes of one warp know at some moment. It is cheap to copy.
struct Viewpoint {
  Stamp stamp(unsigned lane, const Instruction& at) const {
    return {block, now, warp * kLanes + lane, at.index};
  }

  /// Whether `earlier` happens before what `lane` does now.
  bool follows(const Stamp& earlier, unsigned lane) const {
    if (earlier.block == block) {
      if (earlier.time < block_synced) return true;
      if (earlier.thread / kLanes == warp &&
          (earlier.thread % kLanes == lane ? earlier.time != kUnfinished : earlier.time < warp_synced))
        return true;
    }
    return learned && (*learned)[lane].covers(earlier);
  }

  /// Whether an asynchronous operation that `lane` starts now is sure to see the write `earlier`.
  bool follows_across_proxies(const Stamp& earlier, unsigned lane, Space space) const {
    return learned && (*learned)[lane].covers(earlier, space);
  }

  /// fence.proxy.async. What it shows is learned, and so passes from thread to thread as all knowledge does.
  void fence_proxies(Mask lanes, Space space);

  /// All that `lanes` have done or know of, for another thread to learn.
  Knowledge release(Mask lanes);
  void learn(Mask lanes, const Knowledge& news);

  /// What they have learned, without what they did themselves.
  Knowledge pooled(Mask lanes) const;

  std::uint32_t block = 0, warp = 0;
  Time now = 1, block_synced = 1, warp_synced = 1;
  std::shared_ptr<const PerLane<Knowledge>> learned;
};

/// Joins what `lanes` hold, among which many are usually copies.
Knowledge pool(const PerLane<Knowledge>& each, Mask lanes);

}  // namespace warpmark::emulator
