// The fused path for layers too large for an SM's registers: one kernel a time step, which is the recurrent
// product with the cell as its epilogue. The state gates never reach global memory.
#pragma once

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

template <int Units>
Grid step_grid(const Layer& layer) {
  return in_both_directions(layer,
                            ceil_div<std::size_t>(layer.batch, StepTile::kM) * ceil_div(layer.hidden, Units),
                            StepTile::kThreads);
}

template <class Cell>
__global__ void __launch_bounds__(StepTile::kThreads, 2) step_forward(Layer layer, int step) {
  using T = StepTile;
  constexpr int kColumns = kColumnsPerUnit<Cell>;
  const TilePosition origin = step_origin<T::kN / kColumns>(layer);
  const int stride = layer.state_stride;
  const auto weight_row = [&](int column) {
    const int gate = Clamped{0, Cell::kGates - 1}(column % kColumns);
    return gate * layer.hidden + Clamped{origin.column, layer.hidden - 1}(column / kColumns);
  };
  const float* states =
      static_cast<const float*>(layer.states) + layer.line(step, 0, Unit<Cell>::direction()) * stride;
  block_product<T>(TileLoader<T, T::kM, Along::k, 4>(states, layer.directions * stride,
                                                     Clamped{origin.row, layer.batch - 1}),
                   TileLoader<T, T::kN, Along::k, 4>(own_weights<Cell>(layer), stride, weight_row), stride,
                   [&](int row, int column, const Float4& sums) {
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
__global__ void __launch_bounds__(StepTile::kThreads, 2) step_backward(Layer layer, int step) {
  using T = StepTile;
  const TilePosition origin = step_origin<T::kN>(layer);
  const int width = Cell::kGates * layer.hidden;
  const float* d_gates = static_cast<const float*>(layer.d_state_gates) +
                         layer.line(step + 1, 0, Unit<Cell>::direction()) * width;
  block_product<T>(
      TileLoader<T, T::kM, Along::k, 4>(d_gates, layer.directions * width,
                                        Clamped{origin.row, layer.batch - 1}),
      TileLoader<T, T::kN, Along::outer, 4>(own_weights<Cell>(layer), layer.state_stride,
                                            Clamped{origin.column, layer.hidden - 4}),
      width, [&](int row, int column, const Float4& sums) {
        if (origin.row + row >= layer.batch || origin.column + column >= layer.hidden) return;
#pragma unroll
        for (int i = 0; i < 4; ++i) {
          Unit<Cell>(layer, origin.row + row, origin.column + column + i).backward_once(step, sums[i]);
        }
      });
}

template <class Cell>
void stepwise_forward(const Layer& layer, const Queue& queue) {
  const Grid grid = step_grid<StepTile::kN / kColumnsPerUnit<Cell>>(layer);
  for (int step = 0; step < layer.steps; ++step)
    launch("step_forward", step_forward<Cell>, grid, queue, layer, step);
}

template <class Cell>
void stepwise_backward(const Layer& layer, const Queue& queue) {
  launch("gates_backward", gates_backward<Cell>, thread_per_unit(layer), queue, layer, layer.steps - 1);
  for (int step = layer.steps - 2; step >= 0; --step) {
    launch("step_backward", step_backward<Cell>, step_grid<StepTile::kN>(layer), queue, layer, step);
  }
}

}  // namespace warpmark::kernels
