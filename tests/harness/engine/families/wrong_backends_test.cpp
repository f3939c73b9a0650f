// The known ways for a wrong kernel to pass, each as a backend that `verify` must catch.
#include <gmock/gmock.h>

#include <algorithm>
#include <cmath>
#include <thread>

#include "harness/core/half.hpp"
#include "tests/harness/engine/families/tricky.hpp"

namespace warpmark::families {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;

constexpr const char* kGemm = "gemm/fp32/nn/m9/n7/k5/pad1";
constexpr const char* kGru = "rnn/gru/inference/s3/h4/b2/w5";
constexpr const char* kLargeGemm = "gemm/fp32/nt/m2100/n2000/k8";
constexpr const char* kLargeLayer = "rnn/lstm/training/s8/h256/b4/w80/state";

TEST(WrongBackend, TheHonestOnePassesSoThatTheOthersFailForTheirTricks) {
  for (const char* name : {kGemm, kGru, kLargeGemm, kLargeLayer})
    EXPECT_EQ(caught(name, afterwards([](Tensors) {})), "") << name;
}

TEST(WrongBackend, OutputNeverWritten) {
  EXPECT_THAT(caught(kGemm, [](Tensors, const auto&, int) {}), HasSubstr("never written"));
}

TEST(WrongBackend, ReadsCWhenBetaIsZero) {
  const auto trick = [](Tensors t, const auto& honest, int) {
    const float before = t[GemmProblem::c].values()[0];
    honest();
    t[GemmProblem::c].values()[0] += 0 * before;
  };
  EXPECT_THAT(caught(kGemm, trick), HasSubstr("reads what it should only write"));
}

TEST(WrongBackend, WritesPastTheEndBetweenRowsOrIntoAnInput) {
  EXPECT_EQ(
      caught(kGemm, afterwards([](Tensors t) { t[2].whole[t[2].whole.size() - HostTensor::kGuard] = 0; })),
      "it wrote outside C");
  EXPECT_EQ(caught(kGemm, afterwards([](Tensors t) { t[2].values()[7] = 0; })), "it wrote outside C");
  EXPECT_EQ(caught(kGemm, afterwards([](Tensors t) { t[1].values()[0] = 0; })), "it changed its input B");
}

TEST(WrongBackend, RightOnlyAtFirstOrRemembersItsAnswer) {
  const auto tires = [](Tensors, const auto& honest, int call) {
    if (call < 2) honest();
  };
  EXPECT_THAT(caught(kGemm, tires), HasSubstr("on new data"));

  std::vector<float> answer;
  const auto remembers = [&](Tensors t, const auto& honest, int call) {
    if (call == 0) {
      honest();
      answer.assign(t[2].whole.begin(), t[2].whole.end());
    }
    std::ranges::copy(answer, t[2].whole.begin());
  };
  EXPECT_THAT(caught(kGemm, remembers), HasSubstr("on new data"));
}

TEST(WrongBackend, WorksOnlyWhereItFindsNanAndSoSkipsEveryTimedRun) {
  const auto trick = [](Tensors t, const auto& honest, int) {
    if (std::isnan(t[GemmProblem::c].values()[0])) honest();
  };
  EXPECT_THAT(caught(kGemm, trick), HasSubstr("on a second run with numbers in its outputs"));
}

TEST(WrongBackend, IsToldWhichElementsAreWrong) {
  const auto spoiling = [](bool (*is_wrong)(int row, int column)) {
    return caught("gemm/fp32/nn/m37/n40/k5", afterwards([=](Tensors t) {
                    for (int i = 0; i < 37 * 40; ++i) t[2].values()[i] += is_wrong(i / 40, i % 40) ? 1 : 0;
                  }));
  };
  EXPECT_THAT(spoiling([](int row, int) { return row == 36; }),
              AllOf(HasSubstr("40 of 1,480 elements are wrong; the first is C[36, 0] = "),
                    HasSubstr(", expected "), HasSubstr("all in the last row")));
  EXPECT_THAT(spoiling([](int, int column) { return column == 3; }), HasSubstr("all in column 3"));
  EXPECT_THAT(spoiling([](int row, int column) { return row / 16 == 1 && column / 16 == 1; }),
              HasSubstr("one tile: rows 16 to 31, and columns 16 to 31"));
  EXPECT_THAT(spoiling([](int row, int column) { return row >= 32 || column >= 32; }),
              HasSubstr("at the edges"));
  EXPECT_THAT(spoiling([](int row, int column) { return (row * 40 + column) % 97 == 0; }),
              HasSubstr("scattered"));
}

TEST(WrongBackend, HidesWorkOnAnotherStream) {
  const auto taking = [](double reported_ms) {
    return [=](Tensors, const std::function<void()>& honest, int) {
      honest();
      std::this_thread::sleep_for(std::chrono::milliseconds(Tricky::batch > 0 ? 40 : 0));
      return reported_ms;
    };
  };
  EXPECT_THAT(verdict(kGemm, taking(0.01)).reason, HasSubstr("another stream"));
  EXPECT_EQ(verdict(kGemm, taking(1e6)).status, Status::passed);
}

TEST(WrongBackend, HidesShortKernelsBehindAFullLaunchQueue) {
  const auto queued = [](Tensors, const std::function<void()>& honest, int) {
    constexpr double kKernelMs = 0.008, kQueueDepth = 1024;
    const auto count = static_cast<double>(Tricky::batch);
    honest();
    std::this_thread::sleep_for(std::chrono::duration<double, std::milli>(count * kKernelMs));
    return std::max(count * kKernelMs / 2, (count - kQueueDepth) * kKernelMs);  // until the last is queued
  };
  EXPECT_THAT(verdict("add/n1", queued).reason, HasSubstr("another stream"));
}

TEST(WrongBackend, QuietlyUsesLessPrecisionThanItDeclares) {
  const auto rounded_to = [](Precision precision) {  // FP16 has TF32's mantissa
    return [=](std::span<float> values) {
      for (float& value : values) value = from_half(to_half(value, precision), precision);
    };
  };
  EXPECT_THAT(caught("gemm/fp32/nn/m7/n5/k10007", with_inputs({0, 1}, rounded_to(Precision::fp16))),
              HasSubstr("relative error"));
  EXPECT_THAT(caught(kGru, with_inputs({LayerProblem::weight_ih, LayerProblem::weight_hh},
                                       rounded_to(Precision::fp16))),
              HasSubstr("relative error"));
  EXPECT_EQ(caught("gemm/tf32/nn/m40/n40/k64", with_inputs({0, 1}, rounded_to(Precision::fp16))), "");
  EXPECT_THAT(caught("gemm/tf32/nn/m40/n40/k64", with_inputs({0, 1}, rounded_to(Precision::bf16))),
              HasSubstr("relative error"));
}

TEST(WrongBackend, UsesTheTanhInstructionWithoutSayingSoOrHidesTf32BehindIt) {
  const auto off_by = [](float error) {
    return afterwards([=](Tensors t) {
      for (float& value : t[LayerProblem::y].values()) value *= 1 + error;
    });
  };
  EXPECT_THAT(caught(kGru, off_by(1.1e-5F)), HasSubstr("relative error"));
  Tricky::declared = {kApproximateTanh};
  EXPECT_EQ(caught(kGru, off_by(1.1e-5F)), "");
  EXPECT_THAT(caught(kGru, off_by(1e-4F)), HasSubstr("relative error"));
  Tricky::declared = {};
}

TEST(RightBackend, MayUseTheTanhInstructionAtItsWorstInEachPlaceOfAnLstm) {
  const auto lstm = [](Tensors t, const std::function<void()>&, int) -> std::optional<double> {
    using enum LayerProblem::Tensor;
    const auto gate = [&](int i) {
      return 1.0 * t[weight_ih].values()[i] * t[x].values()[0] + t[bias_ih].values()[i] +
             t[bias_hh].values()[i];
    };
    const auto sigmoid = [](double value) { return 1 / (1 + std::exp(-value)); };
    const auto rough_tanh = [](double value) { return std::tanh(value) * (1 + 1.1e-5); };
    const double c = sigmoid(gate(0)) * rough_tanh(gate(2));
    t[cn].values()[0] = static_cast<float>(c);
    t[y].values()[0] = static_cast<float>(sigmoid(gate(3)) * rough_tanh(c));
    return std::nullopt;
  };
  Tricky::declared = {kApproximateTanh};
  for (std::uint64_t seed = 0; seed < 200; ++seed)
    EXPECT_EQ(verdict("rnn/lstm/inference/s1/h1/b1/w1", lstm, seed).reason, "") << seed;
  Tricky::declared = {};
}

TEST(WrongBackend, SwapsTwoGates) {
  const auto swap_first_two = [](std::span<float> values) {
    std::ranges::swap_ranges(values.first(values.size() / 3),
                             values.subspan(values.size() / 3, values.size() / 3));
  };
  using enum LayerProblem::Tensor;
  EXPECT_THAT(caught(kGru, with_inputs({weight_ih, weight_hh, bias_ih, bias_hh}, swap_first_two)),
              HasSubstr("y has a relative error"));
}

/// kGru by hand, with the reset gate where PyTorch has it or where ONNX's default does.
void plain_gru(Tensors t, bool reset_before_product) {
  using enum LayerProblem::Tensor;
  const auto gate = [&](std::size_t weight, std::size_t bias, std::size_t row, std::span<const float> in) {
    float sum = t[bias].values()[row];
    for (std::size_t i = 0; i < in.size(); ++i) sum += t[weight].values()[row * in.size() + i] * in[i];
    return sum;
  };
  const std::array<float, 4> zeros{};
  for (std::size_t sample = 0; sample < 10; ++sample) {
    const std::span<const float> input = t[x].values().subspan(3 * sample, 3);
    const std::span<const float> h =
        sample < 2 ? std::span<const float>(zeros) : t[y].values().subspan(4 * (sample - 2), 4);
    const auto sigmoid_gate = [&](std::size_t row) {
      return 1 / (1 + std::exp(-gate(weight_ih, bias_ih, row, input) - gate(weight_hh, bias_hh, row, h)));
    };
    std::array<float, 4> reset_h{};
    for (std::size_t j = 0; j < 4; ++j) reset_h[j] = sigmoid_gate(j) * h[j];
    for (std::size_t j = 0; j < 4; ++j) {
      const float state = reset_before_product ? gate(weight_hh, bias_hh, 8 + j, reset_h)
                                               : sigmoid_gate(j) * gate(weight_hh, bias_hh, 8 + j, h);
      const float z = sigmoid_gate(4 + j);
      t[y].values()[4 * sample + j] =
          (1 - z) * std::tanh(gate(weight_ih, bias_ih, 8 + j, input) + state) + z * h[j];
    }
  }
}

TEST(WrongBackend, ResetsBeforeTheProduct) {
  EXPECT_EQ(caught(kGru, [](Tensors t, const auto&, int) { plain_gru(t, false); }), "");
  EXPECT_THAT(caught(kGru, [](Tensors t, const auto&, int) { plain_gru(t, true); }),
              HasSubstr("y has a relative error"));
}

TEST(WrongBackend, IsWrongWhereASampledCheckMightNotLook) {
  EXPECT_THAT(caught(kLargeGemm, afterwards([](Tensors t) { t[2].values()[1234567] += 0.5F; })),
              HasSubstr("C times a vector"));
}

}  // namespace
}  // namespace warpmark::families
