#pragma once

#include <Eigen/Core>
#include <span>
#include <vector>

#include "reference/oracle/model.hpp"

namespace warpmark::oracle {

/// A row for each member of the batch.
using Matrix = Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
using Sequence = std::vector<Matrix>;

/// Takes a matrix off the front of `values`.
Matrix take(std::span<const double>& values, Eigen::Index rows, Eigen::Index columns);
void append(std::vector<double>& values, const Matrix& matrix);

Matrix rounded(const Rounding::Rule& rule, Matrix matrix);

/// y = x W' + b
struct Linear {
  Matrix weight, bias;

  Matrix operator()(const Matrix& x) const;
  Linear zero() const;
  /// For a Linear that holds gradients.
  void add_gradient(const Matrix& x, const Matrix& dy);
};

struct State {
  Matrix h, c;  // only an LSTM uses c
};

struct Parameters {
  Linear input, recurrent;
  Matrix projection;  // empty unless an LSTM's output is projected

  /// Takes weight_ih, weight_hh, bias_ih, bias_hh and any weight_hr off the front of `values`.
  static Parameters take_from(std::span<const double>& values, Cell cell, int inputs, int hidden,
                              int projection);
  void append_to(std::vector<double>& values) const;
  Parameters rounded_by(const Rounding::Rule& rule) const;
};

/// One direction of one layer. At a time past its length, a row keeps the state that it has.
struct Layer {
  Parameters parameters;
  Cell cell = Cell::gru;
  bool reverse = false;
  std::vector<int> lengths;  // empty if every row has every step
  Rounding rounding;
  double hard_slope = 0;  // as in LayerShape

  /// One time step, with what its derivative needs.
  struct Step {
    State before, after;
    std::vector<Matrix> gates;
    Matrix unprojected;
  };
  /// In the order of `x`, whichever way it runs.
  std::vector<Step> forward(const Sequence& x, const State& initial) const;

  struct Gradient {
    Parameters parameters;
    Sequence input_gates;  // times input.weight, that of x
    State initial;
  };
  /// `dy` is the gradient of each step's h, and `d_last` that of the state after the last step taken.
  Gradient backward(const Sequence& x, const std::vector<Step>& steps, const Sequence& dy,
                    const State& d_last) const;

  /// `live` in the rows that have a step at `time`, and `otherwise`, or zero, in the rest.
  Matrix live_rows(Matrix live, std::size_t time, const Matrix& otherwise = {}) const;
};

}  // namespace warpmark::oracle
