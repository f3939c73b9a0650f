// How a consumer warp's sums reach C. A lane holds pairs of columns, so stores from registers would touch
// eight lines each. The sums go through shared memory instead, and leave in whole rows. TMA takes them if it
// can, and the warp then starts on its next tile while the last pieces are on their way.
#pragma once

#include "kernels/device/tma.cuh"
#include "kernels/device/wgmma.cuh"
#include "kernels/gemm/problem.hpp"
#include "kernels/gemm/wgmma_layout.hpp"

namespace warpmark::kernels {

class WgmmaOutlet {
  using L = WgmmaLayout;

 public:
  /// TMA cannot add beta C, and would overrun a row that ends inside a chunk of 16 bytes.
  static bool can_use_tma(const Gemm<void>& p) {
    return p.beta == 0 && p.n % 4 == 0 && p.ldc % 4 == 0 && reinterpret_cast<std::uintptr_t>(p.c) % 16 == 0;
  }

  /// `buffers` is room for two pieces. `map` describes C, if `uses_tma`.
  __device__ __forceinline__ WgmmaOutlet(SharedAddress buffers, const CUtensorMap& map, bool uses_tma,
                                         int lane)
      : buffers_(buffers), map_(map), uses_tma_(uses_tma), lane_(lane) {}

  /// `corner` is that of the warp's 16 rows. The two ways are apart so that TMA's stays short.
  __device__ __forceinline__ void store(const WarpgroupSums& sums, const Gemm<void>& p, Place corner) const {
    if (uses_tma_) {
#pragma unroll
      for (int piece = 0; piece < kPieces; ++piece, corner.column += L::kPieceColumns) {
        if (is_elected()) wait_for_stores_to_read<1>();
        __syncwarp();
        fill(piece, sums, p.alpha);
        show_to_async_proxy();
        __syncwarp();
        if (is_elected()) store_box(map_, corner, buffer_of(piece));
      }
    } else {
#pragma unroll
      for (int piece = 0; piece < kPieces; ++piece, corner.column += L::kPieceColumns) {
        fill(piece, sums, p.alpha);
        __syncwarp();  // the other buffer has been read, too
        copy_out(buffer_of(piece), p, corner);
      }
    }
  }

  /// The block must not exit while TMA reads its shared memory.
  __device__ __forceinline__ static void drain() {
    if (is_elected()) wait_for_stores_to_read<0>();
  }

 private:
  static constexpr int kPieces = L::kN / L::kPieceColumns;

  __device__ __forceinline__ SharedAddress buffer_of(int piece) const {
    return buffers_ + piece % 2 * L::kPieceBytes;
  }

  /// The swizzle keeps neighbouring rows in the same 32 bytes of banks, so odd rows take their columns in
  /// another order.
  __device__ __forceinline__ void fill(int piece, const WarpgroupSums& sums, float alpha) const {
    const int row = lane_ / 4;
    const bool is_odd = row % 2 == 1;
#pragma unroll
    for (int i = 0; i < 16; i += 2) {
      const int column = (i / 4 * 8 + lane_ % 4 * 2) ^ (is_odd ? 16 : 0);
      const auto value = [&](int j) {
        return alpha * (is_odd ? sums[16 * piece + (j ^ 8)] : sums[16 * piece + j]);
      };
      const SharedAddress to =
          buffer_of(piece) + L::offset_in_piece(row, column) + (i % 4 == 0 ? 0 : 8 * L::kRowBytes);
      asm volatile("st.shared.v2.f32 [%0], {%1, %2};" ::"r"(to), "f"(value(i)), "f"(value(i + 1)) : "memory");
    }
  }

  /// A lane takes a column. All the loads come before the first store, so that they are in flight together.
  __device__ __forceinline__ void copy_out(SharedAddress buffer, const Gemm<void>& p, Place corner) const {
    const int rows = lane_ < p.n - corner.column ? p.m - corner.row : 0;
    float* c = p.c + std::ptrdiff_t{corner.row} * p.ldc + corner.column + lane_;
    float before[L::kPieceRows];
#pragma unroll
    for (int i = 0; i < L::kPieceRows; ++i)
      before[i] = p.beta != 0 && i < rows ? c[std::ptrdiff_t{i} * p.ldc] : 0;
#pragma unroll
    for (int i = 0; i < L::kPieceRows; ++i) {
      const float product = __uint_as_float(load_word(buffer + L::offset_in_piece(i, lane_)));
      if (i < rows) c[std::ptrdiff_t{i} * p.ldc] = p.beta != 0 ? fmaf(p.beta, before[i], product) : product;
    }
  }

  SharedAddress buffers_;
  const CUtensorMap& map_;
  bool uses_tma_;
  int lane_;
};

}  // namespace warpmark::kernels
