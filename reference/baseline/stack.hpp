#pragma once

#include <vector>

#include "reference/baseline/recurrence.hpp"

namespace warpmark::baseline {

/// Layers in one or both directions. A thread takes its rows up through all of them and down again.
///
/// Each direction has its own copy of its input, in its own order, so that the reverse one is a Recurrence
/// like any other. Times are those of the input.
class Stack {
 public:
  struct Shape {
    Cell cell;
    Index inputs, hidden, steps, layers, directions;
    std::vector<int> lengths;  // longest first
    bool training;
    bool every_gradient;  // dy enters at every step, and dx is wanted
  };
  explicit Stack(const Shape& shape);

  /// Each direction of each layer.
  std::span<Recurrence> parts() { return parts_; }

  std::size_t parameter_count() const;
  /// Recurrence::load() for each part in turn.
  void load(std::span<const float> parameters);
  void store(Linear::Part part, std::span<float> parameters) const;

  void set_input(Index row, Index time, const float* values);
  /// From each part's initial state.
  void forward(Range rows);
  /// [directions, hidden]
  void get_output(Index row, Index time, float* values) { get_output(shape_.layers - 1, row, time, values); }

  void set_output_gradient(Index row, Index time, const float* values);
  /// From the gradients of each part's final state.
  void backward(Range rows);
  /// Once for each row and time, as it adds up the directions in place.
  const float* input_gradient(Index row, Index time) { return input_gradient(shape_.inputs, row, time); }

 private:
  Index step_at(Index direction, Index row, Index time) const {
    return direction > 0 ? shape_.lengths[row] - 1 - time : time;
  }
  Index sample_at(Index direction, Index row, Index time) const {
    return row * shape_.steps + step_at(direction, row, time);
  }
  Recurrence& part(Index layer, Index direction) { return parts_[layer * shape_.directions + direction]; }

  void get_output(Index layer, Index row, Index time, float* values);
  const float* input_gradient(Index width, Index row, Index time);

  Shape shape_;
  std::vector<Recurrence> parts_;
  std::vector<Matrix> dy_, dx_;  // for each direction, of the layer that is being worked on
};

}  // namespace warpmark::baseline
