#pragma once

#include <cstddef>
#include <optional>
#include <string>

#include "kernels/device/format.hpp"
#include "kernels/gemm/problem.hpp"

namespace warpmark::kernels {

/// The row length of a matrix that feeds a linear layer, and of that layer's weights; `width` is whole
/// 16-byte vectors. The matrix has the extra columns 1 0 0 0..., and the weights hold their bias in the first
/// of them. One product then applies weights and bias, and one gives the gradients of both. Rows are whole
/// 32-byte sectors, or loading 128 bytes of every other one would take five sectors in place of four.
constexpr int stride_with_bias(int width, Format format) {
  const int sector = 32 / bytes_of(format);
  return width / sector * sector + sector;
}

/// A caller's array with a value for each unit of each direction of each row, and perhaps of each time. It
/// need have no room for padding.
template <class T>
struct View {
  T* data = nullptr;  // null is all zeros, or not wanted
  int row_stride = 0;
  std::ptrdiff_t direction_stride = 0;
};

/// The recurrence of one layer over T steps of B rows in D directions, with H units of G gates. The caller
/// owns every buffer, does the products that span all time steps (input gates, weight gradients), and pads H
/// to whole 16-byte vectors.
///
/// A reverse direction starts at the last time that its row has. Arrays marked "by step" are in the order in
/// which each row and direction is worked through, and the rest in that of time. Past the length of a row,
/// all that is written is zero.
///
/// The carry is what a unit hands to its own next step besides the matrix product: c in an LSTM, h in a GRU.
/// It is never rounded.
struct Layer {
  int steps, batch, directions, hidden;
  int units;           // H before padding
  const int* lengths;  // [B], or null if all are T
  Format format;       // of the operands of products, which are the arrays of void

  const void* weights;             // [D, G H, state_stride]. Path::persistent takes floats, already rounded
  const void* transposed_weights;  // [D, H, G H], for a backward pass that needs_transposed_weights()
  int state_stride;

  const float* input_gates;  // [T, B, D, G H]: W_ih x + b_ih
  void* states;         // [T + 1, B, D, state_stride] by step; the caller fills step 0 and the bias columns
  float* saved;         // [T, B, D, saved_per_unit, H] by step, for the backward pass; null in inference
  float* carry;         // [B, D, H], between launches
  float* scratch;       // [B, D, G H], for Path::op_by_op
  unsigned* counters;   // [most_cooperating_blocks(), kCounterStride], zero between launches
  float* partial_sums;  // [most_cooperating_blocks(), kPartialSums], for Path::steps
  View<const float> initial_carry;
  View<float> last, last_carry;  // out
  View<void> outputs;            // out, over time
  Format output_format;

  View<const float> d_outputs;  // over time
  View<const float> d_last, d_last_carry;
  float* d_carry;       // [B, D, H]: out, the gradient of the initial carry
  void* d_input_gates;  // [T, B, D, G H]: out
  /// [T, B, D, G H] by step: out, the gradient of W_hh h + b_hh. With one direction and a cell that does not
  /// split its gradients, it may be the same buffer as d_input_gates.
  void* d_state_gates;

  /// A row's place in an array that is [T, B, D, ...].
  constexpr std::ptrdiff_t line(int step, int row = 0, int direction = 0) const {
    return (std::ptrdiff_t{step} * batch + row) * directions + direction;
  }

  /// The product that takes the gradient of one step's state gates back to the h before it, [B, D, H].
  constexpr Gemm<void> state_gradient(int step, int gates, const void* w, float* out) const {
    const int width = gates * hidden;
    return {batch,
            hidden,
            width,
            advanced(d_state_gates, line(step) * width, format),
            directions * width,
            false,
            w,
            state_stride,
            false,
            out,
            directions * hidden};
  }

  /// For both directions of a product in which `a` and `c` have these widths, and `b` is the weights.
  constexpr Batch both_directions(int a, int gates, int c) const {
    return {directions, a, std::ptrdiff_t{gates} * hidden * state_stride, c};
  }
};

/// Blocks of one launch that hand results to each other, and how many sums one of them may hand on.
constexpr int most_cooperating_blocks(const Queue& queue) { return 2 * queue.sm_count; }
inline constexpr int kPartialSums = 1024;
inline constexpr int kCounterStride = 32;  // so that teams do not poll one cache line

enum class Pass { forward, backward };

/// Both directions share every launch.
enum class Path {
  op_by_op,        // a GEMM and a gates kernel for each time step
  persistent,      // one kernel, if the weights fit an SM's registers
  resident,        // one kernel, if they fit the registers of all SMs
  resident_dense,  // the same, with a copy of the weights on as few SMs as hold it
  steps,           // one kernel for each time step, in FP32
  tensor_steps,    // the same on the tensor cores
};

constexpr bool is_resident(Path path) { return path == Path::resident || path == Path::resident_dense; }
constexpr bool needs_transposed_weights(Path path) { return is_resident(path) || path == Path::tensor_steps; }

/// What a caller needs to know of a cell.
struct CellKernels {
  int gates;
  int saved_per_unit;
  bool splits_gradients;
  int (*largest_persistent_hidden)(const Queue&);
  /// Why a resident path cannot run here, or nothing. Only the layer's sizes count. Do not call it under
  /// capture.
  std::optional<std::string> (*refuses_residency)(Layer, Pass, Path, const Queue&);
  void (*forward)(const Layer&, Path, const Queue&);
  void (*backward)(const Layer&, Path, const Queue&);
};

CellKernels gru_kernels();
CellKernels lstm_kernels();
CellKernels rnn_tanh_kernels();
CellKernels rnn_relu_kernels();

}  // namespace warpmark::kernels
