// Atomic updates, and the fences that let them order other accesses.
#include "harness/emulator/instructions/formats.hpp"
#include "harness/emulator/instructions/instructions.hpp"
#include "harness/emulator/instructions/lanewise.hpp"
#include "harness/emulator/instructions/load_store.hpp"
#include "harness/emulator/machine/block.hpp"

namespace warpmark::emulator {
namespace {

using enum Type;
using Bits = std::uint64_t;

enum Update { kAnd, kOr, kXor, kCompareAndSwap, kExchange, kAdd, kIncrement, kDecrement, kMin, kMax };

Bits float_sum(Type type, Bits a, Bits b, bool flushes) {
  const Type element = element_of(type);
  const auto kept = [&](double value) { return flushes ? flushed(value, element) : value; };
  Bits result = 0;
  for (int shift = 0; shift < bits_of(type); shift += bits_of(element))
    result |= from_double(kept(kept(to_double(a >> shift, element)) + kept(to_double(b >> shift, element))),
                          element)
              << shift;
  return result;
}

Bits updated(const Instruction& at, Bits old, Bits b, Bits c, bool is_global) {
  const Bits bias = is_signed(at.type) ? 1ULL << 63U : 0;
  const bool is_less = extended(old, at.type) + bias < extended(b, at.type) + bias;
  switch (at.mode) {
    case kAnd:
      return old & b;
    case kOr:
      return old | b;
    case kXor:
      return old ^ b;
    case kCompareAndSwap:
      return old == low_bits(b, bits_of(at.type)) ? c : old;
    case kExchange:
      return b;
    case kAdd:
      return is_float(at.type) ? float_sum(at.type, old, b, is_global && at.type == f32) : old + b;
    case kIncrement:
      return old >= b ? 0 : old + 1;
    case kDecrement:
      return old == 0 || old > b ? b : old - 1;
    default:
      return is_less == (at.mode == kMin) ? old : b;
  }
}

/// Operands: the old value, the address, and two more.
const Op* update(Warp& warp, const Op& op, Mask lanes) {
  const Instruction& at = *op.at;
  const unsigned bytes = bytes_of(at.type);
  Access access = access_at(warp, at, at.operands[1], at.offsets[0], Use::strong_write, lanes, bytes);
  access.takes_ticket = std::has_single_bit(lanes) && (warp.has_fenced || at.order >= Order::acquire);
  access.is_update = true;
  Located where(warp, at.space, access);
  where.count();
  for (const Register& operand : at.inputs().subspan(1))
    warp.require_initialised(at, operand, lanes, "updates memory with");
  where.acquire();
  where.check_races(nullptr);
  where.refuse_copies_in_flight();

  Mask unwritten = 0;
  Origin origin;
  const Bits order = warp.block.random.next();  // a GPU promises none, and a sum of floats shows it
  for (unsigned i = 0; i < kLanes; ++i) {
    const unsigned lane = (i * (order >> 8U | 1U) + order) % kLanes;
    if (!has(where.lanes(), lane)) continue;
    Bits old = 0;
    std::memcpy(&old, where.data(lane), bytes);
    const bool is_global = has(where.global_lanes(), lane);
    const Bits fresh =
        updated(at, old, warp.get(at.operands[2], lane), warp.get(at.operands[3], lane), is_global);
    std::memcpy(where.data(lane), &fresh, bytes);
    warp.set(at.operands[0], lane, old);
    if (low_bits(fresh, 8 * bytes) != old) {
      warp.block.note_progress();
    } else {
      warp.poll(where.address(lane) + old);
    }
    State* states = where.states(lane);
    if (states == nullptr) continue;
    if (!is_partly_written(states, bytes)) {
      if (unwritten == 0) origin = where.origin(lane, 0, states[0]);
      unwritten |= bit(lane);
    }
    if (is_global || at.mode == kExchange) std::memset(states, kWritten, bytes);
  }
  warp.taint.set(at.operands[0], lanes, unwritten, origin);
  if (at.mode != kExchange)
    warp.require_initialised(at, at.operands[0], where.global_lanes(), "atomically updates");
  where.release(true);
  return &op + 1;
}

void decode_update(Decoder& d) {
  Instruction& at = d.at;
  at.order = Order::relaxed;
  take_order(d);
  at.mode = d.require({"and", "or", "xor", "cas", "exch", "add", "inc", "dec", "min", "max"});
  at.type = d.type({b16, b32, b64, u32, u64, s32, s64, f16, f16x2, bf16, bf16x2, f32, f64});
  if (is_float(at.type) && at.mode != kAdd) d.refuse();
  d.take("noftz");
  d.result(d.opcode() == "atom" ? d.next() : ptx::Operand{.name = "_"}, at.type);
  at.space = d.address(take_space(d));
  d.input(at.type);
  d.add_input(at.mode == kCompareAndSwap ? d.value(d.next(), at.type) : d.literal(0));
  take_cache_hints(d);
  note_signalling(d);
  at.spread = Spread::own;
  at.handler = update;
}

const Op* fence(Warp& warp, const Op& op, Mask lanes) {
  for (const unsigned lane : LanesOf(warp.glimpsed ? lanes : 0))
    warp.view.learn(bit(lane), std::exchange((*warp.glimpsed)[lane], {}));
  const Knowledge done = warp.view.release(lanes);
  for (const unsigned lane : LanesOf(lanes)) {
    warp.fenced_in_block[lane] = done;
    if (!op.at->block_scope) warp.fenced[lane] = done;
  }
  warp.has_fenced = true;
  return &op + 1;
}

/// Its space is generic if it serves both.
const Op* fence_proxies(Warp& warp, const Op& op, Mask lanes) {
  for (const Space space : {Space::shared, Space::global}) {
    if (op.at->space == space || op.at->space == Space::generic) warp.view.fence_proxies(lanes, space);
  }
  return &op + 1;
}

void decode_proxy_fence(Decoder& d) {
  d.needs_arch(90);
  if (d.take("tensormap::generic")) {  // no cache of tensor maps is emulated
    take_order(d);
    while (d.operands_left() > 0) d.next();
    d.at.handler = go_on;
    return;
  }
  d.require({"async"});
  d.at.space = take_space(d);
  d.at.handler = fence_proxies;
}

void decode_fence(Decoder& d) {
  if (d.take("proxy")) return decode_proxy_fence(d);
  if (d.take("mbarrier_init")) return decode_mbarrier_fence(d);
  d.choose({"sc", "acq_rel", "acquire", "release"});
  d.at.block_scope = d.require({"cta", "cluster", "gl", "gpu", "sys"}) == 0;
  d.at.handler = fence;
}

}  // namespace

Opcodes atomic_opcodes() {
  return {{"atom", decode_update}, {"red", decode_update}, {"fence", decode_fence}, {"membar", decode_fence}};
}

}  // namespace warpmark::emulator
