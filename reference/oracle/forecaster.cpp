#include <cmath>

#include "reference/oracle/model.hpp"
#include "reference/oracle/stack.hpp"

namespace warpmark::oracle {
namespace {

/// The model applied to one batch.
struct Pass {
  Pass(const Forecaster& model, std::span<const double> parameters, std::span<const double> table,
       std::span<const std::int32_t> targets)
      : stack(parameters,
              {.cell = model.cell,
               .inputs = model.series,
               .hidden = model.hidden,
               .layers = model.layers,
               .directions = model.directions},
              model.rounding),
        head{take(parameters, model.series, Eigen::Index{model.directions} * model.hidden),
             take(parameters, 1, model.series)} {
    const Eigen::Map<const Matrix> rows(table.data(), std::ssize(table) / model.series, model.series);
    const auto rows_at = [&](int offset) {
      Matrix batch(std::ssize(targets), model.series);
      for (Eigen::Index i = 0; const std::int32_t target : targets)
        batch.row(i++) = rows.row(target + offset);
      return batch;
    };
    Sequence x;
    for (int offset = -model.window; offset < 0; ++offset) x.push_back(rows_at(offset));
    truth = rows_at(0);

    const Matrix zero = Matrix::Zero(std::ssize(targets), model.hidden);
    zeros.assign(static_cast<std::size_t>(model.layers) * model.directions, {zero, zero});
    trace = stack.forward(std::move(x), zeros);
    features.resize(std::ssize(targets), head.weight.cols());
    for (Eigen::Index i = 0; const State& state : std::span(trace.last).last(model.directions))
      features.middleCols(model.hidden * i++, model.hidden) = state.h;
    prediction = head(features);
  }

  Stack stack;
  Linear head;
  std::vector<State> zeros;
  Stack::Trace trace;
  Matrix truth, features, prediction;
};

}  // namespace

std::vector<double> Forecaster::predict(std::span<const double> parameters, std::span<const double> table,
                                        std::span<const std::int32_t> targets) const {
  std::vector<double> values;
  append(values, Pass(*this, parameters, table, targets).prediction);
  return values;
}

Forecaster::Gradient Forecaster::gradient(std::span<const double> parameters, std::span<const double> table,
                                          std::span<const std::int32_t> targets) const {
  const Pass pass(*this, parameters, table, targets);
  const Matrix error = pass.prediction - pass.truth;
  const auto count = static_cast<double>(error.size());
  const Matrix d_prediction = 2 * error / count;

  Linear d_head = pass.head.zero();
  d_head.add_gradient(pass.features, d_prediction);
  const Matrix d_features = loss_scale * d_prediction * pass.head.weight;
  std::vector<State> d_last = pass.zeros;
  for (Eigen::Index i = 0; State & state : std::span(d_last).last(directions))
    state.h = d_features.middleCols(hidden * i++, hidden);
  const Sequence dy(static_cast<std::size_t>(window), Matrix::Zero(d_features.rows(), d_features.cols()));

  Gradient result{error.squaredNorm() / count, pass.stack.backward(pass.trace, dy, d_last, false).parameters};
  for (double& value : result.values) value /= loss_scale;
  append(result.values, d_head.weight);
  append(result.values, d_head.bias);
  return result;
}

void Adam::update(std::span<double> parameters, std::span<const double> gradient) {
  mean.resize(parameters.size());
  mean_square.resize(parameters.size());
  ++steps;
  const double mean_weight = 1 - std::pow(beta1, steps);
  const double square_weight = 1 - std::pow(beta2, steps);
  for (std::size_t i = 0; i < parameters.size(); ++i) {
    mean[i] = beta1 * mean[i] + (1 - beta1) * gradient[i];
    mean_square[i] = beta2 * mean_square[i] + (1 - beta2) * gradient[i] * gradient[i];
    parameters[i] -= lr * (mean[i] / mean_weight) / (std::sqrt(mean_square[i] / square_weight) + eps);
  }
}

}  // namespace warpmark::oracle
