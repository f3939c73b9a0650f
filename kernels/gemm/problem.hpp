#pragma once

#include <cstddef>

#include "kernels/device/queue.hpp"

namespace warpmark::kernels {

/// C = alpha op(A) op(B) + beta C, row-major, where op(A) is m x k and op(B) is k x n. With beta = 0, C is
/// not read. m, n and k are positive.
template <class Element>
struct Gemm {
  int m, n, k;
  const Element* a;
  int lda;
  bool transpose_a;
  const Element* b;
  int ldb;
  bool transpose_b;
  float* c;
  int ldc;
  float alpha = 1;
  float beta = 0;

  /// The same problem, with its operands seen as another type.
  template <class Other>
  constexpr Gemm<Other> as() const {
    return {m,
            n,
            k,
            static_cast<const Other*>(a),
            lda,
            transpose_a,
            static_cast<const Other*>(b),
            ldb,
            transpose_b,
            c,
            ldc,
            alpha,
            beta};
  }
};

/// Several products of one shape in one launch, with their matrices this many elements apart.
struct Batch {
  int count = 1;
  std::ptrdiff_t a = 0, b = 0, c = 0;

  template <class Element>
  constexpr Gemm<Element> member(Gemm<Element> p, int index) const {
    p.a += index * a;
    p.b += index * b;
    p.c += index * c;
    return p;
  }
};

/// Divides k among blocks, when C has too few tiles to fill the GPU. Each part writes a C of its own, one
/// below the other, and a second kernel adds them in order.
struct Split {
  int terms = 0;  // in a part: a multiple of 32, or 0 for no split

  constexpr int count(int k) const { return terms == 0 ? 1 : ceil_div(k, terms); }

  template <class Element>
  constexpr Gemm<Element> part_of(Gemm<Element> p, int part) const {
    const std::ptrdiff_t first = std::ptrdiff_t{part} * terms;
    p.a += p.transpose_a ? first * p.lda : first;
    p.b += p.transpose_b ? first : first * p.ldb;
    p.c += std::ptrdiff_t{part} * p.m * p.ldc;
    p.k -= static_cast<int>(first);
    if (terms != 0 && p.k > terms) p.k = terms;
    return p;
  }
};

}  // namespace warpmark::kernels
