#include "reference/oracle/operations.hpp"

#include "reference/oracle/stack.hpp"

namespace warpmark::oracle {
namespace {

Sequence sequence(std::span<const double> values, const LayerShape& shape, int width) {
  Sequence steps(static_cast<std::size_t>(shape.steps), Matrix::Zero(shape.batch, width));
  if (values.empty()) return steps;
  for (Matrix& step : steps) step = take(values, shape.batch, width);
  return steps;
}

std::vector<State> states(std::span<const double> h, std::span<const double> c, const LayerShape& shape) {
  const bool has_h = !h.empty(), has_c = !c.empty();
  std::vector<State> all(shape.layers * shape.directions);
  for (State& state : all) {
    state = {has_h ? take(h, shape.batch, shape.outputs()) : Matrix::Zero(shape.batch, shape.outputs()),
             has_c ? take(c, shape.batch, shape.hidden) : Matrix::Zero(shape.batch, shape.hidden)};
  }
  return all;
}

void append_states(std::vector<double>& h, std::vector<double>& c, const std::vector<State>& states) {
  for (const State& state : states) {
    append(h, state.h);
    append(c, state.c);
  }
}

std::vector<double> flat(const Matrix& matrix) { return {matrix.data(), matrix.data() + matrix.size()}; }

}  // namespace

std::vector<double> multiply(std::span<const double> a, std::span<const double> b, int m, int n, int k) {
  return flat(take(a, m, k) * take(b, n, k).transpose());
}

LayerOutputs run_layer(const LayerShape& shape, const LayerInputs& inputs, const Rounding& rounding) {
  std::span parameters = inputs.parameters;
  const Stack stack(parameters, shape, rounding);
  const Stack::Trace trace =
      stack.forward(sequence(inputs.x, shape, shape.inputs), states(inputs.h0, inputs.c0, shape));

  LayerOutputs out;
  for (const Matrix& step : trace.sequences.back()) append(out.y, step);
  append_states(out.hn, out.cn, trace.last);
  if (inputs.dy.empty() && inputs.dhn.empty() && inputs.dcn.empty()) return out;

  Stack::Gradient gradient =
      stack.backward(trace, sequence(inputs.dy, shape, shape.directions * shape.outputs()),
                     states(inputs.dhn, inputs.dcn, shape), true);
  for (const Matrix& step : gradient.x) append(out.dx, step);
  append_states(out.dh0, out.dc0, gradient.initial);
  out.d_parameters = std::move(gradient.parameters);
  return out;
}

}  // namespace warpmark::oracle
