#include "harness/emulator/instructions/matrix.hpp"

#include <fmt/core.h>

#include "harness/emulator/instructions/formats.hpp"
#include "harness/emulator/instructions/fragment.hpp"
#include "harness/emulator/instructions/instructions.hpp"
#include "harness/emulator/instructions/lanewise.hpp"
#include "harness/emulator/instructions/tensor_core.hpp"
#include "harness/emulator/machine/block.hpp"

namespace warpmark::emulator {
namespace {

using enum Type;
using Bits = std::uint64_t;

constexpr bool is_fp8(Type type) { return type == e4m3 || type == e5m2; }

template <Type T>
PerLane<double> values_in(Warp& warp, Register source, unsigned shift) {
  PerLane<double> values;
  const Column<std::conditional_t<T == f64, Bits, std::uint32_t>> bits(warp, source.slot);
  for (unsigned lane = 0; lane < kLanes; ++lane) {
    const std::uint32_t word = bits[lane] >> shift;
    if constexpr (T == bf16 || T == tf32) {
      values[lane] = std::bit_cast<float>(T == bf16 ? word << 16U : word & 0xFFFFE000U);
    } else if constexpr (T == f16) {  // as a float with the same bits, its exponent is 112 too low
      const auto low = std::bit_cast<float>((word & 0x8000U) << 16U | (word & 0x7FFFU) << 13U |
                                            ((word & 0x7C00U) == 0x7C00U ? 0x7F800000U : 0));
      values[lane] = static_cast<double>(low) * 0x1p112;
    } else {
      values[lane] = to_double(bits[lane], T);
    }
  }
  return values;
}

PerLane<double> values_in(Warp& warp, Register source, unsigned shift, Type type) {
  if (type == f16) return values_in<f16>(warp, source, shift);
  if (type == bf16) return values_in<bf16>(warp, source, shift);
  if (type == tf32) return values_in<tf32>(warp, source, shift);
  if (type == f32) return values_in<f32>(warp, source, shift);
  PerLane<double> values;
  for (unsigned lane = 0; lane < kLanes; ++lane) {
    const Bits bits = warp.get(source, lane) >> shift;
    values[lane] = is_float(type) ? to_double(bits, type)
                                  : static_cast<double>(static_cast<std::int64_t>(extended(bits, type)));
  }
  return values;
}

void unpack(Warp& warp, const Register* registers, const Fragment& fragment, bool transposes, double* to) {
  const unsigned down = transposes ? 1 : fragment.columns;
  const unsigned across = transposes ? fragment.rows : 1;
  const unsigned packed = fragment.per_register();
  for (unsigned i = 0; i < fragment.elements(); ++i) {
    const PerLane<double> values =
        values_in(warp, registers[i / packed], i % packed * bits_of(fragment.type), fragment.type);
    double* corner = &to[fragment.row(0, i) * down + fragment.column(0, i) * across];
    for (unsigned lane = 0; lane < kLanes; ++lane)
      corner[lane / 4 * down + lane % 4 * fragment.run * across] = values[lane];
  }
}

void pack(Warp& warp, const Instruction& at, const Fragment& fragment, const double* from) {
  for (unsigned i = 0; i < fragment.registers(); ++i) {
    const unsigned element = i * fragment.per_register();
    const double* corner = &from[fragment.row(0, element) * fragment.columns + fragment.column(0, element)];
    const auto place = [&](unsigned lane) { return &corner[lane / 4 * fragment.columns + lane % 4 * 2]; };
    const Slot slot = at.operands[i].slot;
    if (fragment.type == f32) {
      put<float>(warp, slot, kAllLanes, [&](unsigned lane) { return *place(lane); });
    } else if (fragment.type == f64) {
      put<double>(warp, slot, kAllLanes, [&](unsigned lane) { return *place(lane); });
    } else if (fragment.type == f16) {
      put<std::uint32_t>(warp, slot, kAllLanes, [&](unsigned lane) {
        return from_double(place(lane)[0], f16) | from_double(place(lane)[1], f16) << 16U;
      });
    } else {
      put<std::uint32_t>(warp, slot, kAllLanes, [&](unsigned lane) {
        return static_cast<std::int64_t>(at.saturates ? std::clamp(*place(lane), -0x1p31, 0x1p31 - 1)
                                                      : *place(lane));
      });
    }
  }
}

/// An element of the result is uninitialised if its row of A, its column of B or its own start is.
void spread_taint(Warp& warp, const Instruction& at, const Product& shape) {
  Origin origin;
  const auto tainted_rows = [&](const Register* registers, const Fragment& fragment) {
    Mask rows = 0;
    for (unsigned i = 0; i < fragment.registers(); ++i) {
      for (const unsigned lane : LanesOf(warp.taint.of(registers[i]))) {
        rows |= bit(fragment.row(lane, i * fragment.per_register()));
        origin = warp.taint.origin(registers[i].slot);
      }
    }
    return rows;
  };
  const Register* a = at.inputs().data();
  const Register* c = a + shape.a_registers + shape.b_registers;
  const Mask rows = tainted_rows(a, Fragment::operand(shape.m, shape.k, shape.a));
  const Mask columns = tainted_rows(a + shape.a_registers, Fragment::operand(shape.n, shape.k, shape.b));
  const Fragment result = Fragment::accumulator(shape, shape.d);
  std::array<Mask, 8> tainted{};
  for (unsigned i = 0; i < at.results; ++i) {
    const unsigned element = i * result.per_register();
    const Register start = c[element / Fragment::accumulator(shape, shape.c).per_register()];
    tainted.at(i) = warp.taint.of(start);
    if (tainted.at(i) != 0) origin = warp.taint.origin(start.slot);
    for (const unsigned lane : LanesOf((rows | columns) != 0 ? kAllLanes : 0))
      tainted.at(i) |=
          has(rows, result.row(lane, element)) || has(columns, result.column(lane, element)) ? bit(lane) : 0;
  }
  for (unsigned i = 0; i < at.results; ++i) warp.taint.set(at.operands[i], kAllLanes, tainted.at(i), origin);
}

void multiply(Meeting& meeting) {
  Warp& warp = meeting.warp;
  const Instruction& at = meeting.at();
  const Product& shape = warp.program.products[at.detail];
  const Register* a = at.inputs().data();
  Tiles tiles;
  unpack(warp, a, Fragment::operand(shape.m, shape.k, shape.a), false, tiles.a.data());
  unpack(warp, a + shape.a_registers, Fragment::operand(shape.n, shape.k, shape.b), true, tiles.b.data());
  unpack(warp, a + shape.a_registers + shape.b_registers, Fragment::accumulator(shape, shape.c), false,
         tiles.c.data());
  const int arch = warp.block.grid.rules.arch;
  (is_fp8(shape.a) && arch >= 90 ? multiply_add_fp8_as_fp16 : multiply_add)(shape, arch, tiles);
  if (warp.taint.any()) spread_taint(warp, at, shape);
  pack(warp, at, Fragment::accumulator(shape, shape.d), tiles.c.data());
}

void decode_product(Decoder& d, bool is_wmma) {
  Product shape = take_shape(d);
  const int a_layout = d.require({"row", "col"});
  const int b_layout = d.require({"row", "col"});
  if (!is_wmma && (a_layout != 0 || b_layout != 1)) d.refuse();
  shape.d = d.type({f16, f32, f64, s32});
  shape.c = d.any_type();
  if (d.peek_type()) {  // WMMA leaves out the type of half operands
    shape.a = shape.c;
    shape.b = d.any_type();
    shape.c = d.type({f16, f32, f64, s32});
  }
  if (shape.a == f64) d.take("rn");
  d.at.saturates = shape.d == s32 && d.take("satfinite");
  check_shape(d, shape, shape.a, is_wmma);
  check_shape(d, shape, shape.b, is_wmma);
  const auto suits = [&](Type sum) {
    return !is_float(shape.a) ? sum == s32 : shape.a == f64 ? sum == f64 : sum == f32 || sum == f16;
  };
  if (bits_of(shape.a) != bits_of(shape.b) || !suits(shape.c) || !suits(shape.d)) d.refuse();

  const unsigned results = d.result_vector(register_type(shape.d));
  shape.a_registers = d.input_vector(register_type(shape.a));
  shape.b_registers = d.input_vector(register_type(shape.b));
  if (d.input_vector(register_type(shape.c)) != Fragment::accumulator(shape, shape.c).registers() ||
      results != Fragment::accumulator(shape, shape.d).registers() ||
      shape.a_registers < Fragment::operand(shape.m, shape.k, shape.a).registers() ||
      shape.b_registers < Fragment::operand(shape.n, shape.k, shape.b).registers())
    d.refuse("a fragment has the wrong number of registers");
  for_whole_warp(d, shape, multiply);
}

void decode_wmma(Decoder& d) {
  const int which = d.require({"load", "store", "mma"});
  which == 2 ? decode_product(d, true) : decode_wmma_transfer(d, which == 1);
}

}  // namespace

Product take_shape(Decoder& decoder) {
  const std::optional<std::string_view> text = decoder.take_numbered("m");
  for (const unsigned m : {8, 16, 32}) {
    for (const unsigned n : {8, 16, 32}) {
      for (unsigned k = 4; k <= 64 && m * n <= 256; k *= 2) {
        if (text == fmt::format("{}n{}k{}", m, n, k)) return {m, n, k};
      }
    }
  }
  decoder.refuse();
}

void check_shape(Decoder& decoder, const Product& shape, Type operand, bool is_wmma) {
  const unsigned row_bits = shape.k * bits_of(operand);
  const bool is_small = shape.m == 8 && shape.n == 8;
  const bool is_integer = operand == s8 || operand == u8 || operand == s4 || operand == u4;
  bool exists =
      is_integer || is_fp8(operand) || operand == f16 || operand == bf16 || operand == tf32 || operand == f64;
  if (operand == f64 || is_small) {
    exists = exists && is_small && (operand == f64 ? shape.k == 4 : is_integer && row_bits == 128);
  } else if (is_wmma) {
    exists = exists && !is_fp8(operand) && shape.m * shape.n == 256 &&
             shape.k == (operand == tf32 ? 8 : 16) && row_bits >= 128;
  } else {
    exists = exists && shape.m == 16 && shape.n == 8 && (row_bits == 128 || row_bits == 256);
  }
  if (!exists) decoder.refuse();
  const bool turing_has_it =
      (operand == f16 && (is_wmma || shape.k == 8)) || (is_integer && (is_wmma || is_small));
  decoder.needs_arch(is_fp8(operand) ? 89 : turing_has_it ? 75 : 80);
  const int arch = decoder.linker().arch;
  if (is_fp8(operand) && arch != 89 && (arch > 100 || shape.k != 32 || shape.c != f32 || shape.d != f32))
    decoder.refuse(
        "FP8 arithmetic is known bit for bit only on sm_89, and for m16n8k32 with FP32 sums up to sm_100");
}

void for_whole_warp(Decoder& decoder, const Product& shape, void (*together)(Meeting&)) {
  decoder.require({"sync"});
  decoder.take("aligned");
  std::vector<Product>& products = decoder.linker().program.products;
  decoder.at.detail = products.size();
  products.push_back(shape);
  decoder.at.together = together;
  decoder.at.spread = Spread::own;
  decoder.at.handler = meet;
}

Opcodes matrix_opcodes() {
  return {{"mma", [](Decoder& d) { decode_product(d, false); }},
          {"wmma", decode_wmma},
          {"ldmatrix", decode_ldmatrix},
          {"movmatrix", decode_movmatrix}};
}

}  // namespace warpmark::emulator
