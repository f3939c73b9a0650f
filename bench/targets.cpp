#include "bench/targets.hpp"

#include <algorithm>

#include "harness/engine/families/case.hpp"
#include "harness/results/metrics.hpp"
#include "harness/results/vendor.hpp"
#include "harness/support/text/strings.hpp"

namespace warpmark::bench {
namespace {

struct Target {
  std::string problem;
  double least;
  std::vector<std::string> architectures;  // empty for all
};

/// Where a problem has several, the first that applies to the GPU holds.
std::vector<Target> list_targets() {
  const std::vector<Target> patterns{
      {"train/gru/s276/h128/b32/w12", 3},
      {"gemm/fp32/nn/m4096/n4096/k4096", 1, {"sm_86", "sm_89"}},
      {"gemm/fp32/nn/m4096/n4096/k4096", 0.95},
      {"gemm/fp16/nn/m4096/n4096/k4096", 1, {"sm_86", "sm_89", "sm_90"}},
      {"gemm/bf16/nn/m4096/n4096/k4096", 1, {"sm_90"}},
      {"rnn/gru,lstm/training/s64/h128,64,32/b32/w12", 2},
      {"rnn/gru,lstm/training/s64/h256,512,1024/b32/w32", 2},
      {"rnn/gru,lstm/training/s64/h256,512,1024/b32/w32/fp16", 1},
  };
  std::vector<Target> targets;
  for (const Target& pattern : patterns) {
    for (std::string& problem : families::expand_pattern(pattern.problem))
      targets.push_back({std::move(problem), pattern.least, pattern.architectures});
  }
  return targets;
}

bool applies_to(const Target& target, const Row& row) {
  return target.architectures.empty() || std::ranges::count(target.architectures, row.fact("gpu_arch")) > 0;
}

Target target_of(const Row& row) {
  std::vector<Target> own = list_targets();
  std::erase_if(own, [&](const Target& target) { return target.problem != row.problem.text; });
  const auto found = std::ranges::find_if(own, [&](const Target& target) { return applies_to(target, row); });
  return found != own.end() ? *found : own.at(0);
}

std::string why_no_verdict(const Target& target, const Row& ours) {
  if (!ours.timing) return "our row " + std::string(name_of(ours.status));
  if (!applies_to(target, ours)) return "the target is for " + join(target.architectures, ", ");
  if (!ours.metric("ratio_to_vendor")) return "NVIDIA's library has no time";
  if (ours.metric(kOtherProcesses.key) > 0) return "other processes were using the GPU";
  return ours.fact(results::kVendorDoubtFact);
}

}  // namespace

std::vector<std::string> target_cases() {
  std::vector<std::string> names;
  for (const Target& target : list_targets()) {
    if (std::ranges::count(names, target.problem) == 0) names.push_back(target.problem);
  }
  return names;
}

std::vector<TargetVerdict> judge_targets(std::span<const Row> rows) {
  std::vector<TargetVerdict> verdicts;
  for (const std::string& problem : target_cases()) {
    const Row* best = nullptr;
    for (const Row& row : rows) {
      if (row.backend != "cuda" || row.problem.text != problem || !row.ran()) continue;
      if (best == nullptr || (row.timing && (!best->timing || row.ms() < best->ms()))) best = &row;
    }
    if (best == nullptr) continue;
    const Target target = target_of(*best);
    TargetVerdict& verdict = verdicts.emplace_back(
        TargetVerdict{.problem = target.problem,
                      .least = target.least,
                      .ratio = best->metric("ratio_to_vendor"),
                      .ratio_tf32 = best->metric("ratio_to_vendor_tf32"),
                      .ours = std::string(trim(best->mode + ' ' + best->fact("variant"))),
                      .peer = best->fact(results::kVendorFact),
                      .reason = why_no_verdict(target, *best)});
    using enum TargetVerdict::Outcome;
    if (verdict.reason.empty()) verdict.outcome = verdict.ratio >= target.least ? met : missed;
  }
  return verdicts;
}

}  // namespace warpmark::bench
