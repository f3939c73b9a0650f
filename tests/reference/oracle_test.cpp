#include <gmock/gmock.h>

#include <algorithm>
#include <numeric>

#include "harness/core/random.hpp"
#include "harness/data/tensors/safetensors.hpp"
#include "harness/engine/validate/cells.hpp"
#include "reference/oracle/operations.hpp"
#include "tests/support/files.hpp"

namespace warpmark::oracle {
namespace {

using ::testing::DoubleNear;
using ::testing::Pointwise;
using Values = std::vector<double>;

/// Fixtures from scripts/make-fixtures: PyTorch in float64.
class Oracle : public ::testing::TestWithParam<warpmark::Cell> {
 protected:
  const Values& at(const std::string& name) { return tensors_[name].values; }

  std::vector<std::int32_t> targets(std::ptrdiff_t step) {
    const auto first = at("schedule").begin() + step * kBatch;
    return {first, first + kBatch};
  }

  static constexpr int kBatch = 4;
  const Forecaster model{validate::oracle_cell(GetParam()), 3, 5, 6};

 private:
  data::Tensors tensors_ = data::read_safetensors(
      testing::fixture("pytorch_" + std::string(name_of(GetParam())) + ".safetensors"));
};

TEST_P(Oracle, PredictsAndDifferentiatesAsPyTorchDoes) {
  EXPECT_THAT(model.predict(at("weights"), at("table"), targets(0)),
              Pointwise(DoubleNear(1e-14), at("predictions")));
  EXPECT_THAT(model.gradient(at("weights"), at("table"), targets(0)).values,
              Pointwise(DoubleNear(1e-14), at("gradient")));
}

TEST_P(Oracle, TrainsAsPyTorchDoes) {
  Values weights = at("weights");
  Values losses;
  Adam adam{0.01, 0.9, 0.999, 1e-8};
  for (int step = 0; step < 5; ++step) {
    const auto [loss, gradient] = model.gradient(weights, at("table"), targets(step));
    adam.update(weights, gradient);
    losses.push_back(loss);
  }
  EXPECT_THAT(losses, Pointwise(DoubleNear(1e-13), at("losses")));
  EXPECT_THAT(weights, Pointwise(DoubleNear(1e-12), at("final_weights")));
}

TEST_P(Oracle, RunsALayerFromAnInitialStateAsPyTorchDoes) {
  const LayerOutputs out =
      run_layer({model.cell, model.series, model.hidden, kBatch, model.window},
                {at("weights"), at("layer.x"), at("layer.h0"), at("layer.c0"), at("layer.dy")});
  std::map<std::string, Values> actual{
      {"y", out.y}, {"dx", out.dx}, {"dh0", out.dh0}, {"gradient", out.d_parameters}};
  if (model.cell == Cell::lstm) actual.insert({{"cn", out.cn}, {"dc0", out.dc0}});
  for (const auto& [name, values] : actual)
    EXPECT_THAT(values, Pointwise(DoubleNear(1e-13), at("layer." + name))) << name;
}

TEST_P(Oracle, GradientMatchesFiniteDifferences) {
  Random random(1);
  Values weights = at("weights");
  for (double& weight : weights) weight = random.symmetric(0.8);
  const Values gradient = model.gradient(weights, at("table"), targets(1)).values;
  ASSERT_EQ(gradient.size(), weights.size());
  for (std::size_t i = 0; i < weights.size(); ++i) {
    const auto loss_at = [&](double offset) {
      Values moved = weights;
      moved[i] += offset;
      return model.gradient(moved, at("table"), targets(1)).loss;
    };
    EXPECT_NEAR(gradient[i], (loss_at(1e-6) - loss_at(-1e-6)) / 2e-6, 1e-8) << "parameter " << i;
  }
}

TEST_P(Oracle, AStacksGradientsMatchFiniteDifferences) {
  const int projection = model.cell == Cell::lstm ? 2 : 0;
  const LayerShape shape{model.cell, 2, 3, 3, 4, 2, 2, projection, {2, 4, 1}};
  const int gates = 3 * gate_count(GetParam()), width = shape.outputs();
  const int parameters = 2 * gates * (2 + 2 * width) + 4 * (gates * (width + 2) + 3 * projection);
  Random random(1);
  std::vector<Values> in;  // as LayerInputs has them
  for (const int size :
       {parameters, 4 * 3 * 2, 4 * 3 * width, 4 * 3 * 3, 4 * 3 * 2 * width, 4 * 3 * width, 4 * 3 * 3})
    std::ranges::generate(in.emplace_back(size), [&] { return random.symmetric(0.8); });
  const auto run = [&] { return run_layer(shape, {in[0], in[1], in[2], in[3], in[4], in[5], in[6]}); };
  const auto dot = [](const Values& a, const Values& b) {
    return std::inner_product(a.begin(), a.end(), b.begin(), 0.0);
  };

  const LayerOutputs exact = run();
  const std::array gradients{exact.d_parameters, exact.dx, exact.dh0, exact.dc0};
  for (std::size_t tensor = 0; tensor < (model.cell == Cell::lstm ? 4U : 3U); ++tensor) {
    ASSERT_EQ(gradients[tensor].size(), in[tensor].size());
    for (std::size_t i = 0; i < in[tensor].size(); ++i) {
      const auto loss_at = [&, value = in[tensor][i]](double offset) {
        in[tensor][i] = value + offset;
        const LayerOutputs out = run();
        in[tensor][i] = value;
        return dot(out.y, in[4]) + dot(out.hn, in[5]) + dot(out.cn, in[6]);
      };
      EXPECT_NEAR(gradients[tensor][i], (loss_at(1e-6) - loss_at(-1e-6)) / 2e-6, 1e-7) << tensor << ' ' << i;
    }
  }
}

INSTANTIATE_TEST_SUITE_P(Cells, Oracle, ::testing::ValuesIn(kCells));

}  // namespace
}  // namespace warpmark::oracle
