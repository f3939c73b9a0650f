#include <gmock/gmock.h>

#include <cmath>
#include <fstream>
#include <set>

#include "bench/relations.hpp"
#include "bench/suites.hpp"
#include "bench/targets.hpp"
#include "harness/core/half.hpp"
#include "harness/engine/families/case.hpp"
#include "harness/engine/families/operation.hpp"
#include "tests/support/files.hpp"

namespace warpmark::families {
namespace {

using namespace bench;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

TEST(CaseName, SaysAllThereIsToAGemm) {
  const auto which =
      parse_case("gemm/bf16/tn/m5/n6/k7/pad2/ldc11/alpha-0.5/beta2", worker::BackendEntry::Device::cpu);
  const auto p = std::get<GemmProblem>(dynamic_cast<const OperationCase&>(*which).problem());
  EXPECT_THAT((std::array{p.m, p.n, p.k, p.lda, p.ldb, p.ldc}), ElementsAre(5, 6, 7, 7, 8, 11));
  EXPECT_TRUE(p.transpose_a && !p.transpose_b);
  EXPECT_EQ(p.precision, Precision::bf16);
  EXPECT_EQ(p.alpha, -0.5);
  EXPECT_EQ(p.beta, 2);
}

TEST(CaseName, ListsMultiplyOut) {
  EXPECT_THAT(expand_pattern("train/rnn-tanh,gru/s1/h2,30/b4/w5"),
              ElementsAre("train/rnn-tanh/s1/h2/b4/w5", "train/rnn-tanh/s1/h30/b4/w5",
                          "train/gru/s1/h2/b4/w5", "train/gru/s1/h30/b4/w5"));
}

TEST(CaseName, AMistakeIsNamed) {
  const auto error = [](const char* name) {
    return testing::message_of<InputError>([&] { expand_pattern(name); });
  };
  EXPECT_THAT(error("gemm/fp64/nn/m1/n1/k1"),
              HasSubstr("fp32 tf32 fp16 bf16 fp8 was expected in place of 'fp64'"));
  EXPECT_THAT(error("gemm/fp32/nn/m0/n1/k1"), HasSubstr("m from 1 to"));
  EXPECT_THAT(error("gemm/fp32/nn/m4/n4/k4/lda3"), HasSubstr("lda from 4 to"));
  EXPECT_THAT(error("gemm/fp32/nn/m4/n4"), HasSubstr("at its end"));
  EXPECT_THAT(error("add/n4/more"), HasSubstr("nothing more"));
}

TEST(CaseName, IsTakenApartForTheRow) {
  const ProblemName name = ProblemName::parse("gemm/bf16/tn/m5/n6/k7/alpha-0.5");
  EXPECT_EQ(name.family, "gemm");
  EXPECT_EQ(name.precision, Precision::bf16);
  EXPECT_THAT(name.words, ElementsAre("bf16", "tn"));
  EXPECT_EQ(name.sizes, (std::map<std::string, double>{{"m", 5}, {"n", 6}, {"k", 7}, {"alpha", -0.5}}));
}

TEST(Suites, HoldEveryShapeOfDeepBench) {
  const auto file = testing::real_data("results/deepbench_train_fp32_forward.csv");
  if (!file) GTEST_SKIP() << "WARPMARK_TEST_DATA is not set";
  std::set<std::string> ours;
  for (const char* suite : {"gemm", "rnn"}) {
    for (const std::string& name : bench::suite_cases(suite)) ours.insert(name);
  }
  std::ifstream in(*file);
  std::string line;
  std::getline(in, line);
  int count = 0;
  for (; std::getline(in, line); ++count) {
    std::istringstream row(line);
    std::array<std::string, 8> f;
    for (std::string& field : f) std::getline(row, field, ',');
    const auto letter = [&](int i) { return f[7][i] == 'T' ? "t" : "n"; };
    const std::string name =
        f[3] == "gemm"
            ? std::string("gemm/fp32/") + letter(1) + letter(0) + "/m" + f[5] + "/n" + f[4] + "/k" + f[6]
            : "rnn/" + (f[3] == "vanilla" ? "rnn-relu" : f[3]) + "/training/s" + f[4] + "/h" + f[4] + "/b" +
                  f[5] + "/w" + f[6];
    EXPECT_TRUE(ours.contains(name)) << name;
  }
  EXPECT_GT(count, 200);
}

TEST(Verification, DrawsItsRandomShapesFromTheSeed) {
  EXPECT_EQ(verification_cases(1), verification_cases(1));
  EXPECT_NE(verification_cases(1), verification_cases(2));
}

/// Made-up figures.
Row timed(const std::string& name, const std::string& backend, double ms, double flop_per_s,
          Facts facts = {}) {
  return {.name = name,
          .backend = backend,
          .timing = Timing{.samples = {{ms}}, .median_ms = ms},
          .metrics = {{"flop_per_s", flop_per_s}},
          .facts = std::move(facts),
          .problem = ProblemName::parse(name),
          .device_kind = backend == "cpu" ? DeviceKind::cpu : DeviceKind::gpu};
}

TEST(Relations, ARowFasterThanTheCeilingFails) {
  const Row ceiling = timed("ceiling/fma", "cpu", 1, 100);
  Row honest = timed("gemm", "cpu", 1, 80);
  Row impossible = timed("gemm", "cpu", 1, 130);
  relate_to_ceiling(honest, ceiling);
  relate_to_ceiling(impossible, ceiling);
  EXPECT_DOUBLE_EQ(honest.metrics.at("share_of_ceiling"), 0.8);
  EXPECT_EQ(impossible.status, Status::failed);
  EXPECT_FALSE(impossible.timing);
  EXPECT_FALSE(exceeds(timed("gemm", "cublas", 1, 130, {{"gpu_arch", "sm_90"}}),
                       timed("ceiling/fp16", "cuda", 1, 100)));
  EXPECT_FALSE(exceeds(timed("gemm", "three_tf32", 1, 267), ceiling));
  EXPECT_TRUE(exceeds(timed("gemm", "three_tf32", 1, 410), ceiling));
}

TEST(Relations, TheVendorsFastestFp32RowIsThePeer) {
  const Facts vendor{{"gpu", "any"}, {"cublas", "any"}};
  std::vector rows{timed("a", "cpu", 24, 1), timed("a", "cuda", 2, 1, {{"gpu", "any"}}),
                   timed("a", "cudnn", 8, 1, vendor), timed("a", "cudnn", 6, 1, vendor),
                   timed("a", "cudnn-tf32", 1, 1, vendor)};
  relate_to_peers(rows, rows.data());
  EXPECT_EQ(rows[1].speedup, 12);
  EXPECT_EQ(rows[1].metrics.at("ratio_to_vendor"), 3);
  EXPECT_FALSE(rows[0].metrics.contains("ratio_to_vendor"));
}

/// The verdict on our FP16 GEMM at 4096, which takes 1 ms, after `change` to it and to cuBLAS's two rows.
TargetVerdict target_with(const std::function<void(std::vector<Row>&)>& change) {
  const std::string name = "gemm/fp16/nn/m4096/n4096/k4096";
  std::vector rows{timed(name, "cuda", 1, 1, {{"gpu_arch", "sm_89"}}), timed(name, "cublas", 1.2, 1),
                   timed(name, "cublas", 1.05, 1, {{"variant", "lt2"}})};
  rows[1].mode = "eager";
  rows[2].mode = "graph";
  change(rows);
  relate_to_peers(rows, nullptr);
  return judge_targets(rows).at(0);
}

TEST(Targets, AreJudgedAgainstTheLibrarysBestRowWhichIsNamed) {
  const TargetVerdict verdict = target_with([](auto&) {});
  EXPECT_EQ(verdict.outcome, TargetVerdict::Outcome::met);
  EXPECT_EQ(verdict.ratio, 1.05);
  EXPECT_EQ(verdict.peer, "cublas graph lt2");
  EXPECT_EQ(target_with([](auto& rows) { rows[2].timing->median_ms = 0.98; }).outcome,
            TargetVerdict::Outcome::missed);
}

TEST(Targets, GetNoVerdictAgainstAWeakenedPeerOrOnAnotherGpu) {
  const auto reason = [](const std::function<void(std::vector<Row>&)>& change) {
    const TargetVerdict verdict = target_with(change);
    EXPECT_EQ(verdict.outcome, TargetVerdict::Outcome::no_verdict);
    return verdict.reason;
  };
  EXPECT_EQ(reason([](auto& rows) { rows.pop_back(); }), "cublas graph was not run");
  EXPECT_EQ(reason([](auto& rows) { rows[2].fail("it crashed"); }), "cublas graph failed");
  EXPECT_THAT(reason([](auto& rows) { rows[2].facts["search_failed"] = "lt1 hung"; }), HasSubstr("lt1 hung"));
  EXPECT_THAT(reason([](auto& rows) { rows[0].facts["gpu_arch"] = "sm_80"; }),
              HasSubstr("sm_86, sm_89, sm_90"));
  EXPECT_THAT(reason([](auto& rows) { rows[0].metrics["other_gpu_processes"] = 1; }),
              HasSubstr("other processes"));
}

TEST(Targets, DependOnTheArchitecture) {
  const auto least_on = [](const std::string& arch) {
    const std::vector rows{timed("gemm/fp32/nn/m4096/n4096/k4096", "cuda", 1, 1, {{"gpu_arch", arch}})};
    return judge_targets(rows).at(0).least;
  };
  EXPECT_EQ(least_on("sm_89"), 1);
  EXPECT_EQ(least_on("sm_90"), 0.95);
}

TEST(Halves, EveryValueSurvivesTheRoundTripAndTiesGoToEven) {
  for (const Precision precision : {Precision::fp16, Precision::bf16}) {
    for (unsigned bits = 0; bits <= 0xFFFF; ++bits) {
      const float value = from_half(static_cast<std::uint16_t>(bits), precision);
      ASSERT_EQ(to_half(value, precision), std::isnan(value) ? 0x7FFF : bits);
    }
  }
  EXPECT_EQ(to_half(1 + 0x1p-11F, Precision::fp16), 0x3C00);
  EXPECT_EQ(to_half(1 + 0x3p-11F, Precision::fp16), 0x3C02);
  EXPECT_EQ(from_half(0x7BFF, Precision::fp16), 65504);
}

}  // namespace
}  // namespace warpmark::families
