#include "harness/engine/validate/forecaster.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "harness/engine/validate/cells.hpp"
#include "harness/engine/validate/narrow.hpp"

namespace warpmark::validate {
namespace {

oracle::Forecaster oracle_for(const TrainingProblem& p, const oracle::Rounding& rounding = {}) {
  return {oracle_cell(p.model.cell), p.model.series, p.model.hidden, p.window, p.model.layers,
          p.model.directions(),      rounding,       p.loss_scale()};
}

using EvaluateModel = std::function<std::vector<Output>(const oracle::Forecaster& model,
                                                        const Values& weights, const Values& table)>;

std::vector<Expectation> expect_of(const TrainingProblem& problem, const EvaluateModel& evaluate,
                                   const Values& weights, const Values& table, std::size_t longest_sum,
                                   const Facts& facts) {
  const Arithmetic arithmetic{problem.precision, longest_sum, true,
                              problem.model.layers * approximate_tanh_uses(facts, problem.model.cell)};
  if (problem.is_stack() && problem.precision != Precision::fp32) {
    return expect_narrow(
        [&](const oracle::Rounding& rounding) {
          return evaluate(oracle_for(problem, rounding), weights, table);
        },
        arithmetic, storage_of(facts), problem.model.cell == Cell::rnn_relu);
  }
  return expect([&](const std::vector<Values>& in) { return evaluate(oracle_for(problem), in[0], in[1]); },
                {weights, table}, arithmetic);
}

/// A table of only these samples, so that nudging it costs no more than the step does.
struct Excerpt {
  Excerpt(const TrainingProblem& problem, std::span<const std::int32_t> original_targets) {
    const auto series = static_cast<std::ptrdiff_t>(problem.model.series);
    for (const std::int32_t target : original_targets) {
      const auto end = problem.table.begin() + (target + 1) * series;
      table.insert(table.end(), end - (problem.window + 1) * series, end);
      targets.push_back(static_cast<std::int32_t>(std::ssize(table) / series - 1));
    }
  }

  Values table;
  std::vector<std::int32_t> targets;
};

std::size_t longest_forward_sum(const Model& model) {
  const int inputs = std::max(model.series, model.layers > 1 ? model.directions() * model.hidden : 0);
  return static_cast<std::size_t>(inputs) + model.hidden;
}

/// A gate's derivative comes from 1 less its value, of which float32 keeps few digits when the value is
/// near 1. Nudging the inputs does not show that loss, so no tolerance would hold for correct code. The
/// input's part of each gate is looked at, as it is what a high learning rate drives up.
bool has_saturated(const Model& model, std::span<const float> weights, const Values& rows) {
  constexpr double kFarOut = 5, kShare = 0.5;
  if (model.cell == Cell::rnn_relu) return false;
  const std::span input_weights = model.tensors()[0].in(weights);
  const auto series = static_cast<std::size_t>(model.series);
  double all = 0, far_out = 0;
  for (std::size_t row = 0; row < rows.size(); row += series) {
    for (std::size_t gate = 0; gate < input_weights.size(); gate += series, ++all) {
      const double sum = std::inner_product(&rows[row], &rows[row] + series, &input_weights[gate], 0.0);
      far_out += std::abs(sum) > kFarOut ? 1 : 0;
    }
  }
  return far_out > kShare * all;
}

}  // namespace

void check_step(const TrainingProblem& problem, const StepEvidence& evidence, std::string_view label,
                Row& row) {
  const Excerpt batch(problem, problem.targets(evidence.step));
  const auto tensors = problem.model.all_tensors();
  const auto evaluate = [&](const oracle::Forecaster& model, const Values& weights, const Values& table) {
    const auto [loss, gradient] = model.gradient(weights, table, batch.targets);
    std::vector<Output> outputs{{std::string(label) + " loss", {loss}}};
    for (const TensorInfo& tensor : tensors) {
      const std::span part = tensor.in(std::span(gradient));
      outputs.push_back({.name = std::string(label) + " gradient of " + std::string(tensor.name),
                         .values = {part.begin(), part.end()},
                         .is_gradient = true});
    }
    return outputs;
  };
  const std::size_t longest_sum = std::max({longest_forward_sum(problem.model), tensors[0].shape[0],
                                            static_cast<std::size_t>(problem.batch) * problem.window});
  const auto expected =
      expect_of(problem, evaluate, widen(evidence.weights), batch.table, longest_sum, row.facts);

  row.add(expected[0].check(std::span(&evidence.loss, 1)));
  if (evidence.step > 0 && has_saturated(problem.model, evidence.weights, batch.table)) {
    row.facts.insert(kSaturatedGates);
    return;
  }
  for (std::size_t i = 0; i < tensors.size(); ++i)
    row.add(expected[i + 1].check(tensors[i].in(std::span(evidence.gradients))));
}

Check check_predictions(const TrainingProblem& problem, std::span<const float> weights,
                        std::span<const std::int32_t> targets, std::span<const float> predictions,
                        const Facts& facts) {
  const std::size_t count = std::min<std::size_t>(targets.size(), 64);
  const auto series = static_cast<std::size_t>(problem.model.series);
  std::vector<std::int32_t> chosen;
  std::vector<float> actual;
  for (std::size_t i = 0; i < count; ++i) {
    const std::size_t index =
        targets.size() - 1 - i * targets.size() / count;  // the short last batch included
    chosen.push_back(targets[index]);
    const std::span row = predictions.subspan(index * series, series);
    actual.insert(actual.end(), row.begin(), row.end());
  }
  const Excerpt samples(problem, chosen);
  const auto evaluate = [&](const oracle::Forecaster& model, const Values& parameters, const Values& table) {
    return std::vector<Output>{{"predictions", model.predict(parameters, table, samples.targets)}};
  };
  return expect_of(problem, evaluate, widen(weights), samples.table, longest_forward_sum(problem.model),
                   facts)[0]
      .check(actual);
}

Values train_oracle(const TrainingProblem& problem, std::span<const double> table,
                    std::span<const float> initial_weights, std::span<const std::int32_t> test_targets,
                    const Progress& progress) {
  const oracle::Forecaster model = oracle_for(problem);
  oracle::Adam adam{problem.adam.lr, problem.adam.beta1, problem.adam.beta2, problem.adam.eps};
  Values weights = widen(initial_weights);
  for (std::size_t step = 0; step < problem.steps(); ++step) {
    progress("training", step, problem.steps());
    adam.update(weights, model.gradient(weights, table, problem.targets(step)).values);
  }
  Values predictions;
  const auto batch = static_cast<std::size_t>(problem.batch);
  for (std::size_t first = 0; first < test_targets.size(); first += batch) {
    progress("predicting", first, test_targets.size());
    const Values part = model.predict(
        weights, table, test_targets.subspan(first, std::min(batch, test_targets.size() - first)));
    predictions.insert(predictions.end(), part.begin(), part.end());
  }
  return predictions;
}

}  // namespace warpmark::validate
