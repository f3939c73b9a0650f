#pragma once

#include <algorithm>
#include <cstring>
#include <deque>
#include <string>
#include <vector>

#include "harness/emulator/checks/order.hpp"
#include "harness/emulator/checks/taint.hpp"
#include "harness/emulator/machine/memory.hpp"
#include "harness/emulator/program/program.hpp"

namespace warpmark::emulator {

class Block;

/// Lanes that are at the same instruction.
struct Path {
  enum class Wait : std::uint8_t { nothing, next_turn, meeting, barrier, cluster, warpgroup };

  const Op* op = nullptr;
  Mask lanes = 0;
  Wait wait = Wait::nothing;
};

/// A thread's local memory, and the calls that it is in.
struct Stack {
  struct Frame {
    const Op* call;
    const Routine* callee;
    std::size_t bytes_before;
    std::vector<std::uint64_t> saved;  // in recursion, the callee's registers as the outer call left them
  };

  void resize(std::size_t size) {
    bytes.resize(size, std::byte{kPoison});
    states.resize(size, kUnwritten);
  }

  std::vector<std::byte> bytes;
  std::vector<State> states;
  std::vector<Frame> frames;
};

/// One cp.async, between its start and its wait.
struct AsyncCopy {
  static constexpr unsigned kMostBytes = 16;

  const Instruction* at = nullptr;
  Mask lanes = 0;
  PerLane<std::uint64_t> to;
  PerLane<std::uint32_t> group;
  std::array<std::byte, kLanes * kMostBytes> values;
  std::array<State, kLanes * kMostBytes> states;
};

/// Executes an instruction for all its lanes at once. After a branch that they take differently, it runs the
/// path that is furthest behind, and joins paths that come to the same instruction.
class Warp {
 public:
  Warp(Block& block, unsigned index);

  /// Gets ready for the block's next number.
  void start();

  /// Runs until every lane has exited, waits, or has had its share of time.
  void take_turn();

  bool can_run() const;
  const std::vector<Path>& paths() const { return paths_; }

  // Registers

  template <class T>
  T* values(Slot slot) {
    return reinterpret_cast<T*>(&registers_[slot]);
  }
  Mask& predicate(Slot slot) { return registers_[slot].words[0]; }
  Mask predicate(Slot slot) const { return registers_[slot].words[0]; }
  std::uint64_t get(Register source, unsigned lane) const;
  void set(Register target, unsigned lane, std::uint64_t value);
  void set_all(Register target, Mask lanes, std::uint64_t value);

  /// Reports it if any of `lanes` holds an uninitialised value in `source`, which is about to be `used_as`.
  void require_initialised(const Instruction& at, Register source, Mask lanes, const char* used_as) {
    if (taint.any() && (taint.of(source) & lanes) != 0) report_uninitialised(at, source, lanes, used_as);
  }

  // For handlers that change where lanes go

  Mask active() const { return active_; }
  const Op* op_at(std::uint32_t place) const { return &program.ops[place]; }

  /// Takes `lanes` out of the running path, if they are in it, to go on at `op`.
  void divert(Mask lanes, const Op* op, Path::Wait wait = Path::Wait::nothing);

  /// Removes and returns those of `lanes` that wait in this way.
  std::vector<Path> take_waiting(Mask lanes, Path::Wait wait);

  void exit(Mask lanes);

  /// At a loop's end or a call: whether the running path should let others run first.
  bool should_yield();

  /// Notes a look at something that another thread may change. Seeing the same again is spinning.
  void poll(std::uint64_t seen) { polled_ = (polled_ + seen + 1) * 0x9E3779B97F4A7C15U; }

  /// "thread 5 of block (1,2)"
  std::string who(unsigned lane) const;

  Block& block;
  const Program& program;
  const unsigned index;
  Mask alive = 0;

  Taint taint;
  Viewpoint view;
  PerLane<Knowledge> fenced_in_block, fenced;  // what a lane's next strong write will release
  bool has_fenced = false;
  std::unique_ptr<PerLane<Knowledge>> glimpsed;  // by .relaxed reads, and learned at the lane's next fence

  PerLane<Stack> stacks;
  Mask carries = 0;  // of add.cc
  std::deque<AsyncCopy> copies;
  PerLane<std::uint32_t> committed_groups{};

  // To tell a thread that skipped a barrier from one that returned before it.
  const Instruction* last_store = nullptr;
  Mask last_store_lanes = 0;

 private:
  struct alignas(64) Words {
    PerLane<std::uint32_t> words;
  };

  const Op* resume();
  void run(const Op* op);
  void spread_taint(const Op& op, Mask lanes);
  void report_uninitialised(const Instruction& at, Register source, Mask lanes, const char* used_as);
  std::uint32_t special_value(Special which, unsigned lane) const;
  std::uint32_t cluster_value(Special which) const;

  std::vector<Words> registers_;
  std::vector<Path> paths_;    // all but the running one
  Mask active_ = 0;            // its lanes
  const Op* limit_ = nullptr;  // where it would catch up with another
  unsigned loops_left_ = 0;
  std::uint64_t polled_ = 0;
  std::array<std::uint64_t, 64> polled_before_{};
};

inline std::uint64_t Warp::get(Register source, unsigned lane) const {
  const std::uint32_t* words = registers_[source.slot].words.data();
  if (source.width == Width::double_word) return reinterpret_cast<const std::uint64_t*>(words)[lane];
  return source.width == Width::word ? words[lane] : words[0] >> lane & 1U;
}

inline void Warp::set(Register target, unsigned lane, std::uint64_t value) {
  if (target.width == Width::word) {
    values<std::uint32_t>(target.slot)[lane] = value;
  } else if (target.width == Width::double_word) {
    values<std::uint64_t>(target.slot)[lane] = value;
  } else {
    predicate(target.slot) = (predicate(target.slot) & ~bit(lane)) | static_cast<Mask>(value & 1U) << lane;
  }
}

}  // namespace warpmark::emulator
