#include "bench/suites.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "bench/deepbench.hpp"
#include "bench/targets.hpp"
#include "harness/core/error.hpp"
#include "harness/engine/families/case.hpp"

namespace warpmark::bench {
namespace {

using Patterns = std::vector<std::string>;

Patterns smoke() {
  return {"add/n36",  // two [1, 3, 3, 4] tensors: all launch, and no work
          "gemm/fp32,fp16/nn/m1024/n1024/k1024", "rnn/gru/training/s64/h64/b32/w12",
          "train/gru/s276/h128/b32/w12"};
}

Patterns gemm() {
  Patterns patterns;
  for (const int size : {128, 256, 512, 1024, 2048, 4096, 8192, 10000}) {
    patterns.push_back(fmt::format("gemm/fp32,tf32,fp16,bf16/nn/m{0}/n{0}/k{0}", size));
    patterns.push_back(fmt::format("gemm/fp8/nt/m{0}/n{0}/k{0}", size));  // as cuBLASLt takes it on every GPU
  }
  patterns.insert(patterns.end(), kDeepBenchGemms.begin(), kDeepBenchGemms.end());
  return patterns;
}

Patterns rnn() {
  Patterns patterns{"rnn/gru,lstm,rnn-tanh,rnn-relu/inference,training/s64/h32,64,128,256/b32/w12",
                    "rnn/gru,lstm/inference/s64/h128/b32/w1/state"};
  patterns.insert(patterns.end(), kDeepBenchLayers.begin(), kDeepBenchLayers.end());
  return patterns;
}

Patterns train() {
  return {"train/gru,lstm,rnn-tanh,rnn-relu/s276/h64,128,256/b32/w12", "train/gru/s1/h64/b64/w12",
          "train/gru/s276/h128/b320/w12", "train/gru/s276/h128/b32/w120"};
}

Patterns models() {
  return {"rnn/lstm/training/s40/h40/b32/w48/l2/fp32,tf32,bf16",              // GluonTS's DeepAR
          "rnn/lstm,gru/training/s200/h200/b20/w35/l2/state/fp32,tf32,bf16",  // PyTorch's word language model
          "train/lstm/s276/h40,200/b32/w12/l2/fp32,bf16", "train/gru/s276/h200/b32/w12/l2/fp32,bf16",
          "rnn/lstm/training/s1312/h1024/b16/w200/l5/bi/ragged/fp16"};  // Deep Speech 2
}

Patterns ceilings() { return {"ceiling/copy,to-device,to-host,fma,tf32,fp16,bf16,fp8"}; }

constexpr std::array<std::pair<std::string_view, Patterns (*)()>, 7> kSuites{{{"smoke", smoke},
                                                                              {"gemm", gemm},
                                                                              {"rnn", rnn},
                                                                              {"train", train},
                                                                              {"models", models},
                                                                              {"ceilings", ceilings},
                                                                              {"targets", target_cases}}};

}  // namespace

std::vector<std::string> suite_names() {
  std::vector<std::string> names;
  names.reserve(kSuites.size());
  for (const auto& suite : kSuites) names.emplace_back(suite.first);
  return names;
}

std::vector<std::string> suite_cases(const std::string& suite) {
  for (const auto& [name, patterns] : kSuites) {
    if (name != suite) continue;
    std::vector<std::string> names;
    for (const std::string& pattern : patterns()) {
      for (std::string& one : families::expand_pattern(pattern)) names.push_back(std::move(one));
    }
    return names;
  }
  throw InputError(fmt::format("there is no suite '{}'", suite),
                   fmt::format("choose from {}", fmt::join(suite_names(), ", ")));
}

}  // namespace warpmark::bench
