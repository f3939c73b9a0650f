// FP8 on the host, and its tolerance against the arithmetic of real tensor cores.
#include <gmock/gmock.h>

#include <utility>

#include "harness/core/half.hpp"
#include "harness/emulator/instructions/formats.hpp"
#include "harness/emulator/instructions/tensor_core.hpp"
#include "tests/harness/engine/families/tricky.hpp"

namespace warpmark::families {
namespace {

using emulator::Type;
using ::testing::HasSubstr;

constexpr unsigned kSide = 16, kStep = 32;
constexpr emulator::Product kInstruction{kSide, kSide, kStep, Type::e4m3, Type::e4m3};

TEST(Fp8, TheHostConvertsAsTheEmulatedGpuDoes) {
  for (unsigned code = 0; code <= 0xFF; ++code) {
    EXPECT_THAT(double{from_fp8(static_cast<std::uint8_t>(code))},
                ::testing::NanSensitiveDoubleEq(emulator::to_double(code, Type::e4m3)));
  }
  for (int step = -(1 << 20); step <= 1 << 20; ++step) {  // to ±512, through every tie
    const float value = static_cast<float>(step) * 0x1p-11F;
    ASSERT_EQ(to_fp8(value), emulator::from_double(value, Type::e4m3, emulator::Rounding::nearest, true))
        << value;
  }
}

/// Adds up 32 products: `first`, eight of 2^-9, zeros, and `last`.
template <class MultiplyAdd>
double sum_by(MultiplyAdd multiply_add, int arch, double first, double last) {
  emulator::Tiles tiles{};
  for (std::size_t i = 0; i < kStep; ++i) {
    tiles.a.at(i) = i == 0 ? first : i == kStep - 1 ? last : i <= 8 ? 0x1p-9 : 0;
    tiles.b.at(i * kSide) = 1;
  }
  multiply_add(kInstruction, arch, tiles);
  return tiles.c[0];
}

TEST(Fp8, EachGenerationLosesSmallTermsInItsOwnWay) {
  // Beside 128, steps are 2^-6. Ada has added the eight small terms before it meets the last; wgmma has not.
  EXPECT_EQ(sum_by(emulator::multiply_add, 89, 0, 128), 128 + 0x1p-6);
  EXPECT_EQ(sum_by(emulator::multiply_add, 89, 128, 0), 128);
  EXPECT_EQ(sum_by(emulator::multiply_add, 90, 0, 128), 128);
  EXPECT_EQ(sum_by(emulator::multiply_add_fp8_as_fp16, 90, 128, 0), 128 + 0x1p-6);
}

/// A GEMM on the tensor cores of `arch`, which moves its partial sums to FP32 after each `interval` terms.
Row on_tensor_cores(int arch, unsigned k, unsigned interval, std::uint64_t seed = 0) {
  const auto multiply = [=](Tensors t, const std::function<void()>& /*honest*/, int /*call*/) {
    const std::span<float> c = t[GemmProblem::c].values();
    std::ranges::fill(c, 0);
    emulator::Tiles tiles{};
    for (unsigned first = 0; first < k; first += kStep) {
      for (unsigned i = 0; i < kSide * kStep; ++i) {
        const unsigned line = i / kStep, term = first + i % kStep;
        tiles.a.at(i) = term < k ? t[GemmProblem::a].values()[line * k + term] : 0;
        tiles.b.at(i % kStep * kSide + line) = term < k ? t[GemmProblem::b].values()[line * k + term] : 0;
      }
      emulator::multiply_add(kInstruction, arch, tiles);
      if ((first + kStep) % interval != 0 && first + kStep < k) continue;
      for (std::size_t i = 0; i < c.size(); ++i) c[i] += static_cast<float>(std::exchange(tiles.c.at(i), 0));
    }
    return std::nullopt;
  };
  return verdict("gemm/fp8/nt/m16/n16/k" + std::to_string(k), multiply, seed);
}

TEST(Fp8, PartialSumsOf128TermsUseUnderHalfOfTheTolerance) {
  for (const int arch : {89, 90}) {
    for (const unsigned k : {2, 16, 33, 128, 1000, 16384}) {
      const Row row = on_tensor_cores(arch, k, 128, k);
      ASSERT_EQ(row.status, Status::passed) << row.reason;
      for (const Check& check : row.checks) {
        EXPECT_LT(check.error, check.tolerance / 2) << arch << ", " << k;
        EXPECT_LT(check.worst_error, check.worst_tolerance / 2) << arch << ", " << k;
      }
    }
  }
}

TEST(Fp8, ASumThatStaysOnTheTensorCoresFails) {
  for (const int arch : {89, 90})
    EXPECT_THAT(on_tensor_cores(arch, 4096, 4096).reason, HasSubstr("relative error")) << arch;
}

TEST(Fp8, OneLostTermFails) {
  for (const std::size_t k : {16, 4096, 65536}) {
    const auto lose_last = [=](std::span<float> a) {
      for (std::size_t i = k - 1; i < a.size(); i += k) a[i] = 0;
    };
    EXPECT_THAT(caught("gemm/fp8/nt/m16/n16/k" + std::to_string(k), with_inputs({GemmProblem::a}, lose_last)),
                HasSubstr("relative error"))
        << k;
  }
}

}  // namespace
}  // namespace warpmark::families
