#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace warpmark {

enum class Cell { gru, lstm, rnn_tanh, rnn_relu };
inline constexpr std::array kCells{Cell::gru, Cell::lstm, Cell::rnn_tanh, Cell::rnn_relu};
std::string_view name_of(Cell cell);
int gate_count(Cell cell);

enum class Mode {
  sync,   // one kernel an operation; the host waits after each
  eager,  // one kernel an operation, queued
  graph,  // the same kernels, the step replayed as a CUDA graph
  fused,  // fused and persistent kernels, the step replayed as a CUDA graph
};
inline constexpr std::array kModes{Mode::sync, Mode::eager, Mode::graph, Mode::fused};
std::string_view name_of(Mode mode);

/// What the operands of a matrix product are rounded to. Sums are always FP32.
enum class Precision { fp32, tf32, fp16, bf16, fp8 };
/// Those that every operation has.
inline constexpr std::array kPrecisions{Precision::fp32, Precision::tf32, Precision::fp16, Precision::bf16};
/// FP8 is E4M3. It has too little range for a layer without scale factors, so only a GEMM has it.
inline constexpr std::array kGemmPrecisions{Precision::fp32, Precision::tf32, Precision::fp16,
                                            Precision::bf16, Precision::fp8};
inline constexpr const char* kFp8IsForGemm = "fp8 is for GEMM only";
std::string_view name_of(Precision precision);

/// The one of `choices` whose name_of() is `name`.
template <class T, std::size_t N>
std::optional<T> named(const std::array<T, N>& choices, std::string_view name) {
  for (const T choice : choices) {
    if (name_of(choice) == name) return choice;
  }
  return std::nullopt;
}

/// One of the model's tensors, and where it lies in the flat parameter vector.
struct TensorInfo {
  std::string_view name;           // as in PyTorch's state_dict
  std::vector<std::size_t> shape;  // row-major
  std::size_t offset = 0;
  std::size_t size = 0;

  template <class T>
  std::span<T> in(std::span<T> parameters) const {
    return parameters.subspan(offset, size);
  }
};

inline constexpr int kMostLayers = 1000;

/// What PyTorch adds to a parameter's name: "_l0", "_l1_reverse".
std::string layer_suffix(int layer, int direction);

/// Recurrent layers, series -> hidden, then a linear head from the top layer's final states, forward then
/// reverse, back to series.
struct Model {
  Cell cell = Cell::gru;
  int series = 0;
  int hidden = 0;
  int layers = 1;
  bool bidirectional = false;

  int directions() const { return bidirectional ? 2 : 1; }

  /// weight_ih, weight_hh, bias_ih and bias_hh of each direction of each layer, then head.weight and
  /// head.bias. Weights and gradients travel as one flat vector in this order.
  std::vector<TensorInfo> all_tensors() const;

  /// The first four of those and the last two, which is all of them for one layer in one direction.
  std::array<TensorInfo, 6> tensors() const;
  std::size_t parameter_count() const;
};

struct AdamSettings {
  double lr = 1e-3;
  double beta1 = 0.9;
  double beta2 = 0.999;
  double eps = 1e-8;
};

/// All that a backend needs to train. A sample is named by its target's row in `table`; its input is the
/// `window` rows before that.
struct TrainingProblem {
  Model model;
  int batch = 0;
  int window = 0;
  AdamSettings adam;
  Precision precision = Precision::fp32;
  std::string variant;       // a trainer's "variant" fact from an earlier run, to skip its search; or empty
  std::vector<float> table;  // [time steps, series], scaled
  std::vector<std::int32_t> schedule;  // [training steps, batch] targets
  bool names_precision = false;        // it was asked for, and is not just the backend's own

  /// Whether it is only for a backend that says BackendTraits::takes_stacks.
  bool is_stack() const { return model.layers > 1 || model.bidirectional || names_precision; }

  /// What the loss is multiplied by on the way back, so that gradients do not vanish in FP16: the power of
  /// two that undoes the mean, up to 2^14. In other formats, 1.
  float loss_scale() const;

  std::size_t steps() const { return schedule.size() / static_cast<std::size_t>(batch); }

  /// The targets of a step. Past the end, the schedule starts again.
  std::span<const std::int32_t> targets(std::size_t step) const;

  /// Twice the multiply-adds in one step's matrix products.
  double flop_per_step() const;

  /// The least that a step moves: it reads its batch, and updates the weights and Adam's two moments.
  double bytes_per_step() const;
};

}  // namespace warpmark
