// One hidden unit's traffic with global memory, shared by every path through the recurrence.
//
// A cell is a type with kGates, kSaved, kSplitsGradients and two pointwise functions:
//   forward(input gates, state gates, carry&, saved&) -> h
//   backward(saved, dh, d_carry&, d_input_gates&, d_state_gates&)
#pragma once

#include "kernels/device/launch.cuh"
#include "kernels/device/narrow.cuh"
#include "kernels/rnn/layer.hpp"

namespace warpmark::kernels {

__device__ __forceinline__ float sigmoid(float x) { return reciprocal(1 + expf(-x)); }

/// The direction is blockIdx.y.
template <class Cell>
class Unit {
 public:
  using Gates = float[Cell::kGates];
  using Saved = float[Cell::kSaved];

  __device__ __forceinline__ Unit(const Layer& layer, int row, int index)
      : length(layer.lengths != nullptr ? layer.lengths[row] : layer.steps),
        layer_(layer),
        row_(row),
        sequence_(row * layer.directions + direction()),
        index_(index) {}

  __device__ __forceinline__ static int direction() { return static_cast<int>(blockIdx.y); }

  /// This unit's N values for one step of a [T, B, D, N, H] array.
  template <int N>
  __device__ __forceinline__ void read(const float* array, int step, float (&values)[N]) const {
    const float* first = array + at<N>(step);
#pragma unroll
    for (int i = 0; i < N; ++i) values[i] = first[i * layer_.hidden];
  }

  __device__ __forceinline__ void read_input(int step, Gates& input) const {
    read(layer_.input_gates, time(step), input);
  }

  template <int N = 1>
  __device__ __forceinline__ std::ptrdiff_t at(int step = 0) const {
    return place(step, N * layer_.hidden);
  }

  __device__ __forceinline__ float initial_state() const {
    return load_as(layer_.format, layer_.states, state_at(0));
  }
  __device__ __forceinline__ float value_in(const View<const float>& view, int time = 0) const {
    return has(view) ? view.data[place_in(view, time)] : 0;
  }
  __device__ __forceinline__ float d_output(int step) const { return value_in(layer_.d_outputs, time(step)); }

  __device__ __forceinline__ float forward(int step, const Gates& input, const Gates& recurrent,
                                           float& carry) const {
    Saved saved;
    const float h = Cell::forward(input, recurrent, carry, saved);
    write_state(step, time(step), h);
    if (layer_.saved != nullptr)
      store_as(Format::fp32, layer_.saved, at<Cell::kSaved>(step), layer_.hidden, saved);
    return h;
  }

  __device__ __forceinline__ void write_last(float h, float carry) const {
    if (has(layer_.last)) layer_.last.data[place_in(layer_.last)] = h;
    if (has(layer_.last_carry)) layer_.last_carry.data[place_in(layer_.last_carry)] = carry;
  }

  __device__ __forceinline__ void backward(int step, const Saved& saved, float dh, float& d_carry,
                                           Gates& d_recurrent) const {
    Gates d_input;
    Cell::backward(saved, dh, d_carry, d_input, d_recurrent);
    write_gradients(step, time(step), d_input, d_recurrent);
  }

  // For a step past the length of the row.
  __device__ __forceinline__ void pad_forward(int step) const { write_state(step, step, 0); }
  __device__ __forceinline__ void pad_backward(int step) const { write_gradients(step, step, {}, {}); }

  // For kernels that keep the carry in global memory. They can read a step's inputs well before its product
  // is done.

  struct ForwardInputs {
    Gates gates;
    float carry;
  };
  struct BackwardInputs {
    Saved saved;
    float dh, d_carry;
  };
  template <Pass P>
  using Inputs = std::conditional_t<P == Pass::forward, ForwardInputs, BackwardInputs>;

  __device__ __forceinline__ void read_inputs(int step, ForwardInputs& in) const {
    if (step >= length) return;
    read_input(step, in.gates);
    in.carry = step == 0 ? value_in(layer_.initial_carry) : layer_.carry[at()];
  }

  __device__ __forceinline__ void read_inputs(int step, BackwardInputs& in) const {
    if (step >= length) return;
    read(layer_.saved, step, in.saved);
    in.dh = d_output(step);
    if (step == length - 1) in.dh += value_in(layer_.d_last);
    in.d_carry = step == length - 1 ? value_in(layer_.d_last_carry) : layer_.d_carry[at()];
  }

  __device__ __forceinline__ void apply(int step, ForwardInputs& in, const Gates& recurrent) const {
    if (step >= length) return pad_forward(step);
    const float h = forward(step, in.gates, recurrent, in.carry);
    layer_.carry[at()] = in.carry;
    if (step == length - 1) write_last(h, in.carry);
  }

  /// `dh_later` is what comes back through the next step's product, if there is one.
  __device__ __forceinline__ void apply(int step, BackwardInputs& in, const float (&dh_later)[1]) const {
    if (step >= length) return pad_backward(step);
    Gates d_recurrent;
    backward(step, in.saved, step == length - 1 ? in.dh : in.dh + dh_later[0], in.d_carry, d_recurrent);
    layer_.d_carry[at()] = in.d_carry;
  }

  __device__ __forceinline__ void forward_once(int step, const Gates& recurrent) const {
    ForwardInputs in;
    read_inputs(step, in);
    apply(step, in, recurrent);
  }

  __device__ __forceinline__ void backward_once(int step, float dh_later) const {
    BackwardInputs in;
    read_inputs(step, in);
    apply(step, in, {dh_later});
  }

  const int length;

 private:
  __device__ __forceinline__ int time(int step) const { return direction() > 0 ? length - 1 - step : step; }
  /// Only the last product needs 64 bits.
  __device__ __forceinline__ std::ptrdiff_t place(int step, int stride) const {
    return std::ptrdiff_t{step * (layer_.batch * layer_.directions) + sequence_} * stride + index_;
  }
  __device__ __forceinline__ std::ptrdiff_t state_at(int step) const {
    return place(step, layer_.state_stride);
  }

  __device__ __forceinline__ void write_state(int step, int when, float h) const {
    store_as(layer_.format, layer_.states, state_at(step + 1), h);
    if (has(layer_.outputs))
      store_as(layer_.output_format, layer_.outputs.data, place_in(layer_.outputs, when), h);
  }

  __device__ __forceinline__ void write_gradients(int step, int when, const Gates& d_input,
                                                  const Gates& d_recurrent) const {
    store_as(layer_.format, layer_.d_input_gates, at<Cell::kGates>(when), layer_.hidden, d_input);
    if (Cell::kSplitsGradients || layer_.d_state_gates != layer_.d_input_gates)
      store_as(layer_.format, layer_.d_state_gates, at<Cell::kGates>(step), layer_.hidden, d_recurrent);
  }

  template <class T>
  __device__ __forceinline__ bool has(const View<T>& view) const {
    return view.data != nullptr && index_ < layer_.units;
  }
  template <class T>
  __device__ __forceinline__ std::ptrdiff_t place_in(const View<T>& view, int time = 0) const {
    return std::ptrdiff_t{time * layer_.batch + row_} * view.row_stride +
           direction() * view.direction_stride + index_;
  }

  const Layer& layer_;
  int row_, sequence_, index_;
};

/// A grid for each direction.
inline Grid in_both_directions(const Layer& layer, std::size_t blocks, int threads) {
  Grid grid = linear_grid(blocks, threads);
  grid.blocks.y = layer.directions;
  return grid;
}

/// The recurrent weights of this block's direction, where they are floats.
template <class Cell>
__device__ __forceinline__ const float* own_weights(const Layer& layer) {
  return static_cast<const float*>(layer.weights) +
         std::ptrdiff_t{Unit<Cell>::direction()} * Cell::kGates * layer.hidden * layer.state_stride;
}

}  // namespace warpmark::kernels
