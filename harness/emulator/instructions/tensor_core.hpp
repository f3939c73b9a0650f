// The arithmetic of tensor cores, which is not IEEE's. docs/emulator.md gives the rule and its sources.
#pragma once

#include "harness/emulator/program/program.hpp"

namespace warpmark::emulator {

/// The operands of one instruction, each row by row and without gaps.
struct Tiles {
  static constexpr unsigned kMostElements = 1024;

  alignas(32) std::array<double, kMostElements> a;  // m x k
  alignas(32) std::array<double, kMostElements> b;  // k x n
  alignas(32) std::array<double, kMostElements> c;  // m x n
};

/// c += a b as `arch` computes it. Each element of the result is a value of the type `product.d`, or for
/// integers the exact sum. For FP8 from sm_90 on, it is wgmma's arithmetic.
void multiply_add(const Product& product, int arch, Tiles& tiles);

/// The same for FP8's mma.sync on sm_90 and sm_100, which have no such instruction. ptxas makes two FP16 ones
/// of it that start from zero, and adds c with an ordinary FP32 addition.
void multiply_add_fp8_as_fp16(const Product& product, int arch, Tiles& tiles);

}  // namespace warpmark::emulator
