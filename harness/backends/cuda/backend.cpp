#include "harness/backends/cuda/network.hpp"
#include "harness/backends/cuda/operations.hpp"
#include "harness/backends/cuda/stack.hpp"
#include "harness/core/emulator.hpp"
#include "kernels/gemm/tensor_gemm.hpp"

namespace warpmark::cuda {
namespace {

class CudaBackend final : public Backend {
 public:
  explicit CudaBackend(const BackendOptions& options) : gpu_(options.device) {}

  Facts facts() const override { return gpu_.facts(); }

  std::optional<std::string> refuses(const TrainingProblem& problem, Mode mode) const override {
    return refuses_operation(stack_of(problem), mode);
  }

  std::unique_ptr<Trainer> prepare(const TrainingProblem& problem, Mode mode) override {
    return gpu_.explaining(
        [&] { return make_trainer(gpu_, problem, mode, make_network(gpu_, problem, mode)); });
  }

  std::optional<std::string> refuses_operation(const Problem& problem, Mode /*mode*/) const override {
    const auto needs_tensor_cores = [this](const auto& p) -> std::optional<std::string> {
      if (p.precision == Precision::fp8) return refuses_fp8();
      if (p.precision == Precision::fp32 || gpu_.explaining(kernels::tensor_gemm_is_available))
        return std::nullopt;
      return std::string(name_of(p.precision)) + " needs sm_80 or later, in the GPU and in the build";
    };
    return std::visit(
        Overloads{[&](const GemmProblem& p) { return needs_tensor_cores(p); },
                  [&](const PeakProblem& p) -> std::optional<std::string> {
                    // There ptxas makes FP16 products and an addition of each, and would move the products
                    // out of the loop.
                    if (p.precision == Precision::fp8 && gpu_.architecture() >= 90 &&
                        gpu_.architecture() < 120)
                      return "from sm_90 to sm_110, mma.sync has no fp8 rate of its own";
                    return needs_tensor_cores(p);
                  },
                  [&](const LayerProblem& p) {
                    const std::optional<std::string> refusal = needs_tensor_cores(p);
                    return refusal ? refusal : Stack::refuses(as_stack(problem).value_or(StackProblem{p}));
                  },
                  [](const CustomProblem&) -> std::optional<std::string> { return kPlugInsOnly; },
                  [](const AddProblem&) -> std::optional<std::string> { return std::nullopt; },
                  [](const CopyProblem&) -> std::optional<std::string> { return std::nullopt; }},
        problem);
  }

  std::unique_ptr<Operation> prepare_operation(const OperationRequest& request) override {
    return gpu_.explaining([&] {
      return std::visit(
          Overloads{
              [](const CustomProblem&) -> std::unique_ptr<Operation> { throw Unsupported(kPlugInsOnly); },
              [&](const LayerProblem& layer) { return make_operation(gpu_, StackProblem{layer}, request); },
              [&](const auto& problem) { return make_operation(gpu_, problem, request); }},
          request.problem);
    });
  }

  std::vector<std::string> variants(const Problem& problem) const override {
    if (const std::optional<StackProblem> stack = as_stack(problem))
      return refuses_operation(problem, Mode::fused) ? std::vector<std::string>{} : other_paths(gpu_, *stack);
    const auto* gemm = std::get_if<GemmProblem>(&problem);
    if (gemm == nullptr || refuses_operation(problem, Mode::eager)) return {};
    return gemm_variants(gpu_, *gemm);
  }

 private:
  std::optional<std::string> refuses_fp8() const {
    if (emulator_hooks() != nullptr && gpu_.architecture() > 100)
      return "the emulator does not know the fp8 arithmetic of GPUs after sm_100";
    if (gpu_.explaining(kernels::fp8_gemm_is_available)) return std::nullopt;
    return "fp8 needs sm_89 or later, in the GPU and in the build, and CUDA 12.4 or later";
  }

  Gpu gpu_;
};

}  // namespace
}  // namespace warpmark::cuda

WARPMARK_BACKEND_MODULE(warpmark::cuda::CudaBackend)
