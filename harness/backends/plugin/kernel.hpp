// What a user implements to have one kernel of theirs checked and timed. warpmark owns the device, the
// tensors and the clock; the kernel only queues its work.
#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "harness/core/operation.hpp"
#include "kernels/device/queue.hpp"

namespace warpmark::plugin {

using kernels::Queue;

/// On the device, row-major, with the problem's leading dimensions.
struct GemmTensors {
  const float *a, *b;           // in FP32 and TF32; otherwise null
  const void *a_half, *b_half;  // in FP16, BF16 and FP8; otherwise null
  float* c;
};

/// On the device and dense, in the shapes that LayerProblem::Tensor gives. One that does not apply is null.
/// Gradients are to be written, not added to.
struct LayerTensors {
  const float *x, *weight_ih, *weight_hh, *bias_ih, *bias_hh, *h0, *c0, *dy;
  float *y, *cn, *dx, *dh0, *dc0, *d_weight_ih, *d_weight_hh, *d_bias_ih, *d_bias_hh;
};

/// In the shapes that StackProblem gives.
struct StackTensors : LayerTensors {
  const int* lengths;  // [B]; all T unless the problem is ragged
  const float *dhn, *dcn;
  float* hn;
};

/// Device memory that lives as long as the kernel object. It is uninitialised.
class Scratch {
 public:
  explicit Scratch(std::function<void*(std::size_t bytes)> allocate) : allocate_(std::move(allocate)) {}

  template <class T = float>
  T* allocate(std::size_t count) const {
    return static_cast<T*>(allocate_(count * sizeof(T)));
  }

 private:
  std::function<void*(std::size_t)> allocate_;
};

/// Why a kernel cannot do a problem, or nothing if it can.
using Refusal = std::optional<std::string>;

/// The GEMMs that a kernel takes. For any other rule, override refuses().
struct Constraints {
  int m_multiple = 1, n_multiple = 1, k_multiple = 1;
  bool dense = false;                // no gap between rows
  std::vector<std::string> layouts;  // of "nn", "nt", "tn" and "tt"; empty for all

  Refusal refuses(const GemmProblem& problem) const;
};

/// Each problem gets an object of its own. Objects are also made where there is no GPU, to ask them what they
/// support, so a constructor must not call CUDA.
template <class ProblemType, class Tensors>
class Kernel {
 public:
  using Base = Kernel;

  virtual ~Kernel() = default;

  /// A GEMM or a stack is offered each. A layer is held to the tolerance of the first. The tensors of layers
  /// and stacks stay float.
  virtual std::vector<Precision> precisions() const { return {Precision::fp32}; }

  /// Whether run() can be captured as a CUDA graph: it does not wait, allocate or use the default stream.
  virtual bool can_be_captured() const { return true; }

  /// `verify` draws cases that it accepts.
  virtual Refusal refuses(const ProblemType& /*problem*/) const { return std::nullopt; }

  /// Of a GEMM: the commonest refusals, in short.
  virtual Constraints constraints() const { return {}; }

  /// Once and untimed: workspaces, library handles, allow_dynamic_shared(). It may throw Unsupported.
  virtual void prepare(const ProblemType& /*problem*/, const Scratch& /*scratch*/) {}

  /// Untimed, whenever the weights have changed: for putting them into a layout of your own. A GEMM's weights
  /// are B. The other tensors are null.
  virtual void pack(const ProblemType& /*problem*/, const Tensors& /*weights*/, const Queue& /*queue*/) {}

  /// What is timed, and called many times in a row. It goes on `queue.stream`, or on streams that fork from
  /// it and join it again.
  virtual void run(const ProblemType& problem, const Tensors& tensors, const Queue& queue) = 0;
};

using GemmKernel = Kernel<GemmProblem, GemmTensors>;
using LayerKernel = Kernel<LayerProblem, LayerTensors>;
/// For the shapes that name layers, directions, lengths, no biases or a precision.
using StackKernel = Kernel<StackProblem, StackTensors>;

}  // namespace warpmark::plugin
