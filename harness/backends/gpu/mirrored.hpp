#pragma once

#include <functional>

#include "harness/backends/gpu/replay.hpp"

namespace warpmark::cuda {

/// An operation on device copies of the harness's tensors, each stored as its TensorSpec says.
class MirroredOperation : public Operation {
 public:
  /// With a `storage` of FP16 or BF16, every tensor is stored so.
  MirroredOperation(const Gpu& gpu, const OperationRequest& request, Precision storage = Precision::fp32);

  void upload() override;
  void download() override;
  std::optional<double> run(std::size_t count) override { return replay().run(count); }
  Measurement measure(std::size_t count, Method method) override { return replay().measure(count, method); }
  Facts facts() const override;
  std::vector<KernelCounts> counts() const override {
    return replay_ ? replay_->counts() : std::vector<KernelCounts>{};
  }

 protected:
  /// Puts one run on gpu().stream(). In the graph modes it is called once, under capture.
  virtual void enqueue() = 0;

  /// A tensor on the device, by the problem's Tensor enum; null if it is empty, or not in the list.
  template <class T = float>
  T* device(std::size_t tensor) const {
    return static_cast<T*>(address(tensor));
  }
  std::span<float> host(std::size_t tensor) const { return values_of(tensors_, tensor); }
  std::span<const HostTensor> host_tensors() const { return tensors_; }

  const Gpu& gpu() const { return gpu_; }
  Mode mode() const { return mode_; }
  kernels::Queue queue() const { return gpu_.queue(mode_); }

  Facts notes;  // added to facts()

 private:
  void* address(std::size_t tensor) const;
  bool is_narrow(std::size_t tensor) const { return specs_[tensor].storage != Precision::fp32; }
  Replay& replay();

  const Gpu& gpu_;
  Mode mode_;
  std::span<const HostTensor> tensors_;
  std::vector<TensorSpec> specs_;
  std::vector<Buffer<std::byte>> mirrors_;
  std::optional<Replay> replay_;
};

/// For an operation that is no more than a function of its tensors.
class SimpleOperation final : public MirroredOperation {
 public:
  using MirroredOperation::device;
  using MirroredOperation::queue;
  using Enqueue = std::function<void(const SimpleOperation&)>;

  SimpleOperation(const Gpu& gpu, const OperationRequest& request, Enqueue work)
      : MirroredOperation(gpu, request), work_(std::move(work)) {}

 private:
  void enqueue() override { work_(*this); }
  Enqueue work_;
};

}  // namespace warpmark::cuda
