// What the checks of deep, large and narrow layers let through, and what they do not.
#include <gmock/gmock.h>

#include <cmath>

#include "bench/suites.hpp"
#include "harness/engine/families/operation.hpp"
#include "harness/engine/validate/narrow.hpp"
#include "tests/harness/engine/families/tricky.hpp"
#include "tests/support/files.hpp"

namespace warpmark::families {
namespace {

using ::testing::AllOf;
using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::StartsWith;
using enum LayerProblem::Tensor;

Problem problem_of(const std::string& name) {
  return dynamic_cast<const OperationCase&>(*parse_case(name, DeviceKind::cpu)).problem();
}

TEST(StackName, TakesItsOptionsInAnyOrder) {
  for (const char* options :
       {"l3/bi/ragged/nobias/bf16/state/scale2", "scale2/bf16/nobias/state/ragged/bi/l3"}) {
    const auto p = std::get<StackProblem>(problem_of(std::string("rnn/gru/training/s1/h2/b3/w4/") + options));
    EXPECT_EQ(
        std::tuple(p.layers, p.bidirectional, p.ragged, p.bias, p.precision, p.initial_state, p.input_scale),
        std::tuple(3, true, true, false, Precision::bf16, true, 2.0F));
  }
  EXPECT_TRUE(std::holds_alternative<LayerProblem>(problem_of("rnn/gru/training/s1/h2/b3/w4/state/scale2")));
  EXPECT_EQ(parse_case("rnn/gru/training/s1/h2/b3/w4/fp16/l2", DeviceKind::cpu)->cpu_twin(),
            "rnn/gru/training/s1/h2/b3/w4/l2");
}

TEST(StackName, AMistakeIsNamed) {
  const auto error = [](const char* name) {
    return testing::message_of<InputError>([&] { expand_pattern(name); });
  };
  EXPECT_THAT(error("rnn/gru/training/s1/h2/b3/w4/fp16/bf16"),
              AllOf(HasSubstr("at most once"), HasSubstr("'bf16'")));
  EXPECT_THAT(error("rnn/gru/training/s1/h2/b3/w4/l0"), HasSubstr("l from 1 to"));
  EXPECT_THAT(error("rnn/gru/training/s1/h2/b3/w4/fp16/scale70000"), HasSubstr("that fp16 holds"));
  EXPECT_THAT(error("train/gru/s1/h2/b3/w4/ragged"), HasSubstr("l2, bi or a precision"));
}

TEST(Stack, RaggedRowsAreUnsortedAndOnlyTheirStepsCount) {
  const auto p = std::get<StackProblem>(problem_of("rnn/rnn-tanh/inference/s2/h3/b5/w9/state/l2/bi/ragged"));
  EXPECT_THAT(p.lengths(), ::testing::UnorderedElementsAre(9, 7, 5, 3, 1));
  EXPECT_FALSE(std::ranges::is_sorted(p.lengths(), std::greater{}));
  EXPECT_EQ(flop_of(p), 2 * 25 * 2 * (3 * (2 + 3) + 3 * (6 + 3)));
}

TEST(Suites, HoldTheShapesOfRealModels) {
  EXPECT_THAT(bench::suite_cases("models"),
              AllOf(Contains(AllOf(StartsWith("rnn/lstm"), HasSubstr("/h40/"), HasSubstr("/l2"))),
                    Contains(AllOf(StartsWith("rnn/lstm"), HasSubstr("/h200/"), HasSubstr("/l2"))),
                    Contains(AllOf(StartsWith("rnn/gru"), HasSubstr("/h200/"), HasSubstr("/l2"))),
                    Contains(AllOf(HasSubstr("/h1024/"), HasSubstr("/l5/bi/ragged/fp16")))));
}

constexpr const char* kLarge = "rnn/lstm/training/s40/h130/b7/w60/state/l2/bi/ragged";

TEST(LargeStack, OneWrongElementOfAnyResultIsFound) {
  const Row honest = verdict(kLarge, [](Tensors, const auto& run, int) { return run(), std::nullopt; });
  ASSERT_EQ(honest.reason, "");
  ASSERT_EQ(honest.fact("validation"), "sampled");
  const std::vector<TensorSpec> specs = tensors_of(problem_of(kLarge));
  for (std::size_t i = 0; i < specs.size(); ++i) {
    if (specs[i].role != TensorSpec::Role::output) continue;
    const auto spoil = [i](Tensors t) {
      const std::span values = t[i].values();
      values[i == dx ? 203 : values.size() * 5 / 7] += 0.01F * std::ranges::max(values);
    };
    EXPECT_THAT(caught(kLarge, afterwards(spoil)),
                AllOf(StartsWith(specs[i].name), HasSubstr("The worst is")));
  }
}

TEST(LargeStack, ALostTermIsFound) {
  const auto lose_last_term = [](std::span<float> weights) {
    for (std::size_t i = 129; i < weights.size(); i += 130) weights[i] = 0;
  };
  for (const char* precision : {"", "/fp16", "/bf16"})
    EXPECT_NE(caught(std::string(kLarge) + precision, with_inputs({weight_hh}, lose_last_term)), "")
        << precision;
}

class Narrow : public ::testing::TestWithParam<Precision> {
 protected:
  static std::string named(const std::string& shape) {
    return shape + '/' + std::string(name_of(GetParam()));
  }

  /// A GRU of 24 units on 1030 inputs, for 9 rows of 2 steps, as the tensor cores do it: 16 terms at a time.
  static Trick tensor_core_gru(bool rounds_sums) {
    return [rounds_sums](Tensors t, const auto& /*honest*/, int /*call*/) {
      constexpr std::size_t kInputs = 1030, kHidden = 24, kRows = 9;
      const auto narrow = [](float value) {
        return static_cast<float>(validate::round_to(GetParam(), value));
      };
      const auto gate = [&](std::size_t weight, std::size_t bias, std::size_t row,
                            std::span<const float> in) {
        float sum = t[bias].values()[row];
        for (std::size_t i = 0; i < in.size(); ++i) {
          sum += narrow(t[weight].values()[row * in.size() + i]) * narrow(in[i]);
          if (rounds_sums && i % 16 == 15) sum = narrow(sum);
        }
        return sum;
      };
      const std::array<float, kHidden> zeros{};
      for (std::size_t sample = 0; sample < 2 * kRows; ++sample) {
        const std::span<const float> in = t[x].values().subspan(kInputs * sample, kInputs);
        const std::span<const float> h = sample < kRows
                                             ? std::span<const float>(zeros)
                                             : t[y].values().subspan(kHidden * (sample - kRows), kHidden);
        const auto sigmoid = [&](std::size_t row) {
          return 1 / (1 + std::exp(-gate(weight_ih, bias_ih, row, in) - gate(weight_hh, bias_hh, row, h)));
        };
        for (std::size_t j = 0, n = 2 * kHidden; j < kHidden; ++j, ++n) {
          const float fresh =
              std::tanh(gate(weight_ih, bias_ih, n, in) + sigmoid(j) * gate(weight_hh, bias_hh, n, h));
          t[y].values()[kHidden * sample + j] = fresh + sigmoid(kHidden + j) * (h[j] - fresh);
        }
      }
      std::ranges::copy(t[y].values().last(kRows * kHidden), t[StackProblem::hn].values().begin());
      return std::nullopt;
    };
  }
};

TEST_P(Narrow, RoundedOperandsPassAndRoundedSumsDoNot) {
  const std::string name = named("rnn/gru/inference/s1030/h24/b9/w2");
  for (std::uint64_t seed = 0; seed < 5; ++seed) {
    EXPECT_EQ(verdict(name, tensor_core_gru(false), seed).reason, "") << seed;
    EXPECT_THAT(verdict(name, tensor_core_gru(true), seed).reason, StartsWith("y has a relative error"))
        << seed;
  }
}

TEST_P(Narrow, ALostTermASwappedGateOrAWrongGradientFails) {
  const auto lose_last_term = [](std::span<float> weights) {
    for (std::size_t i = 39; i < weights.size(); i += 40) weights[i] = 0;
  };
  const auto swap_first_two = [](std::span<float> bias) {
    std::ranges::swap_ranges(bias.first(40), bias.subspan(40, 40));
  };
  const auto a_tenth_more = [](Tensors t) {
    for (float& value : t[d_weight_hh].values().first(1600)) value *= 1.1F;
  };
  for (const Facts& declared : {Facts{}, Facts{kNarrowStorage}}) {
    Tricky::declared = declared;
    for (const std::string cell : {"gru", "lstm", "rnn-tanh"}) {
      const std::string name = named("rnn/" + cell + "/training/s20/h40/b8/w6/state/l2/bi/ragged");
      EXPECT_EQ(caught(name, afterwards([](Tensors) {})), "") << name;
      EXPECT_THAT(caught(name, with_inputs({weight_hh}, lose_last_term)), StartsWith("y has")) << name;
      EXPECT_THAT(caught(name, with_inputs({bias_ih}, swap_first_two)), StartsWith("y has")) << name;
      if (cell == "rnn-tanh") {  // its first 1600 are a whole matrix
        EXPECT_THAT(caught(name, afterwards(a_tenth_more)), StartsWith("d_weight_hh_l0 has")) << name;
      }
    }
  }
  Tricky::declared = {};
}

INSTANTIATE_TEST_SUITE_P(Formats, Narrow,
                         ::testing::Values(Precision::tf32, Precision::fp16, Precision::bf16));

TEST(LossScale, UndoesTheMeanInFp16Alone) {
  const auto scale = [](int series, Precision precision) {
    return TrainingProblem{.model = {.series = series}, .batch = 32, .precision = precision}.loss_scale();
  };
  EXPECT_THAT(
      (std::array{scale(3, Precision::fp16), scale(9999, Precision::fp16), scale(3, Precision::bf16)}),
      ElementsAre(128, 16384, 1));
}

}  // namespace
}  // namespace warpmark::families
