#pragma once

#include "harness/backends/cuda/paths.hpp"
#include "harness/backends/gpu/linear.hpp"
#include "kernels/basic/basic.hpp"
#include "kernels/train/folded.hpp"

namespace warpmark::cuda {

/// Recurrent layers on our kernels, with the activations that their two passes share.
class Stack {
 public:
  /// Why the kernels' 32-bit indices cannot hold this shape, or nothing.
  static std::optional<std::string> refuses(const StackProblem& problem);

  Stack(const Gpu& gpu, const StackProblem& problem, Mode mode, const std::string& variant);

  /// Each of its linear layers has the forward direction's rows and then the reverse's.
  struct Level {
    PackedLinear input, recurrent;
    kernels::Layer layer;  // the caller sets the views of states, and the top one's of outputs
    Buffer<std::byte> states, outputs;
    Buffer<float> saved, d_carry, d_initial;
    Buffer<std::byte> other_weights;  // rounded for Path::persistent, or transposed

    /// Of the initial h, [batch, directions, padded hidden]. That of c is `d_carry`.
    const Buffer<float>& d_state() const { return d_initial.size() > 0 ? d_initial : d_carry; }
  };
  std::span<Level> levels() { return levels_; }
  const PackedLinear& first() const { return levels_.front().input; }

  /// Of the packed parameters, which are floats.
  std::size_t size() const { return levels_.back().recurrent.end(); }
  /// From PyTorch's order, and back.
  void pack(std::span<const float> parameters, std::span<float> packed) const;
  void unpack(std::span<const float> packed, std::span<float> parameters) const;

  /// Whenever the weights have changed: makes the copies that a narrow format needs, and `others` with them.
  void take_weights(const float* weights, std::vector<kernels::RowCopy> others = {});

  /// For the input of a linear layer: [rows, with_bias(width)] in the format, zero but for its column of
  /// ones.
  Buffer<std::byte> operand(std::size_t rows, int width) const;

  /// Whether the two passes should be given a training step's gather and Adam, to do in their own launches.
  bool can_fold() const;

  /// `x` is [steps, batch, first().stride()], in the format. With `gather`, it is yet to be filled by that.
  void forward(const void* x, const kernels::Gather* gather = nullptr);

  /// Writes `gradients`, and `dx` if it is not null: [steps, batch, padded(inputs)]. `also` is launched with
  /// the products for the weights. With an initial state, its gradient is left in each level's d_state().
  void backward(const void* x, float* gradients, float* dx, std::span<const kernels::Sgemm> also = {},
                const kernels::Adam* adam = nullptr);

  Facts facts() const;

 private:
  Level make_level(int layer, std::size_t offset) const;
  Buffer<float> per_unit(int rows, int count) const;
  Buffer<std::byte> gate_gradients(bool needed) const;
  const void* input_of(std::size_t layer, const void* x) const;
  void weight_gradients(const Level& level, const void* x, float* gradients,
                        std::span<const kernels::Sgemm> also, const kernels::Adam* adam) const;
  void initial_gradient(const Level& level) const;
  /// Whether one launch gives all the weight gradients of a level.
  bool is_grouped() const { return paths_.forward != kernels::Path::op_by_op && format_ == Format::fp32; }
  int samples() const { return p_.steps * p_.batch; }

  StackProblem p_;
  Format format_;
  int hidden_;  // padded
  kernels::CellKernels cell_;
  kernels::Queue queue_;
  Paths paths_;
  Buffer<int> lengths_;
  // Each level has these in turn.
  Buffer<float> input_gates_, carry_, scratch_, d_outputs_, partial_sums_;
  Buffer<unsigned> counters_;
  Buffer<std::byte> d_input_gates_, d_state_gates_;
  std::vector<Level> levels_;
  Buffer<std::byte> narrow_weights_;
  const void* weights_ = nullptr;  // in the format
};

}  // namespace warpmark::cuda
