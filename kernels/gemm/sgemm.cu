#include <algorithm>
#include <cstdint>

#include "kernels/device/launch.cuh"
#include "kernels/gemm/block_product.cuh"
#include "kernels/gemm/group.cuh"
#include "kernels/gemm/sgemm.hpp"

namespace warpmark::kernels {
namespace {

/// Computes the `index`th tile of C.
template <class T, Along A, Along B, int Width>
__device__ __forceinline__ void sgemm_tile(const Sgemm& p, int index) {
  const TilePosition tile = tile_position(index, ceil_div(p.m, T::kM), ceil_div(p.n, T::kN));
  const int first_row = tile.row * T::kM;
  const int first_column = tile.column * T::kN;
  block_product<T>(
      TileLoader<T, T::kM, A, Width>(p.a, p.lda, Clamped{first_row, p.m - (A == Along::outer ? Width : 1)}),
      TileLoader<T, T::kN, B, Width>(p.b, p.ldb,
                                     Clamped{first_column, p.n - (B == Along::outer ? Width : 1)}),
      p.k, [&](int row, int column, const Float4& sums) {
        if (row >= p.m - first_row) return;
        float* c = p.c + static_cast<std::ptrdiff_t>(first_row + row) * p.ldc + first_column;
#pragma unroll
        for (int i = 0; i < 4; i += Width) {
          if (column + i >= p.n - first_column) return;
          Floats<Width> out = p.beta == 0 ? Floats<Width>{} : load<Width>(c + column + i);
#pragma unroll
          for (int j = 0; j < Width; ++j) out[j] = fmaf(p.alpha, sums[i + j], p.beta * out[j]);
          store(c + column + i, out);
        }
      });
}

/// Two, so that one computes while the other waits at its barrier. That allows 128 registers. The medium tile
/// has room for a third, and the wide one needs all of an SM's registers.
template <class T, int Width>
constexpr int kBlocksPerSm = std::is_same_v<T, WideTile>                   ? 1
                             : std::is_same_v<T, MediumTile> && Width == 4 ? 3
                                                                           : 2;

template <class T, Along A, Along B, int Width>
__global__ void __launch_bounds__(T::kThreads, kBlocksPerSm<T, Width>)
    sgemm_kernel(Sgemm problem, Split split, Batch batch) {
  sgemm_tile<T, A, B, Width>(
      split.part_of(batch.member(problem, static_cast<int>(blockIdx.z)), static_cast<int>(blockIdx.y)),
      static_cast<int>(blockIdx.x));
}

template <class T>
__global__ void __launch_bounds__(T::kThreads, 2) sgemm_group_kernel(Group group) {
  const Group::Work work = group.of_this_block();
  sgemm_tile<T, Along::outer, Along::outer, 4>(work.problem, work.tile);
}

template <class T>
double utilisation_by(std::span<const Sgemm> problems, int sm_count) {
  double outputs = 0;
  for (const Sgemm& p : problems) outputs += static_cast<double>(p.m) * p.n;
  return utilisation<T>(outputs, tile_count<T>(problems), sm_count);
}

SgemmTile choose_aligned_tile(std::span<const Sgemm> problems, int sm_count) {
  // Smaller tiles read more for each multiply-add. The weights estimate their rates on a full GPU.
  const double large = utilisation_by<LargeTile>(problems, sm_count);
  const double medium = 0.70 * utilisation_by<MediumTile>(problems, sm_count);
  const double small = 0.55 * utilisation_by<SmallTile>(problems, sm_count);
  return large >= std::max(medium, small) ? SgemmTile::large
         : medium >= small                ? SgemmTile::medium
                                          : SgemmTile::small;
}

template <class T, int Width>
void launch_sgemm(const Sgemm& p, const Queue& queue, Split split, Batch batch) {
  using enum Along;
  const auto kernel =
      p.transpose_a
          ? (p.transpose_b ? sgemm_kernel<T, outer, k, Width> : sgemm_kernel<T, outer, outer, Width>)
          : (p.transpose_b ? sgemm_kernel<T, k, k, Width> : sgemm_kernel<T, k, outer, Width>);
  Grid grid = linear_grid(tile_count<T>({&p, 1}), T::kThreads);
  grid.blocks.y = split.count(p.k);
  grid.blocks.z = batch.count;
  launch("sgemm", kernel, grid, queue, p, split, batch);
}

template <class T>
void launch_group(std::span<const Sgemm> problems, const Queue& queue) {
  launch("sgemm_group", sgemm_group_kernel<T>, linear_grid(tile_count<T>(problems), T::kThreads), queue,
         Group::of<T>(problems));
}

}  // namespace

bool is_aligned(const Sgemm& p) {
  const auto aligned = [](const float* data, int ld, int row_length) {
    return reinterpret_cast<std::uintptr_t>(data) % sizeof(Float4) == 0 && ld % 4 == 0 && row_length % 4 == 0;
  };
  return aligned(p.a, p.lda, p.transpose_a ? p.m : p.k) && aligned(p.b, p.ldb, p.transpose_b ? p.k : p.n) &&
         aligned(p.c, p.ldc, p.n);
}

SgemmTile choose_tile(const Sgemm& problem, int sm_count, int splits) {
  if (!is_aligned(problem)) return SgemmTile::unaligned;
  const std::span one(&problem, 1);
  const int sms = ceil_div(sm_count, splits);
  const SgemmTile tile = choose_aligned_tile(one, sms);
  // The wide tile has its SM to itself, so nothing hides its start and its end, and it needs a long sum.
  const bool is_long = tile == SgemmTile::large && problem.k / splits >= 1024;
  return is_long && 1.04 * utilisation_by<WideTile>(one, sms) >= utilisation_by<LargeTile>(one, sms)
             ? SgemmTile::wide
             : tile;
}

void sgemm(const Sgemm& problem, SgemmTile tile, const Queue& queue, Split split, Batch batch) {
  if (tile != SgemmTile::unaligned && !is_aligned(problem)) {
    throw std::invalid_argument("sgemm: these matrices need SgemmTile::unaligned");
  }
  switch (tile) {
    case SgemmTile::wide:
      return launch_sgemm<WideTile, 4>(problem, queue, split, batch);
    case SgemmTile::large:
      return launch_sgemm<LargeTile, 4>(problem, queue, split, batch);
    case SgemmTile::medium:
      return launch_sgemm<MediumTile, 4>(problem, queue, split, batch);
    case SgemmTile::small:
      return launch_sgemm<SmallTile, 4>(problem, queue, split, batch);
    case SgemmTile::unaligned:
      return launch_sgemm<MediumTile, 1>(problem, queue, split, batch);
  }
}

void sgemm_group(std::span<const Sgemm> problems, const Queue& queue) {
  switch (choose_aligned_tile(problems, queue.sm_count)) {
    case SgemmTile::large:
      return launch_group<LargeTile>(problems, queue);
    case SgemmTile::medium:
      return launch_group<MediumTile>(problems, queue);
    default:
      return launch_group<SmallTile>(problems, queue);
  }
}

}  // namespace warpmark::kernels
