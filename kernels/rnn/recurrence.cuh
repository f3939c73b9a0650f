// Chooses a path through the recurrence. A cell's .cu file defines its equations and calls kernels_for().
#pragma once

#include "kernels/rnn/gates.cuh"
#include "kernels/rnn/persistent.cuh"
#include "kernels/rnn/resident.cuh"
#include "kernels/rnn/stepwise.cuh"
#include "kernels/rnn/tensor_steps.cuh"

namespace warpmark::kernels {

template <class Cell, Pass P>
void recur(const Layer& layer, Path path, const Queue& queue) {
  if (layer.hidden * bytes_of(layer.format) % 16 != 0)
    throw std::invalid_argument("a recurrent layer's width must be whole 16-byte vectors");
  constexpr bool kForward = P == Pass::forward;
  switch (path) {
    case Path::op_by_op:
      return (kForward ? op_by_op_forward<Cell> : op_by_op_backward<Cell>)(layer, queue);
    case Path::persistent:
      return persistent<Cell>(P, layer, queue);
    case Path::resident:
    case Path::resident_dense:
      return resident<Cell>(P, layer, plan_residency(layer, Cell::kGates, P, path, queue).value(), queue);
    case Path::steps:
      return (kForward ? stepwise_forward<Cell> : stepwise_backward<Cell>)(layer, queue);
    case Path::tensor_steps:
      return (kForward ? tensor_steps_forward<Cell> : tensor_steps_backward<Cell>)(layer, queue);
  }
}

template <class Cell>
CellKernels kernels_for() {
  return {Cell::kGates,
          Cell::kSaved,
          Cell::kSplitsGradients,
          largest_persistent<Cell>,
          refuses_residency<Cell>,
          recur<Cell, Pass::forward>,
          recur<Cell, Pass::backward>};
}

}  // namespace warpmark::kernels
