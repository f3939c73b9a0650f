#include "harness/backends/gpu/head.hpp"

namespace warpmark::cuda {

Head::Head(const Gpu& gpu, const TrainingProblem& problem, std::size_t offset)
    : weight_(problem.model.tensors()[4]),
      bias_(problem.model.tensors()[5]),
      batch_(problem.batch),
      linear_{1, problem.model.series, problem.model.directions() * problem.model.hidden, offset},
      state_(pack_inputs({}, batch_, linear_.inputs), gpu.stream()),
      d_state_(static_cast<std::size_t>(batch_) * d_state_stride(), gpu.stream()) {}

void Head::pack(std::span<const float> parameters, std::span<float> packed) const {
  linear_.pack(weight_.in(parameters), bias_.in(parameters), packed);
}

void Head::unpack(std::span<const float> packed, std::span<float> parameters) const {
  linear_.unpack(packed, weight_.in(parameters), bias_.in(parameters));
}

void Head::predict(const Network::Buffers& buffers, const kernels::Queue& queue) const {
  kernels::sgemm(linear_.forward(buffers.weights, state(), batch_, buffers.predictions).as<float>(), queue);
}

kernels::Sgemm Head::train(const Network::Buffers& buffers, const kernels::Loss& loss, bool may_fuse,
                           const kernels::Queue& queue) const {
  const kernels::Head fused{d_state_stride(), state_stride(), buffers.weights + linear_.offset, state(),
                            d_state()};
  if (may_fuse && kernels::can_fuse_head(fused, loss, queue.sm_count)) {
    kernels::head_and_loss(fused, loss, queue);
  } else {
    predict(buffers, queue);
    kernels::loss(loss, buffers.predictions, queue);
    kernels::sgemm(linear_.backward(buffers.weights, loss.d_predictions, batch_, d_state()).as<float>(),
                   queue);
  }
  return linear_.gradient(loss.d_predictions, state(), batch_, buffers.gradients).as<float>();
}

}  // namespace warpmark::cuda
