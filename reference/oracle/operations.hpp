// The oracle for single operations. Matrices are dense and row-major.
#pragma once

#include <span>
#include <vector>

#include "reference/oracle/model.hpp"

namespace warpmark::oracle {

/// a [m, k] times the transpose of b [n, k].
std::vector<double> multiply(std::span<const double> a, std::span<const double> b, int m, int n, int k);

struct LayerShape {
  Cell cell = Cell::gru;
  int inputs = 0, hidden = 0, batch = 0, steps = 0;
  int layers = 1, directions = 1;
  int projection = 0;        // an LSTM's proj_size
  std::vector<int> lengths;  // of each row; empty if all have every step
  double hard_slope = 0;     // if positive, a gate is clip(hard_slope x + 0.5, 0, 1) and not a sigmoid

  /// The width of h.
  int outputs() const { return projection > 0 ? projection : hidden; }
};

/// In PyTorch's layouts. One that is empty is zero; with no dy, dhn or dcn there is no backward pass.
struct LayerInputs {
  /// Of each direction of each layer: weight_ih, weight_hh, bias_ih, bias_hh, and weight_hr if it projects.
  std::span<const double> parameters;
  std::span<const double> x, h0, c0, dy, dhn, dcn;
};

/// Past the length of a row, y and dx are zero.
struct LayerOutputs {
  std::vector<double> y, hn, cn, dx, dh0, dc0, d_parameters;
};

LayerOutputs run_layer(const LayerShape& shape, const LayerInputs& inputs, const Rounding& rounding = {});

}  // namespace warpmark::oracle
