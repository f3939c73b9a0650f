#include "reference/baseline/stack.hpp"

#include <algorithm>

namespace warpmark::baseline {

Stack::Stack(const Shape& shape) : shape_(shape) {
  const Index width = shape.directions * shape.hidden;
  for (Index i = 0; i < shape.layers * shape.directions; ++i) {
    const bool is_first = i < shape.directions;
    parts_.emplace_back(shape.cell, is_first ? shape.inputs : width, shape.hidden, shape.lengths, shape.steps,
                        shape.training && (shape.every_gradient || !is_first));
  }
  const bool passes_gradients = shape.training && (shape.every_gradient || shape.layers > 1);
  const Index samples = passes_gradients ? std::ssize(shape.lengths) * shape.steps : 0;
  for (Index direction = 0; direction < shape.directions; ++direction) {
    dy_.emplace_back(samples, shape.hidden);
    dx_.emplace_back(samples,
                     std::max(shape.every_gradient ? shape.inputs : 0, shape.layers > 1 ? width : 0));
  }
}

std::size_t Stack::parameter_count() const {
  std::size_t count = 0;
  for (const Recurrence& each : parts_) count += each.parameter_count();
  return count;
}

void Stack::load(std::span<const float> parameters) {
  for (Recurrence& each : parts_) {
    each.load(parameters);
    parameters = parameters.subspan(each.parameter_count());
  }
}

void Stack::store(Linear::Part part, std::span<float> parameters) const {
  for (const Recurrence& each : parts_) {
    each.store(part, parameters);
    parameters = parameters.subspan(each.parameter_count());
  }
}

void Stack::set_input(Index row, Index time, const float* values) {
  for (Index direction = 0; direction < shape_.directions; ++direction)
    std::copy_n(values, shape_.inputs, part(0, direction).x.rows()[sample_at(direction, row, time)]);
}

void Stack::get_output(Index layer, Index row, Index time, float* values) {
  for (Index direction = 0; direction < shape_.directions; ++direction) {
    std::copy_n(part(layer, direction).output(row, step_at(direction, row, time)), shape_.hidden,
                values + direction * shape_.hidden);
  }
}

void Stack::set_output_gradient(Index row, Index time, const float* values) {
  for (Index direction = 0; direction < shape_.directions; ++direction) {
    std::copy_n(values + direction * shape_.hidden, shape_.hidden,
                dy_[direction].rows()[sample_at(direction, row, time)]);
  }
}

const float* Stack::input_gradient(Index width, Index row, Index time) {
  float* sum = dx_[0].rows()[sample_at(0, row, time)];
  if (shape_.directions > 1) {
    Eigen::Map<Eigen::ArrayXf>(sum, width) +=
        Eigen::Map<const Eigen::ArrayXf>(dx_[1].rows()[sample_at(1, row, time)], width);
  }
  return sum;
}

void Stack::forward(Range rows) {
  for (Index layer = 0; layer < shape_.layers; ++layer) {
    for (Index direction = 0; direction < shape_.directions; ++direction) {
      Recurrence& own = part(layer, direction);
      for (Index row = rows.first; row < rows.end() && layer > 0; ++row) {
        for (Index time = 0; time < shape_.lengths[row]; ++time)
          get_output(layer - 1, row, time, own.x.rows()[sample_at(direction, row, time)]);
      }
      own.forward(rows);
    }
  }
}

void Stack::backward(Range rows) {
  for (Index layer = shape_.layers - 1; layer >= 0; --layer) {
    for (Index direction = 0; direction < shape_.directions; ++direction) {
      const Rows dy = dy_[direction].rows();
      part(layer, direction)
          .backward(rows, shape_.every_gradient || layer + 1 < shape_.layers ? &dy : nullptr);
      if (shape_.every_gradient || layer > 0)
        part(layer, direction).input_gradient(rows, dx_[direction].rows());
    }
    for (Index row = rows.first; row < rows.end() && layer > 0; ++row) {
      for (Index time = 0; time < shape_.lengths[row]; ++time)
        set_output_gradient(row, time, input_gradient(shape_.directions * shape_.hidden, row, time));
    }
  }
}

}  // namespace warpmark::baseline
