// Several FP32 products in one launch, whose blocks take the tiles of one product after another.
#pragma once

#include <algorithm>
#include <span>

#include "kernels/device/intrinsics.cuh"
#include "kernels/gemm/sgemm.hpp"

namespace warpmark::kernels {

template <class T>
std::size_t tile_count(std::span<const Sgemm> problems) {
  std::size_t tiles = 0;
  for (const Sgemm& p : problems)
    tiles += ceil_div<std::size_t>(p.m, T::kM) * ceil_div<std::size_t>(p.n, T::kN);
  return tiles;
}

struct Group {
  static constexpr int kSize = 4;
  Sgemm problems[kSize];
  int first_tile[kSize];

  template <class T>
  static Group of(std::span<const Sgemm> problems) {
    const auto fits = [](const Sgemm& p) { return is_aligned(p) && p.transpose_a && !p.transpose_b; };
    if (problems.size() > kSize || !std::all_of(problems.begin(), problems.end(), fits))
      throw std::invalid_argument("a group is at most four aligned products of the form A'B");
    Group group{};
    for (std::size_t i = 0; i < kSize; ++i) {
      if (i < problems.size()) group.problems[i] = problems[i];
      group.first_tile[i] = static_cast<int>(tile_count<T>(problems.first(std::min(i, problems.size()))));
    }
    return group;
  }

  struct Work {
    Sgemm problem;
    int tile;
  };

  /// Selected by comparison: indexing a parameter with a variable would copy it to local memory.
  __device__ __forceinline__ Work of_this_block() const {
    const int tile = static_cast<int>(blockIdx.x);
    Work work{problems[0], tile};
#pragma unroll
    for (int i = 1; i < kSize; ++i) {
      if (tile >= first_tile[i]) work = {problems[i], tile - first_tile[i]};
    }
    return work;
  }
};

}  // namespace warpmark::kernels
