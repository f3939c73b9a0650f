#include "harness/emulator/instructions/tensor_core.hpp"

#include "harness/emulator/instructions/formats.hpp"

namespace warpmark::emulator {
namespace {

/// Every shape has a multiple of this many columns, and a loop over them becomes vector code.
constexpr unsigned kStrip = 8;
using Strip = std::array<double, kStrip>;

struct Rule {
  unsigned group;    // how many products are summed at once
  int aligned_bits;  // how many bits each keeps below the largest exponent among them
  int result_bits;   // of the sum's fraction
};

Rule rule_of(Type operand, int arch) {
  if (bits_of(operand) == 8) return {arch >= 90 ? 32U : 16U, 13, 13};
  const unsigned halves = arch >= 90 ? 16 : 8;
  return {operand == Type::tf32 ? halves / 2 : halves, arch >= 90 ? 25 : 24, 23};
}

/// 2 to the power of a value's exponent, which for a subnormal is its format's least. Zero for zero.
double unit_of(double value, double least) {
  const auto unit = std::bit_cast<double>(std::bit_cast<std::uint64_t>(value) & 0x7FF0000000000000U);
  return value == 0 ? 0 : unit == HUGE_VAL ? 1 : std::max(unit, least);
}

double least_unit(Type type) { return power_of_two(format_of(type).least_exponent()); }

double truncated(double value, int fraction_bits) {
  const double step = std::max(unit_of(value, 0), 0x1p-126) * power_of_two(-fraction_bits);
  return std::abs(value) >= 0x1p128 ? value * HUGE_VAL : std::trunc(value / step) * step;
}

void multiply_add_exactly(const Product& shape, Tiles& tiles) {
  for (unsigned row = 0; row < shape.m; ++row) {
    for (unsigned i = 0; i < shape.k; ++i) {
      for (unsigned column = 0; column < shape.n; ++column) {
        double& sum = tiles.c[row * shape.n + column];
        sum = std::fma(tiles.a[row * shape.k + i], tiles.b[i * shape.n + column], sum);
      }
    }
  }
}

}  // namespace

void multiply_add(const Product& product, int arch, Tiles& tiles) {
  if (!is_float(product.a) || product.a == Type::f64) return multiply_add_exactly(product, tiles);
  const auto [m, n, k] = std::array<std::size_t, 3>{product.m, product.n, product.k};
  const Rule rule = rule_of(product.a, arch);
  const double least_a = least_unit(product.a);
  const double least_b = least_unit(product.b);
  const double least_sum = least_unit(product.d);
  alignas(32) std::array<double, Tiles::kMostElements> a_units;
  alignas(32) std::array<double, Tiles::kMostElements> b_units;
  for (std::size_t i = 0; i < m * k; ++i) a_units[i] = unit_of(tiles.a[i], least_a);
  for (std::size_t i = 0; i < k * n; ++i) b_units[i] = unit_of(tiles.b[i], least_b);

  for (std::size_t first = 0; first < k; first += rule.group) {
    const std::size_t end = std::min(first + rule.group, k);
    for (std::size_t start = 0; start < m * n; start += kStrip) {
      const std::size_t row = start / n;
      const std::size_t column = start % n;
      double* sums = &tiles.c[start];
      Strip step;
      for (unsigned j = 0; j < kStrip; ++j) step[j] = std::max(unit_of(sums[j], least_sum), 0x1p-400);
      for (std::size_t i = first; i < end; ++i) {
#pragma GCC unroll 1
        for (unsigned j = 0; j < kStrip; ++j)
          step[j] = std::max(step[j], a_units[row * k + i] * b_units[i * n + column + j]);
      }
      Strip per_step;
      Strip steps;
      for (unsigned j = 0; j < kStrip; ++j) {
        step[j] *= power_of_two(-rule.aligned_bits);
        per_step[j] = 1 / step[j];
        steps[j] = std::trunc(sums[j] * per_step[j]);
      }
      for (std::size_t i = first; i < end; ++i) {
#pragma GCC unroll 1
        for (unsigned j = 0; j < kStrip; ++j)
          steps[j] += std::trunc(tiles.a[row * k + i] * tiles.b[i * n + column + j] * per_step[j]);
      }
      if (product.d == Type::f16) {
        for (unsigned j = 0; j < kStrip; ++j)
          sums[j] = to_double(from_double(steps[j] * step[j], Type::f16), Type::f16);
      } else {
        for (unsigned j = 0; j < kStrip; ++j) sums[j] = truncated(steps[j] * step[j], rule.result_bits);
      }
    }
  }
}

void multiply_add_fp8_as_fp16(const Product& product, int arch, Tiles& tiles) {
  const auto [m, n, k] = std::array<std::size_t, 3>{product.m, product.n, product.k};
  // A register holds four terms. Its low two go to the first instruction, and its high two to the second.
  Tiles halves;
  for (std::size_t i = 0; i < k; ++i) {
    const std::size_t place = i % 4 / 2 * (k / 2) + i / 4 * 2 + i % 2;
    for (std::size_t row = 0; row < m; ++row) halves.a[row * k + place] = tiles.a[row * k + i];
    std::copy_n(&tiles.b[i * n], n, &halves.b[place * n]);
  }
  std::fill_n(halves.c.begin(), m * n, 0);
  multiply_add({product.m, product.n, product.k, Type::f16, Type::f16}, arch, halves);
  for (std::size_t i = 0; i < m * n; ++i)
    tiles.c[i] = static_cast<float>(tiles.c[i]) + static_cast<float>(halves.c[i]);
}

}  // namespace warpmark::emulator
