// The fused path for small layers: one kernel runs the whole sequence.
//
// Batch rows are independent, so a block that holds all the recurrent weights needs no grid-wide barrier. It
// holds them in registers, spread over 2 H threads, and takes one row at a time through every step. Only the
// vector being multiplied passes through shared memory, double-buffered, so a step costs one barrier. A
// thread works for several units at once: each value that it reads then feeds 4 to 8 multiply-adds, and
// shared memory keeps up with the FMA pipes.
//
// An LSTM of 128 units would fill the whole register file, so it keeps a quarter of its weights in shared
// memory.
//
// In a narrow format it multiplies the same rounded operands with FMAs. A tensor-core tile is 8 rows at
// least, which would leave a batch of 32 on four SMs, and a step here is bound by latency and not by
// arithmetic.
//
// H is the capacity, a multiple of 32; units past layer.hidden have zero weights and touch no global memory.
#pragma once

#include <algorithm>

#include "kernels/device/launch.cuh"
#include "kernels/device/reduce.cuh"
#include "kernels/rnn/unit.cuh"

namespace warpmark::kernels {

inline constexpr int kLargestPersistent = 128;

/// A thread's share of the recurrent weights, as vectors. Every index must be known at compile time.
template <class Cell, int H>
class ResidentWeights {
 public:
  static constexpr int kVectors = Cell::kGates * H / 8;
  /// Of a thread's 255 registers, 192 can go to weights. Beyond that, every kPeriod-th vector is in shared
  /// memory: spread out, so that the compiler does not fetch them all at once and spill to make room.
  static constexpr int kPeriod = 4;
  static constexpr int kInRegisters = kVectors <= 48 ? kVectors : kVectors - kVectors / kPeriod;
  static constexpr int kSharedBytes = (kVectors - kInRegisters) * 2 * H * sizeof(Float4);

  __device__ __forceinline__ Float4& operator[](int i) {
    if constexpr (kSharedBytes > 0) {  // each thread has a column to itself, so this needs no barrier
      using Overflow = Float4[kVectors - kInRegisters][2 * H];
      if (i % kPeriod == kPeriod - 1)
        return dynamic_shared<Overflow>()[i / kPeriod][thread_in_block<2 * H>()];
      i -= i / kPeriod;
    }
    return registers_[i];
  }

 private:
  Float4 registers_[kInRegisters];
};

/// Four lanes share two units. Each sums a quarter of the terms of all their gates, then lanes 0 and 1 each
/// collect one unit and apply the cell.
template <class Cell, int H, class Dynamic>
__global__ void __launch_bounds__(2 * H, 1) persistent_forward(Layer layer) {
  constexpr int kUnits = 2, kLanes = 4, kVectors = H / 4 / kLanes, kGates = Cell::kGates;
  const int lane = thread_in_block<2 * H>() % kLanes;
  const int first_unit = thread_in_block<2 * H>() / kLanes * kUnits;
  const int index = first_unit + lane % kUnits;
  const bool collects = lane < kUnits;
  const bool active = collects && index < layer.hidden;
  const auto term = [&](int vector) { return (vector * kLanes + lane) * 4; };  // lanes read side by side

  ResidentWeights<Cell, H> resident;
  const auto weights = [&](int gate, int u, int v) -> Float4& {
    return resident[(v * kGates + gate) * kUnits + u];
  };
  float bias[kGates];
#pragma unroll
  for (int gate = 0; gate < kGates; ++gate) {
    const float* rows = own_weights<Cell>(layer) + gate * layer.hidden * layer.state_stride;
    bias[gate] = active ? rows[index * layer.state_stride + layer.hidden] : 0;
#pragma unroll
    for (int u = 0; u < kUnits; ++u) {
#pragma unroll
      for (int v = 0; v < kVectors; ++v) {
        const bool exists = first_unit < layer.hidden && term(v) < layer.hidden;
        weights(gate, u, v) =
            exists ? load(rows + (first_unit + u) * layer.state_stride + term(v)) : Float4{};
      }
    }
  }

  __shared__ __align__(16) float state[2][H];
  for (int row = static_cast<int>(blockIdx.x); row < layer.batch; row += static_cast<int>(gridDim.x)) {
    const Unit<Cell> unit(layer, row, index);
    float input[kGates] = {};
    float carry = 0;
    float h = 0;
    if (active) {
      unit.read_input(0, input);
      carry = unit.value_in(layer.initial_carry);
      h = unit.initial_state();
    }
    __syncthreads();  // the previous row's last reads

#pragma unroll 1
    for (int step = 0; step < unit.length; ++step) {
      if (collects) state[step & 1][index] = rounded(h, layer.format);
      __syncthreads();

      float shares[kGates][kUnits] = {};
#pragma unroll
      for (int v = 0; v < kVectors; ++v) {
        const Float4 values = load(&state[step & 1][term(v)]);
#pragma unroll
        for (int gate = 0; gate < kGates; ++gate) {
#pragma unroll
          for (int u = 0; u < kUnits; ++u)
            shares[gate][u] = dot(weights(gate, u, v), values, shares[gate][u]);
        }
      }
      float recurrent[kGates];
#pragma unroll
      for (int gate = 0; gate < kGates; ++gate) {
        recurrent[gate] = sum_and_scatter<kLanes>(shares[gate], lane) + bias[gate];
      }

      if (active) {
        h = unit.forward(step, input, recurrent, carry);
        if (step + 1 < unit.length) unit.read_input(step + 1, input);  // lands during the product
      }
    }
    if (!active) continue;
    unit.write_last(h, carry);
#pragma unroll 1
    for (int step = unit.length; step < layer.steps; ++step) unit.pad_forward(step);
  }
}

/// The product is transposed, G H terms for each of H units, so eight lanes share four units.
template <class Cell, int H, class Dynamic>
__global__ void __launch_bounds__(2 * H, 1) persistent_backward(Layer layer) {
  constexpr int kUnits = 4, kLanes = 8, kVectors = H / 4 / kLanes, kGates = Cell::kGates;
  const int lane = thread_in_block<2 * H>() % kLanes;
  const int first_unit = thread_in_block<2 * H>() / kLanes * kUnits;
  const int index = first_unit + lane % kUnits;
  const bool collects = lane < kUnits;
  const bool active = collects && index < layer.hidden;
  const auto term = [&](int vector) { return (vector * kLanes + lane) * 4; };

  ResidentWeights<Cell, H> resident;  // each vector holds one term's weights for the four units
  const auto weights = [&](int gate, int v, int i) -> Float4& {
    return resident[(gate * kVectors + v) * 4 + i];
  };
  const float* own = own_weights<Cell>(layer);
#pragma unroll
  for (int gate = 0; gate < kGates; ++gate) {
#pragma unroll
    for (int v = 0; v < kVectors; ++v) {
      const bool exists = first_unit < layer.hidden && term(v) < layer.hidden;
#pragma unroll
      for (int i = 0; i < 4; ++i) {
        const int offset = (gate * layer.hidden + term(v) + i) * layer.state_stride + first_unit;
        weights(gate, v, i) = exists ? load(own + offset) : Float4{};
      }
    }
  }

  __shared__ __align__(16) float d_gates[2][kGates * H];
  for (int row = static_cast<int>(blockIdx.x); row < layer.batch; row += static_cast<int>(gridDim.x)) {
    const Unit<Cell> unit(layer, row, index);
    float saved[Cell::kSaved] = {};
    float d_output = 0;
    float d_carry = 0;
    float dh_later = 0;
    const auto prefetch = [&](int step) {
      unit.read(layer.saved, step, saved);
      d_output = unit.d_output(step);
    };
    if (active) {
      prefetch(unit.length - 1);
      dh_later = unit.value_in(layer.d_last);
      d_carry = unit.value_in(layer.d_last_carry);
    }
    __syncthreads();  // the previous row's last reads

#pragma unroll 1
    for (int step = unit.length - 1;; --step) {
      float d_recurrent[kGates] = {};
      if (active) unit.backward(step, saved, dh_later + d_output, d_carry, d_recurrent);
      if (step == 0) break;
      if (active) prefetch(step - 1);
      if (layer.format != Format::fp32) {
#pragma unroll
        for (float& value : d_recurrent) value = rounded(value, layer.format);
      }
      if (collects) {
#pragma unroll
        for (int gate = 0; gate < kGates; ++gate) d_gates[step & 1][gate * H + index] = d_recurrent[gate];
      }
      __syncthreads();

      Float4 shares{};
#pragma unroll
      for (int gate = 0; gate < kGates; ++gate) {
#pragma unroll
        for (int v = 0; v < kVectors; ++v) {
          const Float4 values = load(&d_gates[step & 1][gate * H + term(v)]);
#pragma unroll
          for (int i = 0; i < 4; ++i) add_scaled(shares, values[i], weights(gate, v, i));
        }
      }
      dh_later = sum_and_scatter<kLanes>(shares.lane, lane);
    }
    if (!active) continue;
    layer.d_carry[unit.at()] = d_carry;
#pragma unroll 1
    for (int step = unit.length; step < layer.steps; ++step) unit.pad_backward(step);
  }
}

/// The widest layer that a GPU with this much shared memory for a block can keep resident.
template <class Cell>
int largest_persistent(const Queue& queue) {
  constexpr int H = kLargestPersistent;
  static_assert(ResidentWeights<Cell, H - 32>::kSharedBytes == 0);
  return ResidentWeights<Cell, H>::kSharedBytes + sizeof(float[2][Cell::kGates * H]) <= queue.shared_bytes
             ? H
             : H - 32;
}

/// Launches the smallest capacity that holds the layer.
template <class Cell, int H = 32>
void persistent(Pass pass, const Layer& layer, const Queue& queue) {
  if constexpr (H < kLargestPersistent) {
    if (layer.hidden > H) return persistent<Cell, H + 32>(pass, layer, queue);
  }
  using Weights = ResidentWeights<Cell, H>;
  using Dynamic = DynamicShared<Weights::kSharedBytes>;

  // No more blocks than fit at once: a block that takes a second row does not load the weights again.
  constexpr int kBlocksPerSm = 65536 / (2 * H * (4 * Weights::kInRegisters + 64));
  Grid grid = in_both_directions(
      layer, std::clamp(kBlocksPerSm * queue.sm_count / layer.directions, 1, layer.batch), 2 * H);
  grid.dynamic_shared_bytes = Weights::kSharedBytes;
  const bool forward = pass == Pass::forward;
  const auto kernel = forward ? persistent_forward<Cell, H, Dynamic> : persistent_backward<Cell, H, Dynamic>;
  if constexpr (Weights::kSharedBytes > 0) allow_dynamic_shared(kernel, Weights::kSharedBytes);
  launch(forward ? "persistent_forward" : "persistent_backward", kernel, grid, queue, layer);
}

}  // namespace warpmark::kernels
