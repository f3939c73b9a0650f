#pragma once

#include "reference/oracle/layer.hpp"
#include "reference/oracle/operations.hpp"

namespace warpmark::oracle {

/// Layers, each of which reads the outputs of all directions of the one below. Lists of states have an entry
/// for each direction of each layer.
class Stack {
 public:
  /// Takes its parameters off the front.
  Stack(std::span<const double>& parameters, const LayerShape& shape, const Rounding& rounding);

  struct Trace {
    std::vector<Sequence> sequences;  // the input of each layer, and last the output
    std::vector<std::vector<Layer::Step>> steps;
    std::vector<State> last;
  };
  Trace forward(Sequence x, const std::vector<State>& initial) const;

  struct Gradient {
    std::vector<double> parameters;
    Sequence x;  // if it was wanted
    std::vector<State> initial;
  };
  Gradient backward(const Trace& trace, Sequence dy, const std::vector<State>& d_last, bool wants_dx) const;

 private:
  std::vector<Layer> parts_;
  std::size_t directions_;
  Eigen::Index outputs_;
  Rounding rounding_;
};

}  // namespace warpmark::oracle
