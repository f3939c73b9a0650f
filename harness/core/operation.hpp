// Single operations that `verify` checks and `bench` times. Matrices are row-major.
#pragma once

#include <cstddef>
#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "harness/core/workload.hpp"

namespace warpmark {

/// C = alpha op(A) op(B) + beta C, where op(A) is m x k and op(B) is k x n. With beta = 0, C holds NaN and
/// must not be read. In FP16, BF16 and FP8, the values of A and B are exact in that format; C is always
/// float.
struct GemmProblem {
  enum Tensor { a, b, c };

  int m = 1, n = 1, k = 1;
  bool transpose_a = false, transpose_b = false;
  int lda = 0, ldb = 0, ldc = 0;
  float alpha = 1, beta = 0;
  Precision precision = Precision::fp32;

  /// With leading dimensions `pad` longer than the rows.
  GemmProblem padded_by(int pad) const;
};

/// One recurrent layer, with PyTorch's equations and layouts; with one step, a single cell. T, B, S, H and G
/// are steps, batch, inputs, hidden and the number of gates. A tensor that does not apply is empty.
struct LayerProblem {
  enum Tensor {
    x,  // [T, B, S]
    weight_ih,
    weight_hh,
    bias_ih,
    bias_hh,  // [G H, S], [G H, H], [G H], [G H]
    h0,
    c0,  // [B, H], with initial_state; c only in an LSTM
    dy,  // [T, B, H], in training
    y,
    cn,  // out: [T, B, H], [B, H]
    dx,
    dh0,
    dc0,  // out, in training
    d_weight_ih,
    d_weight_hh,
    d_bias_ih,
    d_bias_hh,  // out, in training
  };

  Cell cell = Cell::gru;
  int inputs = 1, hidden = 1, batch = 1, steps = 1;
  bool training = false;
  bool initial_state = false;
  float input_scale = 1;  // x is drawn from ±input_scale; a large one saturates the gates
  Precision precision = Precision::fp32;
};

/// L layers in D directions, as in torch.nn.GRU, LSTM and RNN. The tensors are LayerProblem's, with these
/// shapes, and three more:
///
///   y, dy              [T, B, D H], forward then reverse
///   states             [L D, B, H]
///   weights, biases    those of each direction of each layer, one after another; see part()
///
/// Past the length of its row, y is zero, x and dy count for nothing, and dx may hold anything. All tensors
/// are float, in every precision.
struct StackProblem : LayerProblem {
  enum FinalState {
    hn = d_bias_hh + 1,  // out
    dhn,
    dcn,  // in training
  };

  int layers = 1;
  bool bidirectional = false;
  bool ragged = false;
  bool bias = true;

  int directions() const { return bidirectional ? 2 : 1; }
  int inputs_of(int layer) const { return layer == 0 ? inputs : directions() * hidden; }

  /// The steps of each row. Ragged ones are spread evenly from T down to 1, and shuffled.
  std::vector<int> lengths() const;

  struct Part {
    std::size_t offset = 0, rows = 0, columns = 0;

    std::size_t size() const { return rows * columns; }
    /// Empty if the tensor is.
    template <class T>
    std::span<T> in(std::span<T> tensor) const {
      return tensor.empty() ? tensor : tensor.subspan(offset, size());
    }
  };
  /// Where one direction of one layer lies in a weight, a bias, a state, or the gradient of one.
  Part part(int tensor, int layer, int direction) const;
};

/// sum = a + b. At a tiny size, its time is the latency of a launch.
struct AddProblem {
  enum Tensor { a, b, sum };
  std::size_t count = 1;
};

/// to = from, as fast as the hardware can.
struct CopyProblem {
  enum Tensor { from, to };
  enum class Route { within_device, to_device, to_host };
  Route route = Route::within_device;
  std::size_t count = 1;
};

/// out = in + rounds, with one multiply-add (or one dot product of the tensor cores) a value in each round.
struct PeakProblem {
  enum Tensor { in, out };
  Precision precision = Precision::fp32;
  std::size_t count = 8192;  // a multiple of 8192
  int rounds = 16;           // a multiple of 16
};

struct TensorSpec {
  enum class Role { input, output, both };

  std::string name;
  Role role = Role::input;
  std::size_t rows = 0, columns = 0, stride = 0;  // what lies between rows belongs to someone else
  Precision storage = Precision::fp32;            // on a device; the host holds floats
  float low = -1, high = 1;                       // the range of a custom operation's input

  std::size_t size() const { return rows == 0 ? 0 : (rows - 1) * stride + columns; }

  TensorSpec stored_as(Precision precision) const;
  TensorSpec drawn_from(float least, float most) const;
};

/// The named sizes of a custom operation, in order.
struct Sizes {
  std::vector<std::pair<std::string, int>> all;

  /// Throws InputError if there is none of that name.
  int operator[](std::string_view name) const;
};

/// An operation that a plug-in defines.
struct CustomProblem {
  std::string name;
  Sizes sizes;

  std::vector<TensorSpec> tensors;
  double flop = 0, bytes = 0;
  std::size_t longest_sum = 1;
  Precision precision = Precision::fp32;
  /// Fills the outputs among `values`, which are in the order of `tensors`.
  std::function<void(std::span<std::vector<double>> values)> reference;
};

using Problem = std::variant<GemmProblem, LayerProblem, AddProblem, CopyProblem, PeakProblem, CustomProblem,
                             StackProblem>;

/// A layer as a stack of one, whose list of tensors ends before `hn`. Nothing for any other problem.
std::optional<StackProblem> as_stack(const Problem& problem);

/// The layers of a model in training.
StackProblem stack_of(const TrainingProblem& problem);

/// In the order of the problem's Tensor enum.
std::vector<TensorSpec> tensors_of(const Problem& problem);

/// Twice the multiply-adds of its matrix products; 0 for a copy or an addition.
double flop_of(const Problem& problem);

/// The least that must pass between a device and its memory: each tensor once, or twice if it is updated.
double bytes_of(const Problem& problem);

/// A tensor on the host, between two guard bands. A backend that copies it to a device copies the bands too,
/// in both directions, so that a stray store shows.
struct HostTensor {
  static constexpr std::size_t kGuard = 256;  // floats, which keeps the alignment of the whole

  std::span<float> whole;  // empty if the tensor is

  std::span<float> values() const {
    return whole.empty() ? whole : whole.subspan(kGuard, whole.size() - 2 * kGuard);
  }
};

/// Empty for one past the end of the list.
inline std::span<float> values_of(std::span<const HostTensor> tensors, std::size_t tensor) {
  return tensor < tensors.size() ? tensors[tensor].values() : std::span<float>();
}

/// The weights and biases as one vector in PyTorch's order, which is Model::all_tensors()'s. Biases that the
/// problem lacks are zeros there.
std::vector<float> join_parameters(const StackProblem& problem, std::span<const HostTensor> tensors);

/// The inverse, into the four tensors from `first` on: weight_ih or d_weight_ih.
void split_parameters(const StackProblem& problem, std::span<const float> all,
                      std::span<const HostTensor> tensors, LayerProblem::Tensor first);

/// For std::visit.
template <class... Cases>
struct Overloads : Cases... {
  using Cases::operator()...;
};
template <class... Cases>
Overloads(Cases...) -> Overloads<Cases...>;

}  // namespace warpmark
