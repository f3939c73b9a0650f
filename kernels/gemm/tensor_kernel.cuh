// GEMM on the tensor cores with FP32 sums, for one format's file to instantiate.
//
// Fragments are double-buffered across the barrier, so a stage is wholly in registers by then and cp.async
// refills it at once. Every other stage is thus in flight or ready, and the tensor cores wait for neither
// memory.
#pragma once

#include "kernels/device/launch.cuh"
#include "kernels/device/reduce.cuh"
#include "kernels/gemm/tensor_gemm.hpp"
#include "kernels/gemm/tensor_operand.cuh"

namespace warpmark::kernels {

/// A warp's outputs. Of each 16 x 8, a lane holds two neighbouring columns of two rows that are 8 apart.
template <class T>
class WarpSums {
 public:
  template <Format F>
  __device__ __forceinline__ void multiply(const Fragments<T::kWarpM>& a, const Fragments<T::kWarpN>& b) {
#pragma unroll
    for (int i = 0; i < kDown; ++i) {
#pragma unroll
      for (int j = 0; j < kAcross; ++j) {
        // FP8's mma.sync would cut a running sum to 13 fraction bits, so each starts from zero. The additions
        // take issue slots that are idle anyway; making them rarer would take a second set of sums.
        Float4 part{};
        mma<F>(F == Format::fp8 ? part : sums_[i][j], a[i], b[j / 2][j % 2 * 2], b[j / 2][j % 2 * 2 + 1]);
        if constexpr (F == Format::fp8) add_scaled(sums_[i][j], 1, part);
      }
    }
  }

  /// From this lane's first row and column on. Registers cannot be indexed, so each 16 rows move up in turn.
  /// Unrolled, this would be five times the size of the rest of the kernel.
  template <class Element>
  __device__ __forceinline__ void write(const Gemm<Element>& p, int row, int column) {
    const bool has_pairs = p.n % 2 == 0 && p.ldc % 2 == 0 && reinterpret_cast<std::uintptr_t>(p.c) % 8 == 0;
#pragma unroll 1
    for (const int end = min(p.m, row + T::kWarpM); row < end; row += 16) {
      has_pairs ? write_top<2>(p, row, column) : write_top<1>(p, row, column);
#pragma unroll
      for (int i = kAcross; i < kDown * kAcross; ++i)
        sums_[i / kAcross - 1][i % kAcross] = sums_[i / kAcross][i % kAcross];
    }
  }

 private:
  static constexpr int kDown = T::kWarpM / 16, kAcross = T::kWarpN / 8;

  /// With a Width of 2, four lanes fill a sector.
  template <int Width, class Element>
  __device__ __forceinline__ void write_top(const Gemm<Element>& p, int row, int column) const {
    const auto offset = [](int i) { return i / 2 * 8 + i % 2; };  // of this lane's ith column
#pragma unroll
    for (int half = 0; half < 2; ++half) {
      if (row + 8 * half >= p.m) return;
      float* c = p.c + std::ptrdiff_t{row + 8 * half} * p.ldc + column;
      Floats<Width> out[2 * kAcross / Width] =
          {};  // all loaded before any is stored, so that the loads overlap
#pragma unroll
      for (int i = 0; i < 2 * kAcross; i += Width) {
        if (p.beta != 0 && offset(i) < p.n - column) out[i / Width] = load<Width>(c + offset(i));
      }
#pragma unroll
      for (int i = 0; i < 2 * kAcross; ++i) {
        float& value = out[i / Width][i % Width];
        value = fmaf(p.beta, value, p.alpha * sums_[0][i / 2][2 * half + i % 2]);
      }
#pragma unroll
      for (int i = 0; i < 2 * kAcross; i += Width) {
        if (offset(i) < p.n - column) store(c + offset(i), out[i / Width]);
      }
    }
  }

  Float4 sums_[kDown][kAcross] = {};
};

template <class T, Format F, Along A, Along B, class Shared = DynamicShared<T::kSharedBytes>>
__global__ void __launch_bounds__(T::kThreads, T::kBlocksPerSm)
    tensor_gemm_kernel(Gemm<BitsOf<F>> whole, Split split, Batch batch) {
  if (!has_mma(F)) return __trap();
  const Gemm<BitsOf<F>> p =
      split.part_of(batch.member(whole, static_cast<int>(blockIdx.z)), static_cast<int>(blockIdx.y));
  const TilePosition tile =
      tile_position(static_cast<int>(blockIdx.x), ceil_div(p.m, T::kM), ceil_div(p.n, T::kN));
  const int thread = thread_in_block<T::kThreads>();
  const int warp_row = thread / kWarpSize / (T::kN / T::kWarpN) * T::kWarpM;
  const int warp_column = thread / kWarpSize % (T::kN / T::kWarpN) * T::kWarpN;

  TensorOperand<T, F, A, false> a(p.a, p.lda, tile.row * T::kM, p.m, warp_row);
  TensorOperand<T, F, B, true> b(p.b, p.ldb, tile.column * T::kN, p.n, warp_column);
  Fragments<T::kWarpM> a_fragments[2];
  Fragments<T::kWarpN> b_fragments[2];
  const auto fetch = [&](SharedAddress stage, bool exists) {
    a.fetch(stage, exists);
    b.fetch(stage, exists);
    commit_copies();
  };
  const auto read = [&](SharedAddress stage, int step) {
    a.read(a_fragments[step], stage, step);
    b.read(b_fragments[step], stage, step);
  };

  constexpr int kTerms = kStageTermBytes / bytes_of(F);
  const int rounds = ceil_div(p.k, kTerms);
  const SharedAddress ring = shared_address(&dynamic_shared<char>());
  a.fetch_last(ring, (rounds - 1) * kTerms, p.k);
  b.fetch_last(ring, (rounds - 1) * kTerms, p.k);
  commit_copies();
#pragma unroll
  for (int i = 1; i < T::kStages; ++i) fetch(ring + i * T::kStageBytes, i < rounds);
  wait_for_copies<T::kStages - 1>();
  __syncthreads();
  read(ring, 0);

  WarpSums<T> sums;
  int stage = 0;  // in bytes
#pragma unroll 1
  for (int left = rounds; left > 0; --left) {
    const int next = stage == T::kSharedBytes - T::kStageBytes ? 0 : stage + T::kStageBytes;
    read(ring + stage, 1);
    sums.template multiply<F>(a_fragments[0], b_fragments[0]);
    wait_for_copies<T::kStages - 2>();
    __syncthreads();
    read(ring + next, 0);
    fetch(ring + stage, left > T::kStages);
    sums.template multiply<F>(a_fragments[1], b_fragments[1]);
    stage = next;
  }

  sums.write(p, tile.row * T::kM + warp_row + thread % kWarpSize / 4,
             tile.column * T::kN + warp_column + thread % 4 * 2);
}

template <class T, Format F>
void launch_mma_tile(const Gemm<void>& p, const Queue& queue, Split split, Batch batch) {
  using enum Along;
  auto kernel = tensor_gemm_kernel<T, F, k, k>;
  if constexpr (F != Format::fp8) {
    if (p.transpose_a) {
      kernel = p.transpose_b ? tensor_gemm_kernel<T, F, outer, k> : tensor_gemm_kernel<T, F, outer, outer>;
    } else if (!p.transpose_b) {
      kernel = tensor_gemm_kernel<T, F, k, outer>;
    }
  }
  Grid grid = linear_grid(ceil_div<std::size_t>(p.m, T::kM) * ceil_div<std::size_t>(p.n, T::kN), T::kThreads);
  grid.blocks.y = split.count(p.k);
  grid.blocks.z = batch.count;
  grid.dynamic_shared_bytes = T::kSharedBytes;
  if (T::kSharedBytes > 48 << 10) allow_dynamic_shared(kernel, T::kSharedBytes);
  launch("tensor_gemm", kernel, grid, queue, p.as<BitsOf<F>>(), split, batch);
}

template <Format F>
bool TensorGemm<F>::is_available() {
  return has_tensor_instructions(tensor_gemm_kernel<SmallMmaTile, F, Along::k, Along::k>, F);
}

template <Format F>
void TensorGemm<F>::run(TensorTile tile, const Gemm<void>& p, const Queue& queue, Split split, Batch batch) {
  if constexpr (has_large_tile(F)) {
    if (tile == TensorTile::large) return launch_mma_tile<LargeMmaTile, F>(p, queue, split, batch);
  }
  if (tile == TensorTile::small) return launch_mma_tile<SmallMmaTile, F>(p, queue, split, batch);
  launch_mma_tile<std::conditional_t<F == Format::fp8, Fp8MmaTile, MediumMmaTile>, F>(p, queue, split, batch);
}

}  // namespace warpmark::kernels
