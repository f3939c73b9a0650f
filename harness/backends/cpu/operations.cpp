#include "harness/backends/cpu/operations.hpp"

#include <algorithm>

#include "reference/baseline/operations.hpp"

namespace warpmark::cpu {
namespace {

using Tensors = std::span<const HostTensor>;

/// Works on the harness's tensors where they lie.
template <class Work>
class InPlace final : public Operation {
 public:
  explicit InPlace(Work work) : work_(std::move(work)) {}

  std::optional<double> run(std::size_t count) override {
    for (; count > 0; --count) work_();
    return std::nullopt;
  }

 private:
  Work work_;
};

template <class Work>
std::unique_ptr<Operation> in_place(Work work) {
  return std::make_unique<InPlace<Work>>(std::move(work));
}

class LayerOperation final : public Operation {
  using enum LayerProblem::Tensor;
  using enum StackProblem::FinalState;

 public:
  LayerOperation(const StackProblem& p, Tensors tensors, int threads)
      : p_(p),
        tensors_(tensors),
        layer_(
            {convert(p.cell), p.inputs, p.hidden, p.steps, p.layers, p.directions(), p.lengths(), p.training},
            threads) {}

  void upload() override { layer_.load(join_parameters(p_, tensors_)); }

  std::optional<double> run(std::size_t count) override {
    for (; count > 0; --count) {
      layer_.run(
          {at(x), at(h0), at(c0), at(dy), at(dhn), at(dcn), at(y), at(hn), at(cn), at(dx), at(dh0), at(dc0)});
    }
    return std::nullopt;
  }

  void download() override { split_parameters(p_, layer_.gradients(), tensors_, d_weight_ih); }

 private:
  std::span<float> at(std::size_t tensor) const { return values_of(tensors_, tensor); }

  StackProblem p_;
  Tensors tensors_;
  baseline::Layer layer_;
};

}  // namespace

std::unique_ptr<Operation> make_operation(const OperationRequest& request, int threads) {
  const Tensors t = request.tensors;
  return std::visit(
      Overloads{[&](const GemmProblem& p) {
                  const baseline::Gemm::Shape shape{p.m,   p.n,   p.k,   p.transpose_a, p.transpose_b,
                                                    p.lda, p.ldb, p.ldc, p.alpha,       p.beta};
                  return in_place([t, gemm = std::make_unique<baseline::Gemm>(shape, threads)] {
                    gemm->run(t[0].values().data(), t[1].values().data(), t[2].values().data());
                  });
                },
                [&](const LayerProblem& p) -> std::unique_ptr<Operation> {
                  return std::make_unique<LayerOperation>(StackProblem{p}, t, threads);
                },
                [&](const StackProblem& p) -> std::unique_ptr<Operation> {
                  return std::make_unique<LayerOperation>(p, t, threads);
                },
                [](const CustomProblem&) -> std::unique_ptr<Operation> { throw Unsupported(kPlugInsOnly); },
                [&](const AddProblem&) {
                  return in_place([t] { baseline::add(t[0].values(), t[1].values(), t[2].values()); });
                },
                [&](const CopyProblem&) {
                  return in_place([=] { baseline::copy(t[0].values(), t[1].values(), threads); });
                },
                [&](const PeakProblem& p) {
                  return in_place(
                      [=] { baseline::peak_arithmetic(t[0].values(), t[1].values(), p.rounds, threads); });
                }},
      request.problem);
}

}  // namespace warpmark::cpu
