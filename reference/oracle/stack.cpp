#include "reference/oracle/stack.hpp"

namespace warpmark::oracle {

Stack::Stack(std::span<const double>& parameters, const LayerShape& shape, const Rounding& rounding)
    : directions_(static_cast<std::size_t>(shape.directions)),
      outputs_(shape.outputs()),
      rounding_(rounding) {
  for (int layer = 0; layer < shape.layers; ++layer) {
    const int inputs = layer == 0 ? shape.inputs : shape.directions * shape.outputs();
    for (int direction = 0; direction < shape.directions; ++direction) {
      parts_.push_back({Parameters::take_from(parameters, shape.cell, inputs, shape.hidden, shape.projection)
                            .rounded_by(rounding.operands),
                        shape.cell, direction > 0, shape.lengths, rounding, shape.hard_slope});
    }
  }
}

Stack::Trace Stack::forward(Sequence x, const std::vector<State>& initial) const {
  Trace trace;
  trace.sequences.push_back(std::move(x));
  for (std::size_t first = 0; first < parts_.size(); first += directions_) {
    const Sequence& input = trace.sequences.back();
    Sequence output(input.size(), Matrix(input[0].rows(), outputs_ * static_cast<Eigen::Index>(directions_)));
    for (std::size_t i = first; i < first + directions_; ++i) {
      const Layer& part = parts_[i];
      const std::vector<Layer::Step>& steps = trace.steps.emplace_back(part.forward(input, initial[i]));
      for (std::size_t t = 0; t < steps.size(); ++t)
        output[t].middleCols(part.reverse ? outputs_ : 0, outputs_) = part.live_rows(steps[t].after.h, t);
      trace.last.push_back(part.reverse ? steps.front().after : steps.back().after);
    }
    trace.sequences.push_back(std::move(output));
  }
  return trace;
}

Stack::Gradient Stack::backward(const Trace& trace, Sequence dy, const std::vector<State>& d_last,
                                bool wants_dx) const {
  Gradient gradient{.initial = std::vector<State>(parts_.size())};
  std::vector<Parameters> d_parameters(parts_.size());
  for (std::size_t layer = parts_.size() / directions_; layer-- > 0;) {
    const Sequence& x = trace.sequences[layer];
    Sequence dx(layer > 0 || wants_dx ? x.size() : 0, Matrix::Zero(x[0].rows(), x[0].cols()));
    for (std::size_t i = layer * directions_; i < (layer + 1) * directions_; ++i) {
      const Layer& part = parts_[i];
      Sequence own_dy;
      for (const Matrix& step : dy)
        own_dy.emplace_back(step.middleCols(part.reverse ? outputs_ : 0, outputs_));
      Layer::Gradient d = part.backward(x, trace.steps[i], own_dy, d_last[i]);
      for (std::size_t t = 0; t < dx.size(); ++t)
        dx[t] = rounded(rounding_.stored, dx[t] + d.input_gates[t] * part.parameters.input.weight);
      d_parameters[i] = d.parameters.rounded_by(rounding_.stored);
      gradient.initial[i] = std::move(d.initial);
    }
    dy = std::move(dx);
  }
  gradient.x = std::move(dy);
  for (const Parameters& part : d_parameters) part.append_to(gradient.parameters);
  return gradient;
}

}  // namespace warpmark::oracle
