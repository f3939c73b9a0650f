#pragma once

#include <span>

#include "reference/baseline/model.hpp"
#include "reference/baseline/product.hpp"

namespace warpmark::baseline {

/// Adam's constants for one step.
struct AdamStep {
  AdamStep(const AdamSettings& settings, long step);
  float one_minus_beta1, one_minus_beta2, step_size, unbias, eps;
};

/// y = W x + b, with its gradient and optimiser state. All four are kept in the panels that the forward
/// product reads, a panel for each kPanel outputs, with the bias as the last term.
///
/// Outputs come in `groups` (the gates), each padded to whole vectors; inputs are padded as the caller says.
/// Padding has zero weights and gets zero gradients, so it stays zero.
class Linear {
 public:
  struct Shape {
    Index inputs, padded_inputs;
    Index groups, group_size;
    bool needs_input_gradient;
  };
  explicit Linear(const Shape& shape);

  Index outputs() const { return shape_.groups * round_up(shape_.group_size, kLanes); }
  Range panels() const { return {0, round_up(outputs(), kPanel) / kPanel}; }
  std::size_t weight_count() const { return bias_count() * static_cast<std::size_t>(shape_.inputs); }
  std::size_t bias_count() const { return static_cast<std::size_t>(shape_.groups * shape_.group_size); }

  /// From PyTorch's layout. Also resets the optimiser.
  void load(std::span<const float> weight, std::span<const float> bias);

  enum class Part { values, gradients };
  void store(Part part, std::span<float> weight, std::span<float> bias) const;

  /// `x` comes from Matrix::with_ones.
  void forward(Rows x, Rows y) const;
  void backward(Rows dy, Rows dx) const;

  // Threads may call these at once, on different panels.
  void compute_gradient(Rows x, Rows dy, std::span<const Range> samples, Range panels);
  void update(const AdamStep& adam, Range panels);

 private:
  Index terms() const { return shape_.padded_inputs + 1; }
  Index panel_size() const { return terms() * kPanel; }
  /// Calls visit(place in the panels, place in PyTorch's weight) and the like for the bias.
  template <class Weight, class Bias>
  void for_each_parameter(Weight weight, Bias bias) const;
  void transpose(Index panel);

  Shape shape_;
  Eigen::ArrayXf values_, gradients_, mean_, mean_square_;
  Eigen::ArrayXf transposed_;  // W in panels of kPanel inputs, for backward()
};

}  // namespace warpmark::baseline
