// Moves matrices between memory and a warp's registers.
#include <fmt/core.h>

#include "harness/emulator/instructions/fragment.hpp"
#include "harness/emulator/instructions/instructions.hpp"
#include "harness/emulator/instructions/lanewise.hpp"
#include "harness/emulator/instructions/load_store.hpp"
#include "harness/emulator/instructions/matrix.hpp"
#include "harness/emulator/machine/block.hpp"

namespace warpmark::emulator {
namespace {

using enum Type;
using Bits = std::uint64_t;

/// The first lanes each give the address of one row of 8 halves. With a mode of 1 the tiles are transposed.
void load_tiles(Meeting& meeting) {
  constexpr unsigned kRowBytes = 16;
  Warp& warp = meeting.warp;
  const Instruction& at = meeting.at();
  const auto givers = static_cast<Mask>(low_bits(kAllLanes, 8 * at.results));
  Located where(warp, at.space,
                access_at(warp, at, at.inputs()[0], at.offsets[0], Use::read, givers, kRowBytes));
  where.count();
  Transfer got;
  const bool is_written = where.read(got.values.data(), got.states.data());
  const auto* halves = reinterpret_cast<const std::uint16_t*>(got.values.data());
  for (unsigned tile = 0; tile < at.results; ++tile) {
    const unsigned apart = at.mode == 0 ? 1 : 8;
    const auto first = [&](unsigned lane) {
      return tile * 64 + (at.mode == 0 ? 2 * lane : lane % 4 * 16 + lane / 4);
    };
    put<std::uint32_t>(warp, at.operands[tile].slot, kAllLanes, [&](unsigned lane) {
      return halves[first(lane)] | static_cast<std::uint32_t>(halves[first(lane) + apart]) << 16U;
    });
    Mask tainted = 0;
    Origin origin;
    for (const unsigned lane : LanesOf(is_written ? 0 : kAllLanes)) {
      const unsigned byte = 2 * first(lane);
      if (got.states[byte] == kWritten || got.states[byte + 2 * apart] == kWritten) continue;
      tainted |= bit(lane);
      origin = where.origin(byte / kRowBytes, byte % kRowBytes, got.states[byte]);
    }
    warp.taint.set(at.operands[tile], kAllLanes, tainted, origin);
  }
}

/// The way back. The address is the first input.
void store_tiles(Meeting& meeting) {
  constexpr unsigned kRowBytes = 16;
  Warp& warp = meeting.warp;
  const Instruction& at = meeting.at();
  const std::span<const Register> tiles = at.inputs().subspan(1);
  const auto givers = static_cast<Mask>(low_bits(kAllLanes, 8 * tiles.size()));
  Located where(warp, at.space,
                access_at(warp, at, at.inputs()[0], at.offsets[0], Use::write, givers, kRowBytes));
  where.count();
  Transfer sent;
  for (unsigned tile = 0; tile < tiles.size(); ++tile) {
    for (unsigned lane = 0; lane < kLanes; ++lane) {
      for (unsigned half = 0; half < 2; ++half) {
        const unsigned column = lane % 4 * 2 + half;
        const unsigned byte =
            2 * (tile * 64 + (at.mode == 0 ? lane / 4 * 8 + column : column * 8 + lane / 4));
        const auto value = static_cast<std::uint16_t>(warp.get(tiles[tile], lane) >> 16 * half);
        std::memcpy(&sent.values[byte], &value, sizeof value);
        std::memset(&sent.states[byte], has(warp.taint.of(tiles[tile]), lane) ? kUnwritten : kWritten, 2);
      }
    }
  }
  where.refuse_copies_in_flight();
  where.write(sent.values.data(), sent.states.data());
}

void transpose_tile(Meeting& meeting) {
  const PerLane<Bits> before = meeting.gather(0);
  const auto element = [&](unsigned row, unsigned column) {
    return before[row * 4 + column / 2] >> (column % 2 * 16) & 0xFFFFU;
  };
  PerLane<Bits> after{};
  for (unsigned lane = 0; lane < kLanes; ++lane)
    after[lane] = element(lane % 4 * 2, lane / 4) | element(lane % 4 * 2 + 1, lane / 4) << 16U;
  meeting.set_taint(0, meeting.tainted(0) == kAllLanes ? kAllLanes : 0, 0);
  meeting.scatter(0, after);
}

enum Mode { kMatrixA, kMatrixB, kAccumulator, kMatrices = 4, kRunsLieApart = 4 };

Fragment fragment_of(const Instruction& at, const Product& shape) {
  const int matrix = at.mode % kMatrices;
  if (matrix == kAccumulator) return Fragment::accumulator(shape, at.type);
  return Fragment::operand(matrix == kMatrixA ? shape.m : shape.n, shape.k, at.type);
}

/// Calls visit(where, register, shift, bytes) for each piece of a WMMA fragment: a register, or one element
/// of it if its elements are not neighbours in memory. The address and the stride are the first and last
/// inputs.
template <class Visit>
void for_each_piece(Warp& warp, const Instruction& at, Use use, Visit visit) {
  const Fragment fragment = fragment_of(at, warp.program.products[at.detail]);
  const auto bits = static_cast<unsigned>(bits_of(at.type));
  const bool lie_apart = (at.mode & kRunsLieApart) != 0;
  const unsigned step = lie_apart ? 1 : fragment.per_register();
  Access access = access_at(warp, at, at.inputs()[0], at.offsets[0], use, kAllLanes, step * bits / 8);
  const PerLane<Bits> corner = access.address;
  const Bits stride = warp.get(at.operands.back(), 0);
  if (corner[0] % 32 != 0 || stride * bits % 128 != 0) {
    warp.block.journal.findings.add(Finding::Kind::misaligned, at, nullptr, [&] {
      return fmt::format(
          "{} gives WMMA a matrix that starts {} bytes past a multiple of 32, with rows {} bytes apart; "
          "it needs 0, and a multiple of 16",
          warp.who(0), corner[0] % 32, stride * bits / 8);
    });
  }
  // Which lane touches which element is secret, so a program cannot be blamed for a race within the warp.
  order_lanes(warp, kAllLanes);
  for (unsigned i = 0; i < fragment.elements(); i += step) {
    const unsigned first_row = fragment.row(0, i);
    const unsigned first_column = fragment.column(0, i);
    for (unsigned lane = 0; lane < kLanes; ++lane) {
      const Bits row = first_row + lane / 4;
      const Bits column = first_column + lane % 4 * fragment.run;
      access.address[lane] =
          corner[lane] + (lie_apart ? column * stride + row : row * stride + column) * bits / 8;
    }
    Located where(warp, at.space, access);
    where.count();
    visit(where, i / fragment.per_register(), i % fragment.per_register() * bits, access.bytes);
  }
  order_lanes(warp, kAllLanes);
}

void load_fragment(Meeting& meeting) {
  Warp& warp = meeting.warp;
  const Instruction& at = meeting.at();
  std::array<PerLane<Bits>, 8> values{};
  std::array<Mask, 8> written{};
  Origin origin;
  unsigned distinct = 0;
  for_each_piece(warp, at, Use::read, [&](Located& where, unsigned index, unsigned shift, unsigned bytes) {
    Transfer got;
    Mask defined = kAllLanes;
    for (const unsigned lane : LanesOf(where.read(got.values.data(), got.states.data()) ? 0 : kAllLanes)) {
      if (is_partly_written(&got.states[lane * bytes], bytes)) continue;
      defined &= ~bit(lane);
      origin = where.origin(lane, 0, got.states[lane * bytes]);
    }
    written.at(index) |= defined;
    for (unsigned lane = 0; lane < kLanes; ++lane) {
      Bits piece = 0;
      std::memcpy(&piece, &got.values[lane * bytes], sizeof piece);
      values.at(index)[lane] |= low_bits(piece, 8 * bytes) << shift;
    }
    distinct = index + 1;
  });
  for (unsigned i = 0; i < at.results; ++i) {  // a fragment of halves holds each more than once
    meeting.scatter(i, values.at(i % distinct));
    warp.taint.set(at.operands[i], kAllLanes, ~written.at(i % distinct), origin);
  }
}

void store_fragment(Meeting& meeting) {
  Warp& warp = meeting.warp;
  const Instruction& at = meeting.at();
  for_each_piece(warp, at, Use::write, [&](Located& where, unsigned index, unsigned shift, unsigned bytes) {
    const Register source = at.operands[1 + index];
    warp.require_initialised(at, source, where.global_lanes(), "writes to global memory");
    Transfer sent;
    for (unsigned lane = 0; lane < kLanes; ++lane) {
      const Bits piece = warp.get(source, lane) >> shift;
      std::memcpy(&sent.values[lane * bytes], &piece, sizeof piece);
      std::memset(&sent.states[lane * bytes], has(warp.taint.of(source), lane) ? kUnwritten : kWritten,
                  sizeof piece);
    }
    where.refuse_copies_in_flight();
    where.write(sent.values.data(), sent.states.data());
  });
}

}  // namespace

void decode_ldmatrix(Decoder& decoder) {
  decoder.require({"m8n8"});
  decoder.type({b16});
  decoder.at.mode = decoder.take("trans") ? 1 : 0;
  if (decoder.result_vector(b32) != 1U << decoder.require({"x1", "x2", "x4"})) decoder.refuse();
  decoder.at.space = decoder.address(take_space(decoder));
  for_whole_warp(decoder, {}, load_tiles);
}

void decode_stmatrix(Decoder& decoder) {
  decoder.needs_arch(90);
  decoder.require({"m8n8"});
  decoder.type({b16});
  decoder.at.mode = decoder.take("trans") ? 1 : 0;
  decoder.at.space = decoder.address(take_space(decoder));
  if (decoder.input_vector(b32) != 1U << decoder.require({"x1", "x2", "x4"})) decoder.refuse();
  for_whole_warp(decoder, {}, store_tiles);
}

void decode_movmatrix(Decoder& decoder) {
  decoder.require({"m8n8"});
  decoder.require({"trans"});
  decoder.type({b16});
  decoder.result(b32);
  decoder.input(b32);
  for_whole_warp(decoder, {}, transpose_tile);
}

void decode_wmma_transfer(Decoder& decoder, bool is_store) {
  Instruction& at = decoder.at;
  const int matrix = std::min<int>(decoder.require({"a", "b", "c", "d"}), kAccumulator);
  const bool lie_apart = (decoder.require({"row", "col"}) == 1) != (matrix == kMatrixB);
  at.mode = matrix | (lie_apart ? kRunsLieApart : 0);
  const Product shape = take_shape(decoder);
  at.type = matrix == kAccumulator ? decoder.type({f16, f32, f64, s32}) : decoder.any_type();
  if (matrix != kAccumulator) check_shape(decoder, shape, at.type, true);
  if ((is_store && matrix != kAccumulator) || (lie_apart && bits_of(at.type) < 8)) decoder.refuse();

  const Fragment fragment = fragment_of(at, shape);
  unsigned registers = is_store ? 0 : decoder.result_vector(register_type(at.type));
  at.space = decoder.address(take_space(decoder));
  if (is_store) registers = decoder.input_vector(register_type(at.type));
  if (registers < fragment.registers() || registers > 8)
    decoder.refuse("a fragment has the wrong number of registers");
  decoder.add_input(decoder.operands_left() > 0
                        ? decoder.value(decoder.next(), u32)
                        : decoder.literal(lie_apart ? fragment.rows : fragment.columns));
  for_whole_warp(decoder, shape, is_store ? store_fragment : load_fragment);
}

}  // namespace warpmark::emulator
