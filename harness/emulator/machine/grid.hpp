// What the blocks of one launch share.
//
// Blocks run on parallel host threads, in batches, yet the outcome must be the same on every run. So a batch
// writes what it does to global memory in a journal, and journals are checked for races one at a time, in the
// order of their batches. Blocks that can signal one another run on one thread.
#pragma once

#include <atomic>
#include <condition_variable>
#include <mutex>

#include "harness/emulator/checks/shadow.hpp"
#include "harness/emulator/machine/launch.hpp"

namespace warpmark::emulator {

/// By address: what an atomic or volatile read there will learn.
using Signals = std::unordered_map<std::uint64_t, Knowledge>;

class Grid {
 public:
  Grid(const Launch& launch, Memory& memory, const Rules& rules);

  /// "block (1,2)"
  std::string which(std::uint64_t block) const;

  /// "thread 5 of block (1,2)"
  std::string who(std::uint64_t block, unsigned thread) const;

  /// `place` is the byte at which the two sides meet.
  Finding& report(Findings& findings, const Race& race, const std::function<std::string()>& place) const;

  bool has_ended() const { return has_ended_; }
  Outcome outcome() &&;

  const Launch& launch;
  const Program& program;
  Memory& memory;
  const Rules& rules;
  Signals signals;

 private:
  friend class Journal;

  Shadow shadow_;
  Findings races_;
  bool blocks_race_ = false;
  Outcome outcome_;
  std::uint64_t blocks_done_ = 0;

  std::mutex mutex_;
  std::condition_variable turn_passed_;
  std::atomic<std::uint64_t> turn_ = 0;  // the batch that may use the above
  std::atomic<bool> has_ended_ = false;
};

/// One host thread's record of the batch that it is running.
class Journal {
 public:
  explicit Journal(Grid& grid) : findings(grid.program.name, grid.rules.suppressions), grid_(grid) {}

  void begin(std::uint64_t batch) { batch_ = batch; }

  /// An access to global memory.
  void record(const Viewpoint& view, const Access& access, const std::byte* values);

  /// Throws Abort if the kernel has been ended.
  void keep_alive(std::uint64_t blocks_done);

  /// Hands everything to the grid, once it is this batch's turn.
  void finish(std::uint64_t blocks_done, std::optional<Abort> abort);

  Findings findings;
  std::string printed;

 private:
  struct Entry {
    Viewpoint view;
    Access access;
    std::size_t values;
  };

  void replay();

  Grid& grid_;
  std::uint64_t batch_ = 0;
  std::vector<Entry> entries_;
  std::vector<std::byte> values_;
};

}  // namespace warpmark::emulator
