// The forecaster's head and loss. Our layer and cuDNN's both end in these kernels, so that a ratio between
// the two is about the layer.
#pragma once

#include "harness/backends/gpu/linear.hpp"
#include "harness/backends/gpu/trainer.hpp"

namespace warpmark::cuda {

/// It works in FP32, whatever the layers do.
class Head {
 public:
  /// Its parameters start at `offset` of the packed ones.
  Head(const Gpu& gpu, const TrainingProblem& problem, std::size_t offset);

  std::size_t end() const { return linear_.end(); }

  /// `parameters` are the whole model's, and the head's are the last.
  void pack(std::span<const float> parameters, std::span<float> packed) const;
  void unpack(std::span<const float> packed, std::span<float> parameters) const;

  /// Its input, a row of final states for each of the batch, and their gradient.
  float* state() const { return state_.data(); }
  int state_stride() const { return linear_.stride(); }
  float* d_state() const { return d_state_.data(); }
  int d_state_stride() const { return padded(linear_.inputs); }

  void predict(const Network::Buffers& buffers, const kernels::Queue& queue) const;

  /// From state() to the loss and d_state(). Returns the product that gives the head's gradients, for the
  /// caller to launch.
  [[nodiscard]] kernels::Sgemm train(const Network::Buffers& buffers, const kernels::Loss& loss,
                                     bool may_fuse, const kernels::Queue& queue) const;

 private:
  TensorInfo weight_, bias_;
  int batch_;
  PackedLinear linear_;
  Buffer<float> state_, d_state_;
};

}  // namespace warpmark::cuda
