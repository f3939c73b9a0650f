#include "harness/emulator/instructions/load_store.hpp"

#include "harness/emulator/instructions/instructions.hpp"
#include "harness/emulator/instructions/lanewise.hpp"
#include "harness/emulator/machine/block.hpp"

namespace warpmark::emulator {
namespace {

using enum Type;

void taint_loaded(Warp& warp, const Located& where, Register target, const Transfer& got, unsigned stride,
                  unsigned offset, unsigned bytes) {
  for (unsigned word = 0; word * 4 < bytes; ++word) {
    Mask tainted = 0;
    Origin origin;
    for (const unsigned lane : LanesOf(where.lanes())) {
      const State* states = &got.states[lane * stride + offset + word * 4];
      if (is_partly_written(states, std::min(bytes, 4U))) continue;
      if (tainted == 0) origin = where.origin(lane, offset + word * 4, states[0]);
      tainted |= bit(lane);
    }
    warp.taint.set(target.slot + word, where.lanes(), tainted, origin);
  }
}

/// Count is the number of elements, or 0 if only the instruction knows it.
template <class T, unsigned Count>
const Op* load(Warp& warp, const Op& op, Mask lanes) {
  const Instruction& at = *op.at;
  const unsigned count = Count != 0 ? Count : at.count;
  const unsigned bytes = count * sizeof(T);
  const bool is_strong = at.order != Order::weak;
  Located where(warp, at.space,
                access_at(warp, at, at.operands[count], at.offsets[0],
                          is_strong ? Use::strong_read : Use::read, lanes, bytes));
  where.count();
  if (is_strong) where.acquire();
  Transfer got;
  const bool is_written = where.read(got.values.data(), got.states.data());
  const auto* values = reinterpret_cast<const T*>(got.values.data());
  for (unsigned i = 0; i < count; ++i) {
    put<T>(warp, at.operands[i].slot, lanes, [&](unsigned lane) { return values[lane * count + i]; });
    if (warp.taint.any()) warp.taint.set(at.operands[i], lanes, 0, {});
    if (!is_written) taint_loaded(warp, where, at.operands[i], got, bytes, i * sizeof(T), sizeof(T));
  }
  for (const unsigned lane : LanesOf(is_strong ? where.lanes() : 0))
    warp.poll(where.address(lane) + values[lane * count]);
  return &op + 1;
}

/// Returns whether anything is tainted, and then fills `states`.
bool states_to_store(Warp& warp, const Instruction& at, const Located& where, State* states) {
  const unsigned size = bytes_of(at.type);
  const std::span<const Register> sources = at.inputs().subspan(1);
  const auto is_clean = [&](Register source) {
    return (warp.taint.of(source.slot) | warp.taint.of(source.slot + (size == 8 ? 1 : 0))) == 0;
  };
  if (!warp.taint.any() || std::ranges::all_of(sources, is_clean)) return false;
  for (unsigned i = 0; i < at.count; ++i) {
    // A strong store may publish a flag together with a value that means nothing yet, as CUB's scans do.
    if (at.order == Order::weak)
      warp.require_initialised(at, sources[i], where.global_lanes(), "writes to global memory");
    for (unsigned byte = 0; byte < size; ++byte) {
      const Slot slot = sources[i].slot + byte / 4;
      for (unsigned lane = 0; lane < kLanes; ++lane)
        states[(lane * at.count + i) * size + byte] = has(warp.taint.of(slot), lane) ? kUnwritten : kWritten;
    }
  }
  return true;
}

template <class T>
const Op* store(Warp& warp, const Op& op, Mask lanes) {
  const Instruction& at = *op.at;
  const unsigned count = at.count;
  const bool is_strong = at.order != Order::weak;
  Located where(warp, at.space,
                access_at(warp, at, at.operands[0], at.offsets[0], is_strong ? Use::strong_write : Use::write,
                          lanes, count * sizeof(T)));
  where.count();
  Transfer sent;
  auto* values = reinterpret_cast<T*>(sent.values.data());
  for (unsigned i = 0; i < count; ++i) {
    const Column<T> source(warp, at.operands[1 + i].slot);
    for (unsigned lane = 0; lane < kLanes; ++lane) values[lane * count + i] = source[lane];
  }
  where.refuse_copies_in_flight();
  where.write(sent.values.data(),
              states_to_store(warp, at, where, sent.states.data()) ? sent.states.data() : nullptr);
  if (is_strong) {
    where.release(false);
    warp.block.note_progress();
  }
  return &op + 1;
}

/// Takes every modifier of a load or a store, whose data is the operand after `ahead` others.
Space take_modifiers(Decoder& d, std::size_t ahead) {
  Instruction& at = d.at;
  take_order(d);
  d.choose({"ca", "cg", "cs", "lu", "cv", "wb", "wt"});
  d.take("nc");
  at.count = 1U << (d.choose({"v2", "v4", "v8"}) + 1);
  at.type = d.any_type();
  if (at.type == b128) {
    at.type = b64;
    at.count *= 2;
  }
  if (bits_of(at.type) < 8 || at.count != d.vector_size(ahead) ||
      at.count * bytes_of(at.type) > kMostAccessBytes)
    d.refuse();
  at.spread = Spread::own;
  return take_space(d);
}

Handler loading(Type type, unsigned count) {
  if (bytes_of(type) == 4 && count <= 4)
    return count == 1 ? load<std::uint32_t, 1> : count == 2 ? load<std::uint32_t, 2> : load<std::uint32_t, 4>;
  if (bytes_of(type) == 1) return is_signed(type) ? load<std::int8_t, 0> : load<std::uint8_t, 0>;
  if (bytes_of(type) == 2) return is_signed(type) ? load<std::int16_t, 0> : load<std::uint16_t, 0>;
  return bytes_of(type) == 4 ? load<std::uint32_t, 0> : load<std::uint64_t, 0>;
}

void decode_load(Decoder& d) {
  const Space space = take_modifiers(d, 0);
  d.result_vector(d.at.type);
  d.at.space = d.address(space);
  take_cache_hints(d);
  note_signalling(d);
  d.at.handler = loading(d.at.type, d.at.count);
}

void decode_store(Decoder& d) {
  d.at.space = d.address(take_modifiers(d, 1));
  d.input_vector(d.at.type);
  take_cache_hints(d);
  note_signalling(d);
  constexpr std::array kBySize{store<std::uint8_t>, store<std::uint16_t>, store<std::uint32_t>,
                               store<std::uint64_t>};
  d.at.handler = kBySize.at(std::countr_zero(bytes_of(d.at.type)));
}

/// An instruction that only advises the caches. Its address need not be valid.
void decode_advice(Decoder& d) {
  take_space(d);
  d.ignore_hints({"L1", "L2", "tensormap"});
  if (d.opcode() == "createpolicy") {
    d.choose({"fractional", "range", "cvt"});
    d.result(d.type({b64}));
    d.compute([](const Instruction&, const Operands&) { return std::uint64_t{0}; });
  } else {
    d.at.handler = go_on;
  }
  while (d.operands_left() > 0) d.next();
}

}  // namespace

void take_cache_hints(Decoder& decoder) {
  if (decoder.take("L2::cache_hint")) decoder.next();
  decoder.ignore_hints({"L1::", "L2::"});
}

void note_signalling(Decoder& decoder) {
  const Instruction& at = decoder.at;
  if (at.order != Order::weak && (at.space == Space::global || at.space == Space::generic))
    decoder.linker().program.blocks_interact = true;
}

Opcodes load_store_opcodes() {
  return {{"ld", decode_load},
          {"ldu", decode_load},
          {"st", decode_store},
          {"prefetch", decode_advice},
          {"prefetchu", decode_advice},
          {"applypriority", decode_advice},
          {"createpolicy", decode_advice}};
}

}  // namespace warpmark::emulator
