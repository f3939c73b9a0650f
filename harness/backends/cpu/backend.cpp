#include "harness/core/backend.hpp"

#include <algorithm>
#include <limits>

#include "harness/backends/cpu/operations.hpp"
#include "reference/baseline/model.hpp"

namespace warpmark::cpu {
namespace {

class CpuTrainer final : public Trainer {
 public:
  CpuTrainer(const TrainingProblem& p, int threads)
      : problem_(p),
        model_({convert(p.model.cell), p.model.series, p.model.hidden, p.batch, p.window, p.model.layers,
                p.model.directions()},
               {p.adam.lr, p.adam.beta1, p.adam.beta2, p.adam.eps}, p.table, threads) {}

  void restart(std::span<const float> weights) override {
    model_.load(weights);
    losses_.assign(problem_.steps(), std::numeric_limits<float>::quiet_NaN());
    step_ = 0;
  }

  std::optional<double> run(std::size_t count) override {
    for (; count > 0; --count, ++step_)
      losses_[step_ % losses_.size()] = model_.train(problem_.targets(step_));
    return std::nullopt;
  }

  std::vector<float> weights() override { return model_.parameters(); }
  std::vector<float> gradients() override { return model_.gradients(); }
  std::vector<float> losses() override { return losses_; }

  std::vector<float> predict(std::span<const std::int32_t> targets) override {
    const auto series = static_cast<std::size_t>(problem_.model.series);
    const auto batch = static_cast<std::size_t>(problem_.batch);
    std::vector<float> out(targets.size() * series);
    for (std::size_t first = 0; first < targets.size(); first += batch) {
      model_.predict(targets.subspan(first, std::min(batch, targets.size() - first)),
                     std::span(out).subspan(first * series));
    }
    return out;
  }

 private:
  const TrainingProblem& problem_;
  baseline::Forecaster model_;
  std::vector<float> losses_;
  std::size_t step_ = 0;
};

class CpuBackend final : public Backend {
 public:
  explicit CpuBackend(const BackendOptions& options) : threads_(options.threads) {}

  Facts facts() const override {
    return {{"eigen", baseline::eigen_version()},
            {"threads", std::to_string(threads_)},
            {"vector_isa", WARPMARK_ISA}};
  }

  std::optional<std::string> refuses(const TrainingProblem& /*problem*/, Mode mode) const override {
    if (mode != Mode::eager) return kOnlyEager;
    return std::nullopt;
  }

  std::unique_ptr<Trainer> prepare(const TrainingProblem& problem, Mode /*mode*/) override {
    return std::make_unique<CpuTrainer>(problem, threads_);
  }

  /// In any precision it computes in FP32.
  std::optional<std::string> refuses_operation(const Problem& problem, Mode mode) const override {
    if (mode != Mode::eager) return kOnlyEager;
    const auto* copy = std::get_if<CopyProblem>(&problem);
    if (copy != nullptr && copy->route != CopyProblem::Route::within_device)
      return "the cpu needs no transfers";
    const auto* peak = std::get_if<PeakProblem>(&problem);
    if (peak != nullptr && peak->precision != Precision::fp32) return "the cpu has no tensor cores";
    return std::nullopt;
  }

  std::unique_ptr<Operation> prepare_operation(const OperationRequest& request) override {
    return make_operation(request, threads_);
  }

 private:
  static constexpr const char* kOnlyEager = "the cpu backend has only the eager mode";
  int threads_;
};

}  // namespace
}  // namespace warpmark::cpu

WARPMARK_BACKEND_MODULE(warpmark::cpu::CpuBackend)
