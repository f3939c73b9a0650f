// The fused path for layers that cannot be resident, in FP32: one kernel a time step, which is the recurrent
// product with the cell as its epilogue. A small batch gives too few tiles to fill a GPU, so the terms are
// then split among blocks, and the last of them to finish adds the parts in order and applies the cell.
#pragma once

#include <algorithm>

#include "kernels/device/blocks.cuh"
#include "kernels/gemm/block_product.cuh"
#include "kernels/rnn/gates.cuh"

namespace warpmark::kernels {

using StepTile = SmallTile;

/// The product hands each thread four neighbouring columns. The forward kernel orders the weights' rows so
/// that these are all the gates of one unit (a GRU wastes the fourth), or four units of a one-gate cell.
template <class Cell>
inline constexpr int kColumnsPerUnit = Cell::kGates == 1 ? 1 : 4;

/// The first batch row and the first unit of this block, whose tile is `Units` wide.
template <int Units>
__device__ __forceinline__ TilePosition step_origin(const Layer& layer) {
  const TilePosition tile = tile_position(static_cast<int>(blockIdx.x), ceil_div(layer.batch, StepTile::kM),
                                          ceil_div(layer.hidden, Units));
  return {tile.row * StepTile::kM, tile.column * Units};
}

/// The parts are along blockIdx.z.
struct StepGrid {
  Grid grid;
  int part_terms;
};

template <int Units>
StepGrid step_grid(const Layer& layer, int terms, const Queue& queue) {
  constexpr int kLeastTerms = 128;  // that pay for adding a part
  const std::size_t tiles = ceil_div<std::size_t>(layer.batch, StepTile::kM) * ceil_div(layer.hidden, Units);
  const auto room = static_cast<int>(most_cooperating_blocks(queue) / (tiles * layer.directions));
  const int parts = std::max(1, std::min(room, terms / kLeastTerms));
  StepGrid step{in_both_directions(layer, tiles, StepTile::kThreads),
                ceil_div(terms, parts * StepTile::kK) * StepTile::kK};
  step.grid.blocks.z = ceil_div(terms, step.part_terms);
  return step;
}

/// True in one block for each tile, whose `sums` are then those of all the parts. Every thread makes the
/// call.
__device__ __forceinline__ bool add_parts(const Layer& layer, Float4& sums) {
  static_assert(4 * StepTile::kThreads == kPartialSums);
  if (gridDim.z == 1) return true;
  const unsigned tile = blockIdx.y * gridDim.x + blockIdx.x;
  float* parts = layer.partial_sums + (tile * gridDim.z * kPartialSums + 4 * threadIdx.x);
  store(parts + std::size_t{blockIdx.z} * kPartialSums, sums);
  if (!arrives_last(layer.counters + std::size_t{tile} * kCounterStride, gridDim.z)) return false;
  sums = {};
  for (std::size_t part = 0; part < gridDim.z; ++part) add_scaled(sums, 1, load(parts + part * kPartialSums));
  return true;
}

template <class Cell>
__global__ void __launch_bounds__(StepTile::kThreads, 2) step_forward(Layer layer, int step, int part_terms) {
  using T = StepTile;
  constexpr int kColumns = kColumnsPerUnit<Cell>;
  const TilePosition origin = step_origin<T::kN / kColumns>(layer);
  const int stride = layer.state_stride, first = static_cast<int>(blockIdx.z) * part_terms;
  const auto weight_row = [&](int column) {
    const int gate = Clamped{0, Cell::kGates - 1}(column % kColumns);
    return gate * layer.hidden + Clamped{origin.column, layer.hidden - 1}(column / kColumns);
  };
  const float* states =
      static_cast<const float*>(layer.states) + layer.line(step, 0, Unit<Cell>::direction()) * stride;
  block_product<T>(TileLoader<T, T::kM, Along::k, 4>(states + first, layer.directions * stride,
                                                     Clamped{origin.row, layer.batch - 1}),
                   TileLoader<T, T::kN, Along::k, 4>(own_weights<Cell>(layer) + first, stride, weight_row),
                   min(part_terms, stride - first), [&](int row, int column, Float4 sums) {
                     if (!add_parts(layer, sums)) return;
#pragma unroll
                     for (int i = 0; i < 4; i += kColumns) {
                       const int index = origin.column + (column + i) / kColumns;
                       if (origin.row + row >= layer.batch || index >= layer.hidden) return;
                       float recurrent[Cell::kGates];
#pragma unroll
                       for (int gate = 0; gate < Cell::kGates; ++gate) recurrent[gate] = sums[i + gate];
                       Unit<Cell>(layer, origin.row + row, index).forward_once(step, recurrent);
                     }
                   });
}

/// Takes the gradient back through the product of step + 1 and the cell of `step`.
template <class Cell>
__global__ void __launch_bounds__(StepTile::kThreads, 2)
    step_backward(Layer layer, int step, int part_terms) {
  using T = StepTile;
  const TilePosition origin = step_origin<T::kN>(layer);
  const int width = Cell::kGates * layer.hidden, first = static_cast<int>(blockIdx.z) * part_terms;
  const float* d_gates = static_cast<const float*>(layer.d_state_gates) +
                         layer.line(step + 1, 0, Unit<Cell>::direction()) * width;
  block_product<T>(
      TileLoader<T, T::kM, Along::k, 4>(d_gates + first, layer.directions * width,
                                        Clamped{origin.row, layer.batch - 1}),
      TileLoader<T, T::kN, Along::outer, 4>(
          own_weights<Cell>(layer) + std::ptrdiff_t{first} * layer.state_stride, layer.state_stride,
          Clamped{origin.column, layer.hidden - 4}),
      min(part_terms, width - first), [&](int row, int column, Float4 sums) {
        if (!add_parts(layer, sums)) return;
        if (origin.row + row >= layer.batch || origin.column + column >= layer.hidden) return;
#pragma unroll
        for (int i = 0; i < 4; ++i) {
          Unit<Cell>(layer, origin.row + row, origin.column + column + i).backward_once(step, sums[i]);
        }
      });
}

template <class Cell>
void stepwise_forward(const Layer& layer, const Queue& queue) {
  const auto [grid, part_terms] =
      step_grid<StepTile::kN / kColumnsPerUnit<Cell>>(layer, layer.state_stride, queue);
  for (int step = 0; step < layer.steps; ++step)
    launch("step_forward", step_forward<Cell>, grid, queue, layer, step, part_terms);
}

template <class Cell>
void stepwise_backward(const Layer& layer, const Queue& queue) {
  launch("gates_backward", gates_backward<Cell>, thread_per_unit(layer), queue, layer, layer.steps - 1);
  const auto [grid, part_terms] = step_grid<StepTile::kN>(layer, Cell::kGates * layer.hidden, queue);
  for (int step = layer.steps - 2; step >= 0; --step)
    launch("step_backward", step_backward<Cell>, grid, queue, layer, step, part_terms);
}

}  // namespace warpmark::kernels
