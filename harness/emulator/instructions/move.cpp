// Moves between registers, and between the ways of writing an address.
#include "harness/emulator/instructions/instructions.hpp"
#include "harness/emulator/instructions/lanewise.hpp"
#include "harness/emulator/machine/access.hpp"
#include "harness/emulator/machine/block.hpp"

namespace warpmark::emulator {
namespace {

using enum Type;
using Bits = std::uint64_t;

template <class T>
T same(T value) {
  return value;
}

const Op* copy_double_word(Warp& warp, const Op& op, Mask lanes) {
  for (Slot half = 0; half < 2 && warp.taint.any(); ++half) {
    const Slot from = op.slot[1] + half;
    warp.taint.set(op.slot[0] + half, lanes, warp.taint.of(from), Origin(warp.taint.origin(from)));
  }
  return lanewise<same<Bits>>(warp, op, lanes);
}

/// Calls `visit` with the taint slot of each 32 bits, or less, that an operand holds, and where they start.
template <class Visit>
void for_each_piece(std::span<const Register> registers, unsigned bits_each, Visit visit) {
  for (unsigned i = 0; i < registers.size(); ++i) {
    for (unsigned word = 0; word * 32 < bits_each; ++word)
      visit(registers[i].slot + word, i * bits_each + word * 32, std::min(bits_each, 32U));
  }
}

/// A result is uninitialised if all of its bits are: part of a register may be a struct's padding.
void regroup_taint(Warp& warp, const Instruction& at, Mask lanes) {
  std::vector<std::tuple<Slot, Mask, Origin>> results;
  for_each_piece(std::span(at.operands).first(at.results), bits_of(at.type),
                 [&](Slot to, unsigned start, unsigned bits) {
                   auto& [slot, tainted, origin] = results.emplace_back(to, kAllLanes, Origin{});
                   for_each_piece(at.inputs(), bits_of(at.source_type),
                                  [&](Slot from, unsigned from_start, unsigned from_bits) {
                                    if (from_start >= start + bits || start >= from_start + from_bits) return;
                                    tainted &= warp.taint.of(from);
                                    origin = warp.taint.origin(from);
                                  });
                 });
  for (const auto& [slot, tainted, origin] : results) warp.taint.set(slot, lanes, tainted, origin);
}

/// Packs, unpacks or copies vectors: the inputs' bits, end to end, are the results'.
const Op* regroup(Warp& warp, const Op& op, Mask lanes) {
  const Instruction& at = *op.at;
  if (warp.taint.any()) regroup_taint(warp, at, lanes);
  const unsigned from_bytes = bytes_of(at.source_type);
  const unsigned to_bytes = bytes_of(at.type);
  for (const unsigned lane : LanesOf(lanes)) {
    std::array<std::byte, kMostAccessBytes + sizeof(Bits)> bytes{};
    for (unsigned i = 0; i < at.inputs().size(); ++i) {
      const Bits value = warp.get(at.inputs()[i], lane);
      std::memcpy(&bytes[i * from_bytes], &value, sizeof value);
    }
    for (unsigned i = 0; i < at.results; ++i) {
      Bits value = 0;
      std::memcpy(&value, &bytes[i * to_bytes], sizeof value);
      warp.set(at.operands[i], lane, low_bits(value, 8 * to_bytes));
    }
  }
  return &op + 1;
}

void decode_mov(Decoder& d) {
  const int vector = d.choose({"v2", "v4", "v8"});
  const Type type = d.at.type = d.any_type();
  const unsigned results = d.vector_size(0);
  const unsigned inputs = d.vector_size(1);
  if (results == 1 && inputs == 1 && vector < 0) {
    const Width width = width_of(type);
    d.at.spread = width == Width::double_word ? Spread::own : Spread::any;
    d.result_vector(type);
    d.input_vector(type);
    d.at.handler = width == Width::predicate ? lanewise<same<bool>>
                   : width == Width::word    ? copying()
                                             : copy_double_word;
    return;
  }
  const unsigned total = bits_of(type) << (vector + 1);
  const auto part = [&](unsigned count) {
    for (const Type each : {b8, b16, b32, b64}) {
      if (bits_of(each) * count == total && total <= 8 * kMostAccessBytes)
        return bits_of(type) == bits_of(each) ? type : each;
    }
    d.refuse();
  };
  d.result_vector(d.at.type = part(results));
  d.input_vector(d.at.source_type = part(inputs));
  d.at.spread = Spread::own;
  d.at.handler = regroup;
}

void decode_cvta(Decoder& d) {
  const bool is_to_space = d.take("to");
  const Bits window = window_of(take_space(d));
  d.at.type = d.type({u64});
  d.plain(1, adding(Width::double_word));
  d.add_input(d.literal(is_to_space ? 0 - window : window, b64));
}

void decode_isspacep(Decoder& d) {
  if (d.take("const")) d.refuse();
  d.at.space = take_space(d);
  d.result(pred);
  d.input(b64);
  d.at.handler = [](Warp& warp, const Op& op, Mask lanes) {
    const Instruction& at = *op.at;
    const Column<Bits> addresses(warp, op.slot[1]);
    put<bool>(warp, op.slot[0], lanes, [&](unsigned lane) {
      const bool is_own = static_cast<std::uint32_t>(addresses[lane]) / kSharedWindowBytes == warp.block.rank;
      return space_of(addresses[lane]) == at.space &&
             (at.space != Space::shared || at.reaches_cluster || is_own);
    });
    return &op + 1;
  };
}

}  // namespace

Handler copying() { return lanewise<same<Mask>>; }

/// It counts the block's readings, in steps long enough to end a delay loop soon. It is no time.
const Op* read_clock(Warp& warp, const Op& op, Mask lanes) {
  warp.set_all(op.at->operands[0], lanes, warp.block.clock += 1024);
  warp.block.note_progress();
  return &op + 1;
}

Opcodes move_opcodes() { return {{"mov", decode_mov}, {"cvta", decode_cvta}, {"isspacep", decode_isspacep}}; }

}  // namespace warpmark::emulator
