#include "reference/oracle/layer.hpp"

#include <cmath>
#include <utility>

namespace warpmark::oracle {
namespace {

using Array = Eigen::Array<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

Array sigmoid(const Array& x, double hard_slope) {
  if (hard_slope > 0) return (hard_slope * x + 0.5).max(0).min(1);
  return 1 / (1 + (-x).exp());
}

/// At the point where the sigmoid is `y`.
Array sigmoid_derivative(const Array& y, double hard_slope) {
  if (hard_slope > 0) return hard_slope * (y > 0 && y < 1).cast<double>();
  return y * (1 - y);
}

Matrix side_by_side(std::initializer_list<Array> blocks) {
  const Eigen::Index width = blocks.begin()->cols();
  Matrix all(blocks.begin()->rows(), width * static_cast<Eigen::Index>(blocks.size()));
  for (Eigen::Index i = 0; const Array& block : blocks) all.middleCols(width * i++, width) = block;
  return all;
}

/// With x = W_ih input + b_ih and s = W_hh h + b_hh, each a block of columns for every gate.
Layer::Step cell_forward(Cell cell, const Matrix& input_gates, const Linear& recurrent, const State& before,
                         const Rounding& rounding, double hard_slope) {
  const auto product = [&](const Matrix& state) {
    return rounded(rounding.stored, recurrent(rounded(rounding.operands, state)));
  };
  const auto kept = [&](const Array& values) -> Array { return rounded(rounding.stored, values); };
  const Array h = before.h;
  const Eigen::Index units = before.c.cols();
  const Matrix state_gates = product(before.h);
  const auto x = [&](int gate) -> Array { return input_gates.middleCols(gate * units, units); };
  const auto s = [&](int gate) -> Array { return state_gates.middleCols(gate * units, units); };
  const auto gate = [&](int index) { return kept(sigmoid(kept(x(index) + s(index)), hard_slope)); };
  if (cell == Cell::gru) {
    const Array r = gate(0), z = gate(1);
    const Array n = kept(kept(x(2) + r * s(2)).tanh());
    return {before, {kept((1 - z) * n + z * h), before.c}, {r, z, n, s(2)}};
  }
  if (cell == Cell::gru_reset_first) {
    const Array r = gate(0), z = gate(1);
    const Array n = kept(kept(x(2) + product(r * h).rightCols(units).array()).tanh());
    return {before, {kept((1 - z) * n + z * h), before.c}, {r, z, n}};
  }
  if (cell == Cell::lstm) {
    const Array i = gate(0), f = gate(1), o = gate(3);
    const Array g = kept(kept(x(2) + s(2)).tanh());
    const Array c = kept(f * before.c.array() + i * g);
    return {before, {kept(o * c.tanh()), c}, {i, f, g, o}};
  }
  const Array a = kept(x(0) + s(0));
  return {before, {cell == Cell::rnn_tanh ? kept(a.tanh()) : Array((a < 0).select(0, a)), before.c}, {}};
}

struct CellGradient {
  Matrix input_gates, state_gates;
  State before;                           // leaving out the path through the state gates
  Matrix reset_state, reset_state_gates;  // of gru_reset_first's second product: its input, and its gradient
};

CellGradient cell_backward(Cell cell, const Linear& recurrent, const Layer::Step& step, const State& d_after,
                           double hard_slope) {
  const auto slope = [&](const Array& gate) { return sigmoid_derivative(gate, hard_slope); };
  const Array dh = d_after.h;
  const Matrix zero = Matrix::Zero(dh.rows(), dh.cols());
  if (cell == Cell::gru) {
    const Array r = step.gates[0], z = step.gates[1], n = step.gates[2], s_n = step.gates[3];
    const Array dn = dh * (1 - z) * (1 - n * n);
    const Array dz = dh * (step.before.h.array() - n) * slope(z);
    const Array dr = dn * s_n * slope(r);
    return {side_by_side({dr, dz, dn}), side_by_side({dr, dz, dn * r}), {dh * z, zero}};
  }
  if (cell == Cell::gru_reset_first) {
    const Array r = step.gates[0], z = step.gates[1], n = step.gates[2], h = step.before.h;
    const Array dn = dh * (1 - z) * (1 - n * n);
    const Array dz = dh * (h - n) * slope(z);
    const Array d_rh = dn.matrix() * recurrent.weight.bottomRows(h.cols());
    const Array dr = d_rh * h * slope(r);
    return {side_by_side({dr, dz, dn}),
            side_by_side({dr, dz, zero}),
            {dh * z + d_rh * r, zero},
            r * h,
            side_by_side({zero, zero, dn})};
  }
  if (cell == Cell::lstm) {
    const Array i = step.gates[0], f = step.gates[1], g = step.gates[2], o = step.gates[3];
    const Array tanh_c = step.after.c.array().tanh();
    const Array dc = d_after.c.array() + dh * o * (1 - tanh_c * tanh_c);
    const Matrix da = side_by_side({dc * g * slope(i), dc * step.before.c.array() * slope(f),
                                    dc * i * (1 - g * g), dh * tanh_c * slope(o)});
    return {da, da, {Matrix::Zero(dh.rows(), step.before.h.cols()), dc * f}};
  }
  const Array h = step.after.h;
  const Matrix da = cell == Cell::rnn_tanh ? Array(dh * (1 - h * h)) : Array((h > 0).select(dh, 0));
  return {da, da, {zero, zero}};
}

}  // namespace

Matrix take(std::span<const double>& values, Eigen::Index rows, Eigen::Index columns) {
  const auto size = static_cast<std::size_t>(rows * columns);
  if (values.size() < size) throw std::invalid_argument("the oracle was given too few values");
  Matrix matrix = Eigen::Map<const Matrix>(values.data(), rows, columns);
  values = values.subspan(size);
  return matrix;
}

void append(std::vector<double>& values, const Matrix& matrix) {
  values.insert(values.end(), matrix.data(), matrix.data() + matrix.size());
}

Matrix rounded(const Rounding::Rule& rule, Matrix matrix) {
  if (rule) rule(std::span(matrix.data(), static_cast<std::size_t>(matrix.size())));
  return matrix;
}

Matrix Linear::operator()(const Matrix& x) const { return (x * weight.transpose()).rowwise() + bias.row(0); }

Linear Linear::zero() const {
  return {Matrix::Zero(weight.rows(), weight.cols()), Matrix::Zero(1, bias.cols())};
}

void Linear::add_gradient(const Matrix& x, const Matrix& dy) {
  weight.noalias() += dy.transpose() * x;
  bias += dy.colwise().sum();
}

Parameters Parameters::take_from(std::span<const double>& values, Cell cell, int inputs, int hidden,
                                 int projection) {
  const bool is_gru = cell == Cell::gru || cell == Cell::gru_reset_first;
  const Eigen::Index gates = Eigen::Index{hidden} * (is_gru ? 3 : cell == Cell::lstm ? 4 : 1);
  Parameters taken;
  taken.input.weight = take(values, gates, inputs);
  taken.recurrent.weight = take(values, gates, projection > 0 ? projection : hidden);
  taken.input.bias = take(values, 1, gates);
  taken.recurrent.bias = take(values, 1, gates);
  taken.projection = take(values, projection, hidden);
  return taken;
}

void Parameters::append_to(std::vector<double>& values) const {
  for (const Matrix* part : {&input.weight, &recurrent.weight, &input.bias, &recurrent.bias, &projection})
    append(values, *part);
}

Parameters Parameters::rounded_by(const Rounding::Rule& rule) const {
  return {{rounded(rule, input.weight), rounded(rule, input.bias)},
          {rounded(rule, recurrent.weight), rounded(rule, recurrent.bias)},
          rounded(rule, projection)};
}

Matrix Layer::live_rows(Matrix live, std::size_t time, const Matrix& otherwise) const {
  for (Eigen::Index row = 0; row < std::ssize(lengths); ++row) {
    if (std::cmp_less(time, lengths[static_cast<std::size_t>(row)])) continue;
    if (otherwise.size() > 0) {
      live.row(row) = otherwise.row(row);
    } else {
      live.row(row).setZero();
    }
  }
  return live;
}

std::vector<Layer::Step> Layer::forward(const Sequence& x, const State& initial) const {
  std::vector<Step> steps(x.size());
  const State* before = &initial;
  for (std::size_t i = 0; i < x.size(); ++i) {
    const std::size_t t = reverse ? x.size() - 1 - i : i;
    const Matrix input_gates =
        rounded(rounding.stored, parameters.input(rounded(rounding.operands, live_rows(x[t], t))));
    Step& step = steps[t] =
        cell_forward(cell, input_gates, parameters.recurrent, *before, rounding, hard_slope);
    if (parameters.projection.size() > 0) {
      step.unprojected = rounded(rounding.operands, step.after.h);
      step.after.h = rounded(rounding.stored, step.unprojected * parameters.projection.transpose());
    }
    step.after = {live_rows(std::move(step.after.h), t, before->h),
                  live_rows(std::move(step.after.c), t, before->c)};
    before = &step.after;
  }
  return steps;
}

Layer::Gradient Layer::backward(const Sequence& x, const std::vector<Step>& steps, const Sequence& dy,
                                const State& d_last) const {
  const auto operand = [&](Matrix values) { return rounded(rounding.operands, std::move(values)); };
  const auto kept = [&](Matrix values) { return rounded(rounding.stored, std::move(values)); };
  const auto& [input, recurrent, projection] = parameters;
  Gradient gradient{{input.zero(), recurrent.zero(), Matrix::Zero(projection.rows(), projection.cols())},
                    Sequence(x.size()),
                    {kept(d_last.h), kept(d_last.c)}};
  State& d_state = gradient.initial;
  for (std::size_t i = x.size(); i-- > 0;) {
    const std::size_t t = reverse ? x.size() - 1 - i : i;
    State d_after{kept(live_rows(d_state.h + dy[t], t)), live_rows(d_state.c, t)};
    if (projection.size() > 0) {
      const Matrix dh = operand(d_after.h);
      gradient.parameters.projection.noalias() += dh.transpose() * steps[t].unprojected;
      d_after.h = kept(dh * projection);
    }
    const CellGradient d = cell_backward(cell, recurrent, steps[t], d_after, hard_slope);
    const Matrix d_state_gates = operand(d.state_gates);
    gradient.input_gates[t] = operand(d.input_gates);
    gradient.parameters.input.add_gradient(operand(live_rows(x[t], t)), gradient.input_gates[t]);
    gradient.parameters.recurrent.add_gradient(operand(steps[t].before.h), d_state_gates);
    if (cell == Cell::gru_reset_first)
      gradient.parameters.recurrent.add_gradient(operand(d.reset_state), operand(d.reset_state_gates));
    if (rounding.running_sums) gradient.parameters = gradient.parameters.rounded_by(rounding.running_sums);
    d_state = {live_rows(kept(d.before.h + d_state_gates * recurrent.weight), t, d_state.h),
               live_rows(kept(d.before.c), t, d_state.c)};
  }
  return gradient;
}

}  // namespace warpmark::oracle
