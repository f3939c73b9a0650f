#include "harness/backends/cuda/operations.hpp"
#include "kernels/gemm/planned.hpp"

namespace warpmark::cuda {
namespace {

kernels::Gemm<void> arguments(const GemmProblem& p, const void* a, const void* b, float* c) {
  return {p.m, p.n, p.k, a, p.lda, p.transpose_a, b, p.ldb, p.transpose_b, c, p.ldc, p.alpha, p.beta};
}

/// Mirrors are aligned, and so is null.
std::vector<kernels::GemmPlan> plans_for(const Gpu& gpu, const GemmProblem& p) {
  return kernels::gemm_plans(format_of(p.precision), arguments(p, nullptr, nullptr, nullptr),
                             gpu.properties().multiProcessorCount);
}

/// With no variant named, the choice by shape.
kernels::GemmPlan plan_for(const Gpu& gpu, const GemmProblem& p, const std::string& variant) {
  for (const kernels::GemmPlan& plan : plans_for(gpu, p)) {
    if (variant.empty() || plan.name(p.k) == variant) return plan;
  }
  throw Unsupported("there is no variant " + variant + " for this shape");
}

class GemmOperation final : public MirroredOperation {
 public:
  GemmOperation(const Gpu& gpu, const GemmProblem& p, const OperationRequest& request)
      : MirroredOperation(gpu, request),
        gemm_(
            arguments(p, device<void>(GemmProblem::a), device<void>(GemmProblem::b), device(GemmProblem::c))),
        plan_(plan_for(gpu, p, request.variant)),
        workspace_(kernels::workspace_bytes(plan_, gemm_), gpu.stream()) {
    notes = {{"variant", plan_.name(p.k)}, {"math", std::string(name_of(p.precision))}, {"output", "fp32"}};
  }

 private:
  void enqueue() override { kernels::gemm(plan_, gemm_, workspace_.data(), queue()); }

  kernels::Gemm<void> gemm_;
  kernels::GemmPlan plan_;
  Buffer<std::byte> workspace_;
};

}  // namespace

std::unique_ptr<Operation> make_operation(const Gpu& gpu, const GemmProblem& problem,
                                          const OperationRequest& request) {
  return std::make_unique<GemmOperation>(gpu, problem, request);
}

std::vector<std::string> gemm_variants(const Gpu& gpu, const GemmProblem& problem) {
  std::vector<std::string> names;
  for (const kernels::GemmPlan& plan : plans_for(gpu, problem)) names.push_back(plan.name(problem.k));
  return names;
}

}  // namespace warpmark::cuda
