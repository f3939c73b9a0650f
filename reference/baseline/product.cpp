#include "reference/baseline/product.hpp"

#include <array>
#include <utility>

namespace warpmark::baseline {
namespace {

/// The rows that are multiplied at once. Each has two registers of sums for a panel, and the panels take two
/// more each and the broadcast one: 15 of AVX2's 16, and 29 or 19 of AVX-512's 32.
constexpr Index tallest_strip(Index panels) {
  if (panels == 2) return kLanes == 16 ? 6 : 2;
  return kLanes == 16 ? 8 : 6;
}

/// There is a Sum for each vector of each row. The structs come by reference: copying one just after its
/// fields were stored makes the CPU wait until the previous strip has drained.
template <Index Vectors, Index... Sum>
[[gnu::flatten]] void multiply_strip(const Strided& a, const Panels& b, const Rows& out, bool accumulate) {
  const auto place = [first = out.data, down = out.stride, across = b.out_stride](Index sum) {
    return first + sum / Vectors * down + sum % Vectors / 2 * across + sum % 2 * kLanes;
  };
  // `out` is fetched now and added last, so the multiply-adds never wait for it.
  (__builtin_prefetch(place(Sum) + Sum % 2 * (kLanes - 1), 1), ...);
  Vector sums[] = {(static_cast<void>(Sum), Vector(Vector::Zero()))...};
  const float *column = a.data, *panel = b.data;
#pragma GCC unroll 4
  for (Index term = 0; term < b.terms; ++term, panel += kPanel, column += a.term_stride) {
    if constexpr (Vectors == 2) __builtin_prefetch(panel + 16 * kPanel);
    const float* last = panel + (Vectors / 2 - 1) * b.stride;
    const Vector terms[] = {vector_at(panel), vector_at(panel + kLanes), vector_at(last),
                            vector_at(last + kLanes)};
    ((sums[Sum] += column[Sum / Vectors * a.row_stride] * terms[Sum % Vectors]), ...);
  }
  if (accumulate) ((sums[Sum] += vector_at(place(Sum))), ...);
  ((vector_at(place(Sum)) = sums[Sum]), ...);
}

template <Index Vectors, Index... Sum>
constexpr auto strip_of(std::integer_sequence<Index, Sum...> /*sums*/) {
  return &multiply_strip<Vectors, Sum...>;
}

template <Index Vectors, Index... Height>
constexpr auto strips_up_to(std::integer_sequence<Index, Height...> /*heights*/) {
  return std::array{strip_of<Vectors>(std::make_integer_sequence<Index, (Height + 1) * Vectors>())...};
}

template <Index Count>
void multiply_in_strips(const Strided& a, const Panels& b, const Rows& out, bool accumulate) {
  constexpr Index kTallest = tallest_strip(Count);
  static constexpr auto kStrips = strips_up_to<2 * Count>(std::make_integer_sequence<Index, kTallest>());
  // 16 rows go as 6, 5, 5 and 14 as 5, 5, 4: under four rows there are too few sums to hide the FMA's
  // latency.
  const Index strips = (out.count + kTallest - 1) / kTallest;
  const Index height = out.count / strips;
  const Index taller = out.count % strips;
  for (Index strip = 0, first = 0; strip < strips; ++strip) {
    const Index rows = height + (strip < taller ? 1 : 0);
    kStrips[rows - 1]({a.data + first * a.row_stride, a.row_stride, a.term_stride}, b,
                      out.slice({first, rows}), accumulate);
    first += rows;
  }
}

}  // namespace

void multiply_side_by_side(const Strided& a, const Panels& b, const Rows& out, bool accumulate) {
  (b.count == 1 ? multiply_in_strips<1> : multiply_in_strips<kPanelsAtOnce>)(a, b, out, accumulate);
}

void multiply_panels(Rows a, const float* b, Index terms, Index panels, Rows out) {
  constexpr Index kRowBlock = 192;  // with kTermBlock terms, stays in L2 while the panels go by
  const Index row_blocks = (a.count + kRowBlock - 1) / kRowBlock;
  const Index term_blocks = (terms + kTermBlock - 1) / kTermBlock;
  for (Index i = 0; i < row_blocks; ++i) {
    const Range rows = Range{0, a.count}.share(i, row_blocks);
    for (Index j = 0; j < term_blocks; ++j) {
      const Range block = Range{0, terms}.share(j, term_blocks);
      in_blocks({0, panels}, kPanelsAtOnce, [&](Range some) {
        multiply_side_by_side(
            {a[rows.first] + block.first, a.stride, 1},
            {b + (some.first * terms + block.first) * kPanel, block.count, some.count, terms * kPanel},
            {out[rows.first] + some.first * kPanel, out.stride, rows.count}, j > 0);
      });
    }
  }
}

}  // namespace warpmark::baseline
