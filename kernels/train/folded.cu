#include "kernels/device/launch.cuh"
#include "kernels/gemm/block_product.cuh"
#include "kernels/gemm/group.cuh"
#include "kernels/train/adam.cuh"
#include "kernels/train/folded.hpp"
#include "kernels/train/gather.cuh"

namespace warpmark::kernels {
namespace {

using T = SmallTile;

struct Origin {
  int row, column;
};

__device__ __forceinline__ Origin origin_of(const Sgemm& p, int index) {
  const TilePosition tile = tile_position(index, ceil_div(p.m, T::kM), ceil_div(p.n, T::kN));
  return {tile.row * T::kM, tile.column * T::kN};
}

/// The first `tiles` blocks multiply, and read their rows straight from the table. Meanwhile the rest make
/// the copy that the loss and the weight gradients will read.
__global__ void __launch_bounds__(T::kThreads, 3)
    gather_and_project_kernel(Gather gather, Sgemm p, unsigned tiles) {
  const unsigned step = begin_step(gather);
  if (blockIdx.x >= tiles) return gather_rows<T::kThreads>(gather, step, blockIdx.x - tiles);

  const Origin origin = origin_of(p, static_cast<int>(blockIdx.x));
  const auto sample = [&](int row) { return table_row(gather, step, Clamped{origin.row, p.m - 1}(row)); };
  block_product<T>(TileLoader<T, T::kM, Along::k, 4>(gather.table, gather.width, sample),
                   TileLoader<T, T::kN, Along::k, 4>(p.b, p.ldb, Clamped{origin.column, p.n - 1}), p.k,
                   [&](int row, int column, const Float4& sums) {
                     if (origin.row + row >= p.m || origin.column + column >= p.n) return;
                     store(p.c + std::ptrdiff_t{origin.row + row} * p.ldc + origin.column + column, sums);
                   });
}

__global__ void __launch_bounds__(T::kThreads, 3) gradients_and_adam_kernel(Group group, Adam adam) {
  const unsigned step = adam.clock->running;
  if (blockIdx.x == gridDim.x - 1) return end_step(adam, step);  // a block of its own, to delay no product

  const Group::Work work = group.of_this_block();
  const Sgemm& p = work.problem;
  const Origin origin = origin_of(p, work.tile);
  block_product<T>(TileLoader<T, T::kM, Along::outer, 4>(p.a, p.lda, Clamped{origin.row, p.m - 4}),
                   TileLoader<T, T::kN, Along::outer, 4>(p.b, p.ldb, Clamped{origin.column, p.n - 4}), p.k,
                   [&](int row, int column, const Float4& sums) {
                     if (origin.row + row >= p.m || origin.column + column >= p.n) return;
                     float* gradient =
                         p.c + std::ptrdiff_t{origin.row + row} * p.ldc + origin.column + column;
                     store(gradient, sums);
                     update_weights(adam, step, gradient - adam.gradients, sums);
                   });
}

}  // namespace

void gather_and_project(const Gather& gather, const Sgemm& projection, const Queue& queue) {
  const std::size_t tiles = tile_count<T>({&projection, 1});
  const std::size_t copiers = ceil_div<std::size_t>(gathered_rows(gather), T::kThreads / kWarpSize);
  launch("gather_and_project", gather_and_project_kernel, linear_grid(tiles + copiers, T::kThreads), queue,
         gather, projection, static_cast<unsigned>(tiles));
}

void gradients_and_adam(std::span<const Sgemm> gradients, const Adam& adam, const Queue& queue) {
  launch("gradients_and_adam", gradients_and_adam_kernel,
         linear_grid(tile_count<T>(gradients) + 1, T::kThreads), queue, Group::of<T>(gradients), adam);
}

}  // namespace warpmark::kernels
