#pragma once

#include <span>

#include "kernels/gemm/problem.hpp"

namespace warpmark::kernels {

using Sgemm = Gemm<float>;

enum class SgemmTile {
  large,      // 128 x 128
  medium,     // 64 x 64
  small,      // 32 x 32, with k shared among four groups of warps
  unaligned,  // 64 x 64 with scalar loads and stores; the others need is_aligned()
  wide,       // 128 x 256, with twice the outputs in each thread
};

/// Whether every row of the three matrices is a whole number of aligned 16-byte vectors.
bool is_aligned(const Sgemm& problem);

/// The largest tile that still gives every SM work, when k is split `splits` ways.
SgemmTile choose_tile(const Sgemm& problem, int sm_count, int splits = 1);

void sgemm(const Sgemm& problem, SgemmTile tile, const Queue& queue, Split split = {}, Batch batch = {});

inline void sgemm(const Sgemm& problem, const Queue& queue) {
  sgemm(problem, choose_tile(problem, queue.sm_count), queue);
}

/// Up to four independent, aligned products of the form A'B in one launch. A model's weight gradients have
/// that form, and each alone would leave most of a GPU idle.
void sgemm_group(std::span<const Sgemm> problems, const Queue& queue);

}  // namespace warpmark::kernels
