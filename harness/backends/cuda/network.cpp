#include "harness/backends/cuda/network.hpp"

#include "harness/backends/cuda/stack.hpp"
#include "harness/backends/gpu/head.hpp"

namespace warpmark::cuda {
namespace {

/// A fused step of a small model is five launches: gather and input projection, the forward recurrence, head
/// and loss, the backward recurrence, weight gradients and Adam.
class KernelNetwork final : public Network {
 public:
  KernelNetwork(const Gpu& gpu, const TrainingProblem& problem, Mode mode)
      : model_(problem.model),
        samples_(problem.window * problem.batch),
        fused_(mode == Mode::fused),
        queue_(gpu.queue(mode)),
        stack_(gpu, stack_of(problem), mode, problem.variant),
        head_(gpu, problem, stack_.size()),
        narrow_inputs_(stack_.operand(is_half(problem.precision) ? samples_ : 0, model_.series)) {
    kernels::Layer& top = stack_.levels().back().layer;
    top.last = {head_.state(), head_.state_stride(), model_.hidden};
    top.d_last = {head_.d_state(), head_.d_state_stride(), model_.hidden};
  }

  int input_stride() const override { return stack_.first().stride(); }
  int output_stride() const override { return padded(model_.series); }

  std::vector<float> pack_table(const TrainingProblem& problem) const override {
    return pack_inputs(problem.table, problem.table.size() / model_.series, model_.series,
                       stack_.first().format);
  }

  std::size_t packed_size() const override { return head_.end(); }

  std::vector<float> pack(std::span<const float> parameters) const override {
    std::vector<float> packed(packed_size());
    stack_.pack(parameters, packed);
    head_.pack(parameters, packed);
    return packed;
  }

  std::vector<float> unpack(std::span<const float> packed) const override {
    std::vector<float> parameters(model_.parameter_count());
    stack_.unpack(packed, parameters);
    head_.unpack(packed, parameters);
    return parameters;
  }

  void enqueue_predictions(const Buffers& buffers) override {
    forward(buffers);
    head_.predict(buffers, queue_);
  }

  void enqueue_gradients(const Buffers& buffers, const kernels::Loss& loss) override {
    const void* inputs = forward(buffers);
    stack_.backward(inputs, buffers.gradients, nullptr,
                    std::array{head_.train(buffers, loss, fused_, queue_)});
  }

  void enqueue_step(const Buffers& buffers, const Step& step, const kernels::Queue& queue) override {
    if (!stack_.can_fold()) return Network::enqueue_step(buffers, step, queue);
    stack_.take_weights(buffers.weights);
    stack_.forward(buffers.inputs, &step.gather);
    stack_.backward(buffers.inputs, buffers.gradients, nullptr,
                    std::array{head_.train(buffers, step.loss, fused_, queue_)}, &step.adam);
  }

  Facts facts() const override { return stack_.facts(); }

 private:
  /// Returns the inputs as the first layer reads them.
  const void* forward(const Buffers& buffers) {
    const bool is_narrow = narrow_inputs_.size() > 0;
    stack_.take_weights(buffers.weights,
                        {{buffers.inputs, narrow_inputs_.data(), is_narrow ? samples_ : 0, model_.series,
                          input_stride(), input_stride(), Format::fp32, stack_.first().format}});
    const void* inputs = is_narrow ? static_cast<const void*>(narrow_inputs_.data()) : buffers.inputs;
    stack_.forward(inputs);
    return inputs;
  }

  Model model_;
  int samples_;
  bool fused_;
  kernels::Queue queue_;
  Stack stack_;
  Head head_;
  Buffer<std::byte> narrow_inputs_;
};

}  // namespace

std::unique_ptr<Network> make_network(const Gpu& gpu, const TrainingProblem& problem, Mode mode) {
  return std::make_unique<KernelNetwork>(gpu, problem, mode);
}

}  // namespace warpmark::cuda
