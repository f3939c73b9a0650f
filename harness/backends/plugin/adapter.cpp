#include "harness/backends/plugin/adapter.hpp"

#include <algorithm>
#include <deque>
#include <utility>

#include "harness/backends/gpu/mirrored.hpp"
#include "harness/core/half.hpp"

namespace warpmark::plugin {
namespace {

GemmTensors weights_of(const GemmTensors& t) { return {nullptr, t.b, nullptr, t.b_half, nullptr}; }

LayerTensors weights_of(const LayerTensors& t) {
  LayerTensors weights{};
  weights.weight_ih = t.weight_ih;
  weights.weight_hh = t.weight_hh;
  weights.bias_ih = t.bias_ih;
  weights.bias_hh = t.bias_hh;
  return weights;
}

StackTensors weights_of(const StackTensors& t) {
  return {weights_of(static_cast<const LayerTensors&>(t)), nullptr, nullptr, nullptr, nullptr};
}

DeviceTensors weights_of(const DeviceTensors& t) { return t; }

bool is_about_capture(cudaError_t status) {
  return status == cudaErrorStreamCaptureUnsupported || status == cudaErrorStreamCaptureInvalidated ||
         status == cudaErrorStreamCaptureImplicit;
}

/// The runtime keeps the last error of a call that the plug-in tried and dealt with, even in an earlier case.
void forget_last_error() { static_cast<void>(cudaGetLastError()); }

template <class Base, class ProblemType, class Tensors>
class KernelOperation final : public cuda::MirroredOperation {
 public:
  KernelOperation(const cuda::Gpu& gpu, const OperationRequest& request, std::unique_ptr<Base> kernel)
      : MirroredOperation(gpu, request),
        problem_(std::get<ProblemType>(request.problem)),
        tensors_(addresses(problem_)),
        kernel_(std::move(kernel)) {
    notes = {{"math", std::string(name_of(problem_.precision))}};
    forget_last_error();
    kernel_->prepare(kernels_problem(), Scratch([this, stream = gpu.stream()](std::size_t bytes) -> void* {
                       return scratch_.emplace_back(bytes, stream).data();
                     }));
    forget_last_error();
  }

  /// The first check sees the run that follows pack(). Later ones see a run that follows a run, as timed ones
  /// do: a counter that only pack() resets would leave those with nothing to do.
  void upload() override {
    MirroredOperation::upload();
    gpu().explaining([this] {
      kernel_->pack(kernels_problem(), weights_of(tensors_), queue());
      check_launches();
    });
    cuda::check(cudaDeviceSynchronize(), "the plug-in's pack()");
    if (!std::exchange(was_packed_, true)) return;
    run(1);
    MirroredOperation::upload();
  }

  std::optional<double> run(std::size_t count) override {
    try {
      return MirroredOperation::run(count);
    } catch (const kernels::CudaError& error) {
      if (!is_about_capture(error.status())) throw;
      throw Unsupported(
          std::string("a graph cannot be made of a run() that waits, allocates or uses the default "
                      "stream, and can_be_captured() should say so (") +
          cudaGetErrorName(error.status()) + ')');
    }
  }

 private:
  void enqueue() override {
    kernel_->run(kernels_problem(), tensors_, queue());
    check_launches();
  }

  /// It outlives the kernel, which may keep a reference to it.
  const auto& kernels_problem() const {
    if constexpr (std::is_same_v<ProblemType, CustomProblem>)
      return problem_.sizes;
    else
      return problem_;
  }

  /// A launch with <<<...>>> returns no status.
  static void check_launches() { cuda::check(cudaGetLastError(), "a launch of the plug-in"); }

  GemmTensors addresses(const GemmProblem& p) const {
    using enum GemmProblem::Tensor;
    if (bytes_of(p.precision) < 4) return {nullptr, nullptr, device<void>(a), device<void>(b), device(c)};
    return {device(a), device(b), nullptr, nullptr, device(c)};
  }

  LayerTensors addresses(const LayerProblem& /*problem*/) const {
    using enum LayerProblem::Tensor;
    return {.x = device(x),
            .weight_ih = device(weight_ih),
            .weight_hh = device(weight_hh),
            .bias_ih = device(bias_ih),
            .bias_hh = device(bias_hh),
            .h0 = device(h0),
            .c0 = device(c0),
            .dy = device(dy),
            .y = device(y),
            .cn = device(cn),
            .dx = device(dx),
            .dh0 = device(dh0),
            .dc0 = device(dc0),
            .d_weight_ih = device(d_weight_ih),
            .d_weight_hh = device(d_weight_hh),
            .d_bias_ih = device(d_bias_ih),
            .d_bias_hh = device(d_bias_hh)};
  }

  StackTensors addresses(const StackProblem& p) {
    using enum StackProblem::FinalState;
    const std::vector<int> lengths = p.lengths();
    auto& on_device = scratch_.emplace_back(lengths.size() * sizeof(int), gpu().stream());
    on_device.upload(std::as_bytes(std::span(lengths)));
    return {addresses(static_cast<const LayerProblem&>(p)), reinterpret_cast<const int*>(on_device.data()),
            device(dhn), device(dcn), device(hn)};
  }

  DeviceTensors addresses(const CustomProblem& p) const {
    std::vector<void*> all(p.tensors.size());
    for (std::size_t i = 0; i < all.size(); ++i) all[i] = device<void>(i);
    return {p.tensors, all};
  }

  ProblemType problem_;
  std::deque<cuda::Buffer<std::byte>> scratch_;
  Tensors tensors_;
  bool was_packed_ = false;
  std::unique_ptr<Base> kernel_;  // after its scratch, and so destroyed before it
};

using GemmOperation = KernelOperation<GemmKernel, GemmProblem, GemmTensors>;
using LayerOperation = KernelOperation<LayerKernel, LayerProblem, LayerTensors>;
using StackOperation = KernelOperation<StackKernel, StackProblem, StackTensors>;
using CustomOperation = KernelOperation<CustomKernel, CustomProblem, DeviceTensors>;

}  // namespace

const KernelClass& Adapter::find(const std::string& variant) const {
  const auto found = std::ranges::find(classes_, variant, &KernelClass::variant);
  if (found == classes_.end()) throw Unsupported("the plug-in has no kernel " + variant);
  return *found;
}

Refusal Adapter::refuses_variant(const Problem& problem, Mode /*mode*/, const std::string& variant) const {
  return find(variant).refuses(problem);
}

void Adapter::define(CustomProblem& problem, const std::string& variant) const {
  if (const Refusal refusal = find(variant).refuses(problem)) throw Unsupported(*refusal);
  find(variant).define(problem);
}

std::unique_ptr<Operation> Adapter::prepare_operation(const OperationRequest& request) {
  using Made = std::unique_ptr<Operation>;
  const Overloads make{[&](std::unique_ptr<GemmKernel>&& kernel) -> Made {
                         return std::make_unique<GemmOperation>(gpu_, request, std::move(kernel));
                       },
                       [&](std::unique_ptr<LayerKernel>&& kernel) -> Made {
                         return std::make_unique<LayerOperation>(gpu_, request, std::move(kernel));
                       },
                       [&](std::unique_ptr<StackKernel>&& kernel) -> Made {
                         return std::make_unique<StackOperation>(gpu_, request, std::move(kernel));
                       },
                       [&](std::unique_ptr<CustomKernel>&& kernel) -> Made {
                         return std::make_unique<CustomOperation>(gpu_, request, std::move(kernel));
                       }};
  return gpu_.explaining([&] { return std::visit(make, find(request.variant).make()); });
}

}  // namespace warpmark::plugin
