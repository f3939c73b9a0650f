#include <algorithm>

#include "kernels/basic/basic.hpp"
#include "kernels/device/launch.cuh"
#include "kernels/device/narrow.cuh"

namespace warpmark::kernels {
namespace {

constexpr int kThreads = 256;
constexpr int kWarps = kThreads / kWarpSize;
constexpr int kMostCopies = 8;

struct RowCopies {
  RowCopy each[kMostCopies];

  /// By blockIdx.y. Indexing a parameter with a variable would copy it to local memory.
  __device__ __forceinline__ RowCopy own() const {
    RowCopy copy = each[0];
#pragma unroll
    for (unsigned i = 1; i < kMostCopies; ++i) {
      if (blockIdx.y == i) copy = each[i];
    }
    return copy;
  }
};

__device__ __forceinline__ float element(const RowCopy& copy, std::ptrdiff_t row, int column) {
  return rounded(load_as(copy.from_format, copy.from, row * copy.from_stride + column), copy.rounding);
}

/// A warp for each row.
__global__ void __launch_bounds__(kThreads) copy_rows_kernel(RowCopies copies) {
  const RowCopy copy = copies.own();
  const auto row = static_cast<std::ptrdiff_t>(global_thread() / kWarpSize);
  if (row >= copy.rows) return;
  for (int i = thread_in_block<kThreads>() % kWarpSize; i < copy.width; i += kWarpSize)
    store_as(copy.to_format, copy.to, row * copy.to_stride + i, element(copy, row, i));
}

/// A block for each 32 x 32 square, which it turns in shared memory so that both sides move along rows.
__global__ void __launch_bounds__(kThreads) transpose_rows_kernel(RowCopies copies) {
  __shared__ float square[kWarpSize][kWarpSize + 1];
  const RowCopy copy = copies.own();
  const int across = ceil_div(copy.width, kWarpSize);
  const int first_row = static_cast<int>(blockIdx.x) / across * kWarpSize;
  const int first_column = static_cast<int>(blockIdx.x) % across * kWarpSize;
  const int warp = thread_in_block<kThreads>() / kWarpSize, lane = thread_in_block<kThreads>() % kWarpSize;
  const auto exists = [&](int row, int column) {
    return first_row + row < copy.rows && first_column + column < copy.width;
  };
  for (int i = warp; i < kWarpSize; i += kWarps) {
    if (exists(i, lane)) square[i][lane] = element(copy, first_row + i, first_column + lane);
  }
  __syncthreads();
  for (int i = warp; i < kWarpSize; i += kWarps) {
    const std::ptrdiff_t line = std::ptrdiff_t{first_column + i} * copy.to_stride;
    if (exists(lane, i)) store_as(copy.to_format, copy.to, line + first_row + lane, square[lane][i]);
  }
}

template <class Blocks>
void launch_copies(const char* name, void (*kernel)(RowCopies), std::span<const RowCopy> copies,
                   Blocks blocks_for, const Queue& queue) {
  while (!copies.empty()) {
    RowCopies taken{};
    unsigned count = 0;
    std::size_t blocks = 0;
    for (; !copies.empty() && count < kMostCopies; copies = copies.subspan(1)) {
      if (copies.front().rows == 0) continue;
      taken.each[count++] = copies.front();
      blocks = std::max(blocks, blocks_for(copies.front()));
    }
    Grid grid = linear_grid(blocks, kThreads);
    grid.blocks.y = count;
    if (count > 0) launch(name, kernel, grid, queue, taken);
  }
}

}  // namespace

void copy_rows(std::span<const RowCopy> copies, const Queue& queue) {
  const auto blocks = [](const RowCopy& copy) { return ceil_div<std::size_t>(copy.rows, kWarps); };
  launch_copies("copy_rows", copy_rows_kernel, copies, blocks, queue);
}

void transpose_rows(std::span<const RowCopy> copies, const Queue& queue) {
  const auto blocks = [](const RowCopy& copy) {
    return ceil_div<std::size_t>(copy.rows, kWarpSize) * ceil_div<std::size_t>(copy.width, kWarpSize);
  };
  launch_copies("transpose_rows", transpose_rows_kernel, copies, blocks, queue);
}

}  // namespace warpmark::kernels
