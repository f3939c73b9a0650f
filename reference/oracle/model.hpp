// The float64 oracle: what every backend is held to. It is written to be read against the equations, and
// shares no arithmetic with the baseline or the kernels.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <vector>

namespace warpmark::oracle {

enum class Cell {
  gru,
  lstm,
  rnn_tanh,
  rnn_relu,
  gru_reset_first,  // as first published, and ONNX's default: n = tanh(W_in x + b_in + W_hn (r h) + b_hn)
};

/// The places at which a narrow format loses digits. Each rule changes values in place; with none, the oracle
/// is exact.
struct Rounding {
  using Rule = std::function<void(std::span<double>)>;

  Rule operands;      // of the recurrent layers' products
  Rule stored;        // gates, states, outputs and gradients
  Rule running_sums;  // a parameter's gradient, each time that a step is added to it
};

/// Recurrent layers, series -> hidden, and a linear head from the top one's final states to series. Its
/// parameters are one vector: weight_ih, weight_hh, bias_ih and bias_hh of each direction of each layer, then
/// the head's weight and bias, each row-major as in PyTorch.
struct Forecaster {
  Cell cell = Cell::gru;
  int series = 0;
  int hidden = 0;
  int window = 0;
  int layers = 1, directions = 1;
  Rounding rounding;
  double loss_scale = 1;  // gradients are this much larger while they are being rounded

  struct Gradient {
    double loss = 0;
    std::vector<double> values;
  };

  /// `table` is [time steps, series]. Returns [targets, series]: each target row from the window before it.
  std::vector<double> predict(std::span<const double> parameters, std::span<const double> table,
                              std::span<const std::int32_t> targets) const;

  /// Of the mean squared error over these targets.
  Gradient gradient(std::span<const double> parameters, std::span<const double> table,
                    std::span<const std::int32_t> targets) const;
};

struct Adam {
  double lr = 0, beta1 = 0, beta2 = 0, eps = 0;
  std::vector<double> mean, mean_square;
  int steps = 0;

  void update(std::span<double> parameters, std::span<const double> gradient);
};

}  // namespace warpmark::oracle
