#include "harness/backends/cuda/operations.hpp"
#include "harness/backends/cuda/stack.hpp"

namespace warpmark::cuda {
namespace {

/// Weights and their gradients stay in our layout and format, as cuDNN's do in its own. Activations come and
/// go in PyTorch's, as floats, and the launches that convert them are timed with the rest.
class LayerOperation final : public MirroredOperation {
  using enum LayerProblem::Tensor;
  using enum StackProblem::FinalState;

 public:
  LayerOperation(const Gpu& gpu, const StackProblem& problem, const OperationRequest& request)
      : MirroredOperation(gpu, request),
        p_(problem),
        samples_(p_.steps * p_.batch),
        stack_(gpu, problem, request.mode, request.variant),
        weights_(stack_.size(), gpu.stream()),
        gradients_(p_.training ? weights_.size() : 0, gpu.stream()),
        x_(stack_.operand(samples_, p_.inputs)),
        dx_(p_.training && padded(p_.inputs) != p_.inputs ? std::size_t{1} * samples_ * padded(p_.inputs) : 0,
            gpu.stream()) {
    notes = stack_.facts();
    copies_in_.push_back({device(x), x_.data(), samples_, p_.inputs, p_.inputs, stack_.first().stride(),
                          Format::fp32, format_of(p_.precision)});
    if (dx_.size() > 0)
      copies_out_.push_back({dx_.data(), device(dx), samples_, p_.inputs, padded(p_.inputs), p_.inputs});
    for (int layer = 0; Stack::Level & level : stack_.levels()) connect(level, layer++);

    kernels::Layer& top = stack_.levels().back().layer;
    top.outputs = {device(y), p_.directions() * p_.hidden, p_.hidden};
    top.output_format = Format::fp32;
    top.d_outputs = {device(dy), p_.directions() * p_.hidden, p_.hidden};
  }

  void upload() override {
    MirroredOperation::upload();
    std::vector<float> packed(weights_.size());
    stack_.pack(join_parameters(p_, host_tensors()), packed);
    weights_.upload(packed);
    gradients_.fill_bytes(kNanBytes);
    gpu().explaining([this] { stack_.take_weights(weights_.data()); });
  }

  void download() override {
    MirroredOperation::download();
    std::vector<float> values(weights_.size());
    stack_.unpack(weights_.download(), values);
    split_parameters(p_, values, host_tensors(), weight_ih);
    if (!p_.training) return;
    stack_.unpack(gradients_.download(), values);
    split_parameters(p_, values, host_tensors(), d_weight_ih);
  }

 private:
  float* state_of(int tensor, int layer, int direction = 0) const {
    return device(tensor) == nullptr ? nullptr : device(tensor) + p_.part(tensor, layer, direction).offset;
  }

  /// The kernels read and write most states where the caller has them.
  void connect(Stack::Level& level, int layer) {
    kernels::Layer& own = level.layer;
    const std::ptrdiff_t apart = std::ptrdiff_t{p_.batch} * p_.hidden;
    own.initial_carry = {state_of(p_.cell == Cell::gru ? h0 : c0, layer), p_.hidden, apart};
    own.last = {state_of(hn, layer), p_.hidden, apart};
    own.last_carry = {state_of(cn, layer), p_.hidden, apart};
    own.d_last = {state_of(dhn, layer), p_.hidden, apart};
    own.d_last_carry = {state_of(dcn, layer), p_.hidden, apart};
    for (int direction = 0; direction < own.directions && p_.initial_state; ++direction) {
      copies_in_.push_back({state_of(h0, layer, direction),
                            advanced(own.states, own.line(0, 0, direction) * own.state_stride, own.format),
                            p_.batch, p_.hidden, p_.hidden, own.directions * own.state_stride, Format::fp32,
                            own.format});
      for (const auto& [from, tensor] : {std::pair{level.d_state().data(), dh0}, {own.d_carry, dc0}}) {
        if (device(tensor) == nullptr) continue;
        copies_out_.push_back({from + own.line(0, 0, direction) * own.hidden,
                               state_of(tensor, layer, direction), p_.batch, p_.hidden,
                               own.directions * own.hidden, p_.hidden});
      }
    }
  }

  void enqueue() override {
    kernels::copy_rows(copies_in_, queue());
    stack_.forward(x_.data());
    if (p_.training) stack_.backward(x_.data(), gradients_.data(), dx_.size() > 0 ? dx_.data() : device(dx));
    kernels::copy_rows(copies_out_, queue());
  }

  StackProblem p_;
  int samples_;
  Stack stack_;
  Buffer<float> weights_, gradients_;
  Buffer<std::byte> x_;
  Buffer<float> dx_;  // where the caller's rows are not whole vectors
  std::vector<kernels::RowCopy> copies_in_, copies_out_;
};

}  // namespace

std::unique_ptr<Operation> make_operation(const Gpu& gpu, const StackProblem& problem,
                                          const OperationRequest& request) {
  return std::make_unique<LayerOperation>(gpu, problem, request);
}

}  // namespace warpmark::cuda
