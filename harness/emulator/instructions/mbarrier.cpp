// Barriers in shared memory, on which cuda::barrier, cuda::pipeline and TMA are built.
#include "harness/emulator/instructions/mbarrier.hpp"

#include <fmt/core.h>

#include "harness/emulator/instructions/async_copy.hpp"
#include "harness/emulator/instructions/instructions.hpp"
#include "harness/emulator/instructions/lanewise.hpp"
#include "harness/emulator/machine/access.hpp"
#include "harness/emulator/machine/cluster.hpp"

namespace warpmark::emulator {
namespace {

using enum Type;
using Bits = std::uint64_t;

// The state that an arrival returns is its phase, above the count that was pending.
constexpr unsigned kCountBits = 24;

/// The bits of an arrival's mode.
enum Arrival { kDrops = 1, kExpectsBytes = 2 };

/// Calls visit(address, lanes) for each barrier that `lanes` name. The address is the first input.
template <class Visit>
void for_each_address(Warp& warp, const Instruction& at, Mask lanes, Use use, Visit visit) {
  Located where(warp, at.space, access_at(warp, at, at.inputs()[0], at.offsets[0], use, lanes, 8));
  if (where.global_lanes() != 0)
    warp.block.stop(Finding::Kind::out_of_bounds, at,
                    warp.who(first_lane(where.global_lanes())) + " names an mbarrier in global memory");
  where.check_races(nullptr);
  for (Mask left = where.lanes(); left != 0;) {
    const Bits address = where.address(first_lane(left));
    Mask same = 0;
    for (const unsigned lane : LanesOf(left)) same |= where.address(lane) == address ? bit(lane) : 0;
    visit(address, same);
    left &= ~same;
  }
}

template <class Visit>
void for_each_barrier(Warp& warp, const Instruction& at, Mask lanes, Visit visit) {
  for_each_address(warp, at, lanes, Use::strong_read,
                   [&](Bits address, Mask same) { visit(mbarrier_at(warp, at, same, address), same); });
}

/// Counts `arrivals`, and `bytes` that were delivered, or with a minus expected.
void count(Warp& warp, Mbarrier& barrier, std::int64_t arrivals, std::int64_t bytes,
           const Knowledge& knowledge) {
  warp.block.note_progress();
  barrier.arriving = barrier.arriving.joined(knowledge);
  barrier.pending -= arrivals;
  barrier.pending_bytes -= bytes;
  if (barrier.pending > 0 || barrier.pending_bytes != 0) return;
  barrier.completed = barrier.arriving;
  barrier.landed = std::exchange(barrier.landing, {});
  barrier.pending = barrier.expected;
  ++barrier.phase;
}

/// Lands the oldest copy that could help to end the phase. False if there is none.
bool deliver(Warp& warp, Mbarrier& barrier) {
  if (!barrier.promises.empty()) {
    keep_promise(warp, barrier);
    return true;
  }
  if (barrier.loads.empty() || barrier.pending > 0) return false;
  const BulkLoad oldest = std::move(barrier.loads.front());
  barrier.loads.pop_front();
  oldest.land(warp.block.cluster.owner_of(oldest.to)->shared);
  barrier.landing.insert(barrier.landing.end(), oldest.transits.begin(), oldest.transits.end());
  count(warp, barrier, 0, std::ssize(oldest.cargo->values), oldest.knowledge);
  return true;
}

const Op* initialise(Warp& warp, const Op& op, Mask lanes) {
  for_each_address(warp, *op.at, lanes, Use::strong_write, [&](Bits address, Mask same) {
    const auto threads = static_cast<std::int64_t>(warp.get(op.at->operands[1], first_lane(same)));
    warp.block.mbarriers[address] = {
        .expected = threads, .pending = threads, .initialised = warp.view.stamp(first_lane(same), *op.at)};
  });
  return &op + 1;
}

const Op* invalidate(Warp& warp, const Op& op, Mask lanes) {
  for_each_address(warp, *op.at, lanes, Use::strong_read,
                   [&](Bits address, Mask) { warp.block.mbarriers.erase(address); });
  return &op + 1;
}

/// fence.mbarrier_init lets a relaxed arrival at the cluster's barrier make the thread's own mbarriers known.
const Op* announce(Warp& warp, const Op& op, Mask lanes) {
  for (auto& [address, barrier] : warp.block.mbarriers) {
    const unsigned lane = barrier.initialised.thread % kLanes;
    if (!barrier.announced_in && barrier.initialised.thread / kLanes == warp.index && has(lanes, lane))
      barrier.announced_in = warp.block.cluster.barrier.next_round(warp, lane);
  }
  return &op + 1;
}

/// The operand is a count of arrivals, or of bytes that one arrival expects.
const Op* arrive(Warp& warp, const Op& op, Mask lanes) {
  const Instruction& at = *op.at;
  for_each_barrier(warp, at, lanes, [&](Mbarrier& barrier, Mask same) {
    const Knowledge done = warp.view.release(same);
    for (const unsigned lane : LanesOf(same)) {
      if (barrier.pending <= 0 && barrier.pending_bytes != 0) {
        warp.block.stop(
            Finding::Kind::async_hazard, at,
            warp.who(lane) +
                " arrives at an mbarrier whose phase has had all its arrivals, and still waits for bytes");
      }
      const auto given = static_cast<std::int64_t>(warp.get(at.operands[2], lane));
      const bool expects = (at.mode & kExpectsBytes) != 0;
      const std::int64_t arrivals = expects ? 1 : given;
      warp.set(at.operands[0], lane, barrier.phase << kCountBits | low_bits(barrier.pending, kCountBits));
      if ((at.mode & kDrops) != 0) barrier.expected -= arrivals;
      count(warp, barrier, arrivals, expects ? -given : 0, done);
    }
  });
  return &op + 1;
}

/// The mode is 1 for bytes that are delivered, and -1 for bytes that are expected.
const Op* count_bytes(Warp& warp, const Op& op, Mask lanes) {
  const Instruction& at = *op.at;
  for_each_barrier(warp, at, lanes, [&](Mbarrier& barrier, Mask same) {
    for (const unsigned lane : LanesOf(same))
      count(warp, barrier, 0, at.mode * static_cast<std::int64_t>(warp.get(at.operands[1], lane)), {});
  });
  return &op + 1;
}

/// With a mode of 1 the operand is a phase's parity, and otherwise a state.
const Op* test(Warp& warp, const Op& op, Mask lanes) {
  const Instruction& at = *op.at;
  for_each_barrier(warp, at, lanes, [&](Mbarrier& barrier, Mask same) {
    Mask passed = 0;
    for (const unsigned lane : LanesOf(same)) {
      const Bits given = warp.get(at.operands[2], lane);
      const auto is_over = [&] {
        return at.mode == 1 ? barrier.phase % 2 != given % 2 : barrier.phase != given >> kCountBits;
      };
      while (!is_over() && deliver(warp, barrier)) {
      }
      passed |= is_over() ? bit(lane) : 0;
    }
    warp.set_all(at.operands[0], passed, 1);
    warp.set_all(at.operands[0], same & ~passed, 0);
    if (passed != 0) warp.view.learn(passed, barrier.completed);
    for (const std::shared_ptr<Transit>& transit : barrier.landed) transit->note_wait(warp.view, passed);
    if (passed != same) warp.poll(barrier.phase);
  });
  return &op + 1;
}

/// With a mode of 1 the arrival is one that the barrier's count already expects.
const Op* promise(Warp& warp, const Op& op, Mask lanes) {
  for_each_barrier(warp, *op.at, lanes, [&](Mbarrier& barrier, Mask same) {
    Mbarrier::Promise& made =
        barrier.promises.emplace_back(Mbarrier::Promise{{}, warp.view.release(same), std::popcount(same)});
    if (op.at->mode == 0) barrier.pending += made.arrivals;
    for (AsyncCopy& copy : warp.copies) {
      if ((copy.lanes & same) != 0) made.copies.emplace_back(copy).lanes &= same;
      copy.lanes &= ~same;
    }
    std::erase_if(warp.copies, [](const AsyncCopy& copy) { return copy.lanes == 0; });
  });
  return &op + 1;
}

void take_barrier(Decoder& d) {
  d.type({b64});
  d.at.space = d.address(take_space(d));
}

void decode_mbarrier(Decoder& d) {
  enum { kInit, kInval, kExpect, kComplete, kArrive, kArriveDrop, kTestWait, kTryWait, kPendingCount };
  Instruction& at = d.at;
  d.needs_arch(80);
  take_order(d);
  at.block_scope = false;
  const int which = d.require({"init", "inval", "expect_tx", "complete_tx", "arrive", "arrive_drop",
                               "test_wait", "try_wait", "pending_count"});
  if (which == kPendingCount) {
    d.result(u32);
    d.input(d.type({b64}));
    return d.compute([](const Instruction&, const Operands& in) { return low_bits(in[0], kCountBits); });
  }
  if (which >= kArrive) d.result(which >= kTestWait ? pred : b64);
  take_barrier(d);
  if (which >= kTestWait) {
    at.mode = d.take("parity") ? 1 : 0;
    d.input(at.mode == 1 ? u32 : b64);
    if (which == kTryWait && d.operands_left() > 0) d.input(u32);  // how long it may wait
  } else if (which == kExpect || which == kComplete) {
    d.needs_arch(90);
    at.mode = which == kExpect ? -1 : 1;
    d.input(u32);
  } else if (which != kInval) {
    d.take("noComplete");
    at.mode = (which == kArriveDrop ? kDrops : 0) | (d.take("expect_tx") ? kExpectsBytes : 0);
    d.add_input(d.operands_left() > 0 ? d.value(d.next(), u32) : d.literal(1));
  }
  if (at.reaches_cluster && (which < kExpect || which > kArriveDrop))
    d.refuse("it takes only its own block's mbarriers");
  at.handler =
      std::array{initialise, invalidate, count_bytes, count_bytes, arrive, arrive, test, test}.at(which);
}

}  // namespace

Mbarrier& mbarrier_at(Warp& warp, const Instruction& at, Mask lanes, std::uint64_t address) {
  Block& block = warp.block;
  Block* owner = block.cluster.owner_of(address);
  if (owner == nullptr || !owner->mbarriers.contains(address)) {
    block.stop(Finding::Kind::uninitialised, at,
               fmt::format("{} uses {} as an mbarrier, which nobody has initialised",
                           warp.who(first_lane(lanes)), block.describe(Space::shared, address)));
  }
  Mbarrier& barrier = owner->mbarriers.at(address);
  if (barrier.announced_in && block.cluster.barrier.has_passed(warp, *barrier.announced_in)) return barrier;
  for (const unsigned lane : LanesOf(lanes)) {
    if (warp.view.follows(barrier.initialised, lane)) continue;
    const Instruction& start = warp.program.instructions[barrier.initialised.instruction];
    block.journal.findings.add(Finding::Kind::race, at, &start, [&] {
      return fmt::format(
          "{} uses the mbarrier at {}, which {} initialises at {}, with no barrier between them, or a "
          "relaxed one and no fence.mbarrier_init",
          warp.who(lane), block.describe(Space::shared, address),
          block.grid.who(owner->number, barrier.initialised.thread), place_of(start));
    });
  }
  return barrier;
}

void keep_promise(Warp& warp, Mbarrier& barrier) {
  const Mbarrier::Promise oldest = std::move(barrier.promises.front());
  barrier.promises.pop_front();
  for (const AsyncCopy& copy : oldest.copies) land(warp, copy, copy.lanes);
  count(warp, barrier, oldest.arrivals, 0, oldest.knowledge);
}

void decode_promise(Decoder& decoder) {
  decoder.require({"arrive"});
  decoder.at.mode = decoder.take("noinc") ? 1 : 0;
  take_barrier(decoder);
  decoder.at.handler = promise;
}

void decode_mbarrier_fence(Decoder& decoder) {
  decoder.needs_arch(90);
  decoder.require({"release"});
  decoder.require({"cluster"});
  decoder.at.handler = announce;
}

Opcodes mbarrier_opcodes() { return {{"mbarrier", decode_mbarrier}}; }

}  // namespace warpmark::emulator
