// The op-by-op path, as a framework would run it: for each time step a GEMM, then a thread for each unit.
#pragma once

#include "kernels/device/launch.cuh"
#include "kernels/gemm/planned.hpp"
#include "kernels/rnn/unit.cuh"

namespace warpmark::kernels {

inline constexpr int kGateThreads = 128;

inline Grid thread_per_unit(const Layer& layer) {
  return in_both_directions(
      layer, ceil_div<std::size_t>(std::size_t{1} * layer.batch * layer.hidden, kGateThreads), kGateThreads);
}

/// Calls work(unit) if this thread has one.
template <class Cell, class Work>
__device__ __forceinline__ void with_own_unit(const Layer& layer, Work work) {
  const auto row = static_cast<int>(global_thread() / layer.hidden);
  if (row < layer.batch) work(Unit<Cell>(layer, row, static_cast<int>(global_thread() % layer.hidden)));
}

/// layer.scratch holds the step's state gates, [B, D, G H].
template <class Cell>
__global__ void __launch_bounds__(kGateThreads) gates_forward(Layer layer, int step) {
  with_own_unit<Cell>(layer, [&](const Unit<Cell>& unit) {
    float recurrent[Cell::kGates];
    unit.read(layer.scratch, 0, recurrent);
    unit.forward_once(step, recurrent);
  });
}

/// Before the last step, layer.scratch holds the gradient from the next step's product, [B, D, H].
template <class Cell>
__global__ void __launch_bounds__(kGateThreads) gates_backward(Layer layer, int step) {
  with_own_unit<Cell>(layer, [&](const Unit<Cell>& unit) {
    unit.backward_once(step, step == layer.steps - 1 ? 0 : layer.scratch[unit.at()]);
  });
}

template <class Cell>
void op_by_op_forward(const Layer& layer, const Queue& queue) {
  const int width = Cell::kGates * layer.hidden, stride = layer.state_stride;
  for (int step = 0; step < layer.steps; ++step) {
    const void* state = advanced(layer.states, layer.line(step) * stride, layer.format);
    multiply(layer.format,
             {layer.batch, width, stride, state, layer.directions * stride, false, layer.weights, stride,
              true, layer.scratch, layer.directions * width},
             queue, layer.both_directions(stride, Cell::kGates, width));
    launch("gates_forward", gates_forward<Cell>, thread_per_unit(layer), queue, layer, step);
  }
}

template <class Cell>
void op_by_op_backward(const Layer& layer, const Queue& queue) {
  for (int step = layer.steps - 1;; --step) {
    launch("gates_backward", gates_backward<Cell>, thread_per_unit(layer), queue, layer, step);
    if (step == 0) return;
    multiply(layer.format, layer.state_gradient(step, Cell::kGates, layer.weights, layer.scratch), queue,
             layer.both_directions(Cell::kGates * layer.hidden, Cell::kGates, layer.hidden));
  }
}

}  // namespace warpmark::kernels
