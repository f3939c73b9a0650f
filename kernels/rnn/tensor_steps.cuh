// The fused path for layers that cannot be resident, in TF32, FP16 and BF16: one kernel a time step, on the
// tensor cores.
//
// A step's product has few rows and long sums, so a block takes only 16 rows of 16 units, and its eight warps
// share the terms. No value is then used twice in a block, and fragments come straight from global memory, 16
// bytes a lane. Those are not the terms that mma.sync expects in that lane, but both operands have them in
// the same wrong order, and a sum does not mind.
#pragma once

#include "kernels/device/tensor.cuh"
#include "kernels/rnn/gates.cuh"

namespace warpmark::kernels {

struct TensorStep {
  static constexpr int kSize = 16, kWarps = 8, kThreads = kWarps * kWarpSize;
  static constexpr int kBytesAtOnce = 64;  // of each row, by four lanes

  static Grid grid(const Layer& layer) {
    return in_both_directions(
        layer, ceil_div<std::size_t>(layer.batch, kSize) * ceil_div(layer.hidden, kSize), kThreads);
  }
};

/// Rows of terms, `stride` elements apart.
struct TermRows {
  const void* data;
  std::ptrdiff_t stride;
};

/// This warp's share of the terms: 16 rows of `a` times 8 rows of `b` for each of the N sums.
template <Format F, int N>
__device__ __forceinline__ void multiply_share(Float4 (&sums)[N], const char* const (&a)[2],
                                               const char* const (&b)[N], int bytes) {
  using T = TensorStep;
  const int thread = thread_in_block<T::kThreads>();
  constexpr int kTurnsInFlight = N > 4 ? 1 : 2;  // about eight loads a lane, or registers would spill
#pragma unroll kTurnsInFlight
  for (int first = thread / kWarpSize * T::kBytesAtOnce; first < bytes;
       first += T::kWarps * T::kBytesAtOnce) {
    const int offset = first + thread % 4 * 16;
    const auto fetch = [&](const char* row) {
      Words terms = offset < bytes ? *reinterpret_cast<const Words*>(row + offset) : Words{};
#pragma unroll
      for (std::uint32_t& word : terms.word) word = F == Format::tf32 ? round_to_tf32(word) : word;
      return terms;
    };
    const Words upper = fetch(a[0]), lower = fetch(a[1]);
#pragma unroll
    for (int n = 0; n < N; ++n) {
      const Words weights = fetch(b[n]);
#pragma unroll
      for (int i = 0; i < 4; i += 2) {
        mma<F>(sums[n], {upper.word[i], lower.word[i], upper.word[i + 1], lower.word[i + 1]}, weights.word[i],
               weights.word[i + 1]);
      }
    }
  }
}

/// Calls finish(unit, its sums) for each unit of this block. `a` has a row for each row of the batch, and `b`
/// one for each unit in each of `Groups`. Past an edge the last row is repeated, for sums that nobody takes.
template <class Cell, int Groups, class Finish>
__device__ __forceinline__ void tensor_step(const Layer& layer, TermRows a, TermRows b, int terms,
                                            Finish finish) {
  using T = TensorStep;
  const int thread = thread_in_block<T::kThreads>(), lane = thread % kWarpSize;
  const int row_blocks = ceil_div(layer.batch, T::kSize);  // neighbouring blocks read the same weights
  const int first_row = static_cast<int>(blockIdx.x) % row_blocks * T::kSize;
  const int first_unit = static_cast<int>(blockIdx.x) / row_blocks * T::kSize;
  const auto row_of = [&](const TermRows& rows, int index) {
    return static_cast<const char*>(advanced(rows.data, index * rows.stride, layer.format));
  };
  const char *a_rows[2], *b_rows[2 * Groups];
#pragma unroll
  for (int half = 0; half < 2; ++half) {
    a_rows[half] = row_of(a, min(first_row + 8 * half + lane / 4, layer.batch - 1));
    const int index = min(first_unit + 8 * half + lane / 4, layer.hidden - 1);
#pragma unroll
    for (int group = 0; group < Groups; ++group)
      b_rows[2 * group + half] = row_of(b, group * layer.hidden + index);
  }

  Float4 sums[2 * Groups] = {};
  if (layer.format == Format::fp16) {
    multiply_share<Format::fp16>(sums, a_rows, b_rows, 2 * terms);
  } else if (layer.format == Format::bf16) {
    multiply_share<Format::bf16>(sums, a_rows, b_rows, 2 * terms);
  } else {
    multiply_share<Format::tf32>(sums, a_rows, b_rows, 4 * terms);
  }

  // The shares stay in the order of the fragments, so that neither side has a bank conflict. Each thread then
  // adds up the ones at its own place, whichever unit those belong to.
  __shared__ __align__(16) float shares[T::kWarps][Groups][T::kThreads];
#pragma unroll
  for (int n = 0; n < 2 * Groups; ++n)
    store(&shares[thread / kWarpSize][n / 2][(n % 2 * kWarpSize + lane) * 4], sums[n]);
  __syncthreads();
  const int holder = thread / 4 % kWarpSize;
  const int row = first_row + holder / 4 + thread % 4 / 2 * 8;
  const int index = first_unit + thread / (4 * kWarpSize) * 8 + holder % 4 * 2 + thread % 2;
  if (row >= layer.batch || index >= layer.hidden) return;
  float totals[Groups] = {};
#pragma unroll
  for (int group = 0; group < Groups; ++group) {
#pragma unroll
    for (const auto& share : shares) totals[group] += share[group][thread];
  }
  finish(Unit<Cell>(layer, row, index), totals);
}

template <class Cell>
__global__ void __launch_bounds__(TensorStep::kThreads, 2) tensor_step_forward(Layer layer, int step) {
  const int direction = Unit<Cell>::direction();
  const std::ptrdiff_t stride = layer.state_stride;
  tensor_step<Cell, Cell::kGates>(
      layer,
      {advanced(layer.states, layer.line(step, 0, direction) * stride, layer.format),
       layer.directions * stride},
      {advanced(layer.weights, direction * stride * Cell::kGates * layer.hidden, layer.format), stride},
      layer.state_stride,
      [&](const Unit<Cell>& unit, const auto& recurrent) { unit.forward_once(step, recurrent); });
}

/// Takes the gradient back through the product of step + 1 and the cell of `step`.
template <class Cell>
__global__ void __launch_bounds__(TensorStep::kThreads, 2) tensor_step_backward(Layer layer, int step) {
  const int direction = Unit<Cell>::direction();
  const std::ptrdiff_t width = Cell::kGates * layer.hidden;
  tensor_step<Cell, 1>(
      layer,
      {advanced(layer.d_state_gates, layer.line(step + 1, 0, direction) * width, layer.format),
       layer.directions * width},
      {advanced(layer.transposed_weights, direction * width * layer.hidden, layer.format), width},
      Cell::kGates * layer.hidden,
      [&](const Unit<Cell>& unit, const auto& dh) { unit.backward_once(step, dh[0]); });
}

template <class Cell>
void tensor_steps_forward(const Layer& layer, const Queue& queue) {
  for (int step = 0; step < layer.steps; ++step)
    launch("tensor_step_forward", tensor_step_forward<Cell>, TensorStep::grid(layer), queue, layer, step);
}

template <class Cell>
void tensor_steps_backward(const Layer& layer, const Queue& queue) {
  launch("gates_backward", gates_backward<Cell>, thread_per_unit(layer), queue, layer, layer.steps - 1);
  for (int step = layer.steps - 2; step >= 0; --step)
    launch("tensor_step_backward", tensor_step_backward<Cell>, TensorStep::grid(layer), queue, layer, step);
}

}  // namespace warpmark::kernels
