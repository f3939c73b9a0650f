// The cpu backend posing as cuda, cublas and cudnn on a GPU, with times that are made up. The environment
// sets:
//   HEALTHY_MODULE   the module to wrap
//   SCRIPT_START_S   how long each process takes to start
//   SCRIPT_SEARCH    what cudnn's algorithm `fast` does in place of working: hangs, fails or declines
//   SCRIPT_GEMM      gives every GEMM the variants `standard` and `fast`; if it is `wrong`, so is `fast`
//   SCRIPT_FUSED     names a variant that our layers have besides their own choice
#include <dlfcn.h>
#include <unistd.h>

#include <chrono>
#include <cstdlib>
#include <thread>
#include <utility>

#include "harness/core/backend.hpp"

namespace warpmark {
namespace {

using Milliseconds = std::chrono::duration<double, std::milli>;

std::string setting(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

/// Does the real work when it is checked, and takes `ms` a run when it is timed.
template <class Base>
class Paced : public Base {
 public:
  Paced(std::unique_ptr<Base> real, double ms, std::string variant)
      : real_(std::move(real)), ms_(ms), variant_(std::move(variant)) {}

  Measurement measure(std::size_t count, Method method) override {
    const double ms = ms_ * static_cast<double>(count) * (method == Method::cold ? 2 : 1);
    std::this_thread::sleep_for(Milliseconds(ms));
    return {ms, 1900};
  }

  Facts facts() const override { return {{"variant", variant_}}; }

 protected:
  std::unique_ptr<Base> real_;
  double ms_;
  std::string variant_;
};

class PacedOperation final : public Paced<Operation> {
 public:
  using Paced::Paced;

  void upload() override {
    real_->upload();
    is_new_ = true;
  }
  void download() override {
    if (std::exchange(is_new_, false)) real_->run(1);
    real_->download();
    if (!spoiled.empty()) spoiled.back() += 1;
  }
  std::optional<double> run(std::size_t count) override {
    const auto start = std::chrono::steady_clock::now();
    measure(count, Method::streaming);
    return Milliseconds(std::chrono::steady_clock::now() - start).count();
  }

  std::span<float> spoiled;  // an output

 private:
  bool is_new_ = false;
};

/// Steps are taken only when their result is read. Measuring energy asks for thousands that nobody reads.
class PacedTrainer final : public Paced<Trainer> {
 public:
  using Paced::Paced;

  std::optional<double> run(std::size_t count) override {
    owed_ += count;
    measure(count, Method::streaming);
    return std::nullopt;
  }
  void restart(std::span<const float> weights) override {
    owed_ = 0;
    real_->restart(weights);
  }
  std::vector<float> weights() override { return caught_up().weights(); }
  std::vector<float> gradients() override { return caught_up().gradients(); }
  std::vector<float> losses() override { return caught_up().losses(); }
  std::vector<float> predict(std::span<const std::int32_t> targets) override {
    return caught_up().predict(targets);
  }

 private:
  Trainer& caught_up() {
    if (owed_ > 0) real_->run(std::exchange(owed_, 0));
    return *real_;
  }

  std::size_t owed_ = 0;
};

class ScriptedGpu final : public Backend {
 public:
  explicit ScriptedGpu(const BackendOptions& options) : is_cudnn_(options.name.starts_with("cudnn")) {
    std::this_thread::sleep_for(std::chrono::seconds(std::stoi('0' + setting("SCRIPT_START_S"))));
    void* create = ::dlsym(::dlopen(setting("HEALTHY_MODULE").c_str(), RTLD_NOW), "warpmark_create_backend");
    real_.reset(reinterpret_cast<Backend* (*)(const BackendOptions&)>(create)(options));
  }

  Facts facts() const override {
    return {{"gpu", "Made-up GPU"},
            {"gpu_arch", "sm_89"},
            {"gpu_sms", "58"},
            {"gpu_uuid", "GPU-made-up"},
            {"gpu_clock_mhz", "2000"}};
  }

  std::optional<std::string> refuses(const TrainingProblem& /*problem*/, Mode /*mode*/) const override {
    return {};
  }
  std::optional<std::string> refuses_operation(const Problem& problem, Mode /*mode*/) const override {
    return real_->refuses_operation(problem, Mode::eager);
  }
  std::vector<std::string> variants(const Problem& problem) const override {
    const bool is_gemm = std::holds_alternative<GemmProblem>(problem);
    if (!is_gemm && !is_cudnn_ && !setting("SCRIPT_FUSED").empty()) return {setting("SCRIPT_FUSED")};
    return (is_gemm ? !setting("SCRIPT_GEMM").empty() : is_cudnn_)
               ? std::vector<std::string>{"standard", "fast"}
               : std::vector<std::string>{};
  }

  std::unique_ptr<Trainer> prepare(const TrainingProblem& problem, Mode /*mode*/) override {
    const double ms = time_of(problem.flop_per_step(), problem.variant);
    return std::make_unique<PacedTrainer>(real_->prepare(problem, Mode::eager), ms, problem.variant);
  }

  std::unique_ptr<Operation> prepare_operation(const OperationRequest& request) override {
    const double ms = time_of(flop_of(request.problem), request.variant) + bytes_of(request.problem) / 5e8;
    auto operation = std::make_unique<PacedOperation>(
        real_->prepare_operation({request.problem, Mode::eager, "", request.tensors}), ms, request.variant);
    if (request.variant == "fast" && setting("SCRIPT_GEMM") == "wrong")
      operation->spoiled = request.tensors[GemmProblem::c].values();
    return operation;
  }

 private:
  /// cuDNN's best takes four times as long as ours.
  double time_of(double flop, const std::string& variant) const {
    const std::string trouble = variant == "fast" ? setting("SCRIPT_SEARCH") : "";
    while (trouble == "hangs") ::pause();
    if (trouble == "fails") throw std::runtime_error("a made-up internal error");
    if (trouble == "declines") throw Unsupported("a made-up refusal");
    return (0.1 + flop / 2e10) * (is_cudnn_ ? 4 : 1) *
           (variant == "fast" || (variant.empty() && !is_cudnn_) ? 1 : 3);
  }

  bool is_cudnn_;
  std::unique_ptr<Backend> real_;
};

}  // namespace
}  // namespace warpmark

WARPMARK_BACKEND_MODULE(warpmark::ScriptedGpu)
