#include "harness/backends/cuda/stack.hpp"

#include <utility>

#include "harness/core/half.hpp"
#include "kernels/gemm/planned.hpp"

namespace warpmark::cuda {
namespace {

using kernels::Path;

/// Calls visit(linear layer, weight, bias) for the parameters in PyTorch's order.
template <class T, class Visit>
void for_each_linear(std::span<const Stack::Level> levels, int directions, std::span<T> parameters,
                     Visit visit) {
  std::size_t count = 0;
  const auto next = [&](std::size_t size) {
    return parameters.subspan(std::exchange(count, count + size), size);
  };
  for (const Stack::Level& level : levels) {
    for (int direction = 0; direction < directions; ++direction) {
      const PackedLinear input = level.input.part(direction, directions);
      const std::size_t rows = static_cast<std::size_t>(input.groups) * input.group_size;
      const std::span weight_ih = next(rows * input.inputs), weight_hh = next(rows * input.group_size);
      visit(input, weight_ih, next(rows));
      visit(level.recurrent.part(direction, directions), weight_hh, next(rows));
    }
  }
}

}  // namespace

std::optional<std::string> Stack::refuses(const StackProblem& p) {
  constexpr double kLargest = 0x1p28;
  if (std::max({(p.steps + 1.0) * p.batch, 1.0 * p.hidden}) * p.directions() > kLargest ||
      p.inputs > kLargest)
    return "the kernels take at most 2^28 rows (batch × time steps) or columns";
  return std::nullopt;
}

Stack::Stack(const Gpu& gpu, const StackProblem& problem, Mode mode, const std::string& variant)
    : p_(problem),
      format_(format_of(p_.precision)),
      hidden_(padded(p_.hidden, format_)),
      cell_(kernels_of(p_.cell)),
      queue_(gpu.queue(mode)),
      paths_(choose_paths(gpu, p_, mode, variant)),
      lengths_(p_.ragged ? p_.lengths() : std::vector<int>(), queue_.stream),
      input_gates_(per_unit(samples(), cell_.gates)),
      carry_(per_unit(p_.batch, 1)),
      scratch_(per_unit(p_.batch, cell_.gates)),
      d_outputs_(per_unit(samples(), p_.training && p_.layers > 1 ? 1 : 0)),
      partial_sums_(paths_.forward == Path::steps || paths_.backward == Path::steps
                        ? std::size_t{1} * most_cooperating_blocks(queue_) * kernels::kPartialSums
                        : 0,
                    queue_.stream),
      counters_(std::vector<unsigned>(std::size_t{kernels::kCounterStride} * most_cooperating_blocks(queue_)),
                queue_.stream),
      d_input_gates_(gate_gradients(true)),
      d_state_gates_(gate_gradients(cell_.splits_gradients || p_.bidirectional)),
      narrow_weights_(0, queue_.stream) {
  for (int layer = 0; layer < p_.layers; ++layer)
    levels_.push_back(make_level(layer, layer == 0 ? 0 : size()));
  if (is_half(p_.precision)) narrow_weights_ = Buffer<std::byte>(2 * size(), queue_.stream);
}

Buffer<float> Stack::per_unit(int rows, int count) const {
  return {static_cast<std::size_t>(rows) * p_.directions() * count * hidden_, queue_.stream};
}

Buffer<std::byte> Stack::gate_gradients(bool needed) const {
  const std::size_t count = static_cast<std::size_t>(samples()) * p_.directions() * cell_.gates * hidden_;
  return {needed && p_.training ? count * bytes_of(format_) : 0, queue_.stream};
}

Buffer<std::byte> Stack::operand(std::size_t rows, int width) const {
  return {stored_as(pack_inputs({}, rows, width, format_), p_.precision), queue_.stream};
}

Stack::Level Stack::make_level(int layer, std::size_t offset) const {
  const int directions = p_.directions(), width = directions * p_.hidden;
  const PackedLinear input{directions * cell_.gates, p_.hidden, p_.inputs_of(layer), offset, format_};
  const PackedLinear recurrent{input.groups, p_.hidden, p_.hidden, input.end(), format_};
  const bool is_inner = layer + 1 < p_.layers;
  std::size_t other_bytes = 0;
  if (paths_.forward == Path::persistent && format_ != Format::fp32)
    other_bytes = sizeof(float) * (recurrent.end() - input.end());
  if (needs_transposed_weights(paths_.backward) && p_.training)
    other_bytes = static_cast<std::size_t>(recurrent.rows()) * hidden_ * bytes_of(format_);

  // With one direction, the states from step 1 on are the outputs already.
  Level level{.input = input,
              .recurrent = recurrent,
              .layer = {},
              .states = operand(static_cast<std::size_t>(samples() + p_.batch) * directions, p_.hidden),
              .outputs = operand(is_inner && p_.bidirectional ? samples() : 0, width),
              .saved = per_unit(samples(), p_.training ? cell_.saved_per_unit : 0),
              .d_carry = per_unit(p_.batch, 1),
              .d_initial = per_unit(p_.batch, p_.initial_state && p_.cell != Cell::gru ? 1 : 0),
              .other_weights = {other_bytes, queue_.stream}};
  level.layer = {.steps = p_.steps,
                 .batch = p_.batch,
                 .directions = directions,
                 .hidden = hidden_,
                 .units = p_.hidden,
                 .lengths = lengths_.data(),
                 .format = format_,
                 .transposed_weights = level.other_weights.data(),
                 .state_stride = recurrent.stride(),
                 .input_gates = input_gates_.data(),
                 .states = level.states.data(),
                 .saved = level.saved.data(),
                 .carry = carry_.data(),
                 .scratch = scratch_.data(),
                 .counters = counters_.data(),
                 .partial_sums = partial_sums_.data(),
                 .outputs = {level.outputs.data(), with_bias(width, format_), p_.hidden},
                 .output_format = format_,
                 .d_outputs = {is_inner ? d_outputs_.data() : nullptr, padded(width), p_.hidden},
                 .d_carry = level.d_carry.data(),
                 .d_input_gates = d_input_gates_.data(),
                 .d_state_gates = (d_state_gates_.size() > 0 ? d_state_gates_ : d_input_gates_).data()};
  return level;
}

void Stack::pack(std::span<const float> parameters, std::span<float> packed) const {
  for_each_linear(
      levels_, p_.directions(), parameters,
      [&](const PackedLinear& linear, auto weight, auto bias) { linear.pack(weight, bias, packed); });
}

void Stack::unpack(std::span<const float> packed, std::span<float> parameters) const {
  for_each_linear(
      levels_, p_.directions(), parameters,
      [&](const PackedLinear& linear, auto weight, auto bias) { linear.unpack(packed, weight, bias); });
}

void Stack::take_weights(const float* weights, std::vector<kernels::RowCopy> others) {
  weights_ = is_half(p_.precision) ? static_cast<const void*>(narrow_weights_.data()) : weights;
  const auto whole = [&](const PackedLinear& linear, void* to, Format to_format) {
    return kernels::RowCopy{
        weights + linear.offset, to,           linear.rows(), linear.stride(), linear.stride(),
        linear.stride(),         Format::fp32, to_format,     format_};
  };
  std::vector<kernels::RowCopy> turned;
  for (Level& level : levels_) {
    level.layer.weights = level.recurrent.own(weights_);
    for (const PackedLinear& linear : {level.input, level.recurrent}) {
      if (is_half(p_.precision))
        others.push_back(whole(linear, narrow_weights_.data() + 2 * linear.offset, format_));
    }
    if (level.other_weights.size() == 0) continue;
    if (paths_.forward == Path::persistent) {
      others.push_back(whole(level.recurrent, level.other_weights.data(), Format::fp32));
      level.layer.weights = level.other_weights.data();
      continue;
    }
    for (int direction = 0; direction < p_.directions(); ++direction) {
      const PackedLinear own = level.recurrent.part(direction, p_.directions());
      std::byte* to = level.other_weights.data() + level.other_weights.size() / p_.directions() * direction;
      turned.push_back(
          {weights + own.offset, to, own.rows(), hidden_, own.stride(), own.rows(), Format::fp32, format_});
    }
  }
  kernels::copy_rows(others, queue_);
  kernels::transpose_rows(turned, queue_);
}

const void* Stack::input_of(std::size_t layer, const void* x) const {
  if (layer == 0) return x;
  const kernels::Layer& below = levels_[layer - 1].layer;
  return p_.bidirectional ? below.outputs.data
                          : advanced(below.states, below.line(1) * below.state_stride, format_);
}

bool Stack::can_fold() const {
  const auto is_small = [this](const kernels::Gemm<void>& product) {
    return choose_tile(product.as<float>(), queue_.sm_count) == kernels::SgemmTile::small;
  };
  return is_grouped() && is_small(first().forward(nullptr, nullptr, samples(), nullptr)) &&
         std::ranges::all_of(levels_, [&](Level const& level) {
           PackedLinear widest =
               level.input.stride() > level.recurrent.stride() ? level.input : level.recurrent;
           widest.offset = 0;
           return is_small(widest.gradient(nullptr, nullptr, samples(), nullptr));
         });
}

void Stack::forward(const void* x, const kernels::Gather* gather) {
  for (std::size_t i = 0; i < levels_.size(); ++i) {
    const kernels::Gemm<void> projection =
        levels_[i].input.forward(weights_, input_of(i, x), samples(), input_gates_.data());
    if (i == 0 && gather != nullptr) {
      kernels::gather_and_project(*gather, projection.as<float>(), queue_);
    } else {
      kernels::multiply(format_, projection, queue_);
    }
    cell_.forward(levels_[i].layer, paths_.forward, queue_);
  }
}

void Stack::backward(const void* x, float* gradients, float* dx, std::span<const kernels::Sgemm> also,
                     const kernels::Adam* adam) {
  for (std::size_t i = levels_.size(); i-- > 0;) {
    const Level& level = levels_[i];
    cell_.backward(level.layer, paths_.backward, queue_);
    if (float* below = i > 0 ? d_outputs_.data() : dx)
      kernels::multiply(format_, level.input.backward(weights_, d_input_gates_.data(), samples(), below),
                        queue_);
    if (p_.initial_state) initial_gradient(level);
    // Last, since Adam changes the weights.
    weight_gradients(level, input_of(i, x), gradients, i == 0 ? also : also.first(0), adam);
  }
}

void Stack::weight_gradients(const Level& level, const void* x, float* gradients,
                             std::span<const kernels::Sgemm> also, const kernels::Adam* adam) const {
  const kernels::Gemm<void> input = level.input.gradient(d_input_gates_.data(), x, samples(), gradients);
  const PackedLinear one = level.recurrent.part(0, p_.directions());
  kernels::Gemm<void> recurrent =
      one.gradient(level.layer.d_state_gates, level.states.data(), samples(), gradients);
  recurrent.lda *= p_.directions();
  recurrent.ldb *= p_.directions();
  const kernels::Batch directions{p_.directions(), one.rows(), one.stride(),
                                  std::ptrdiff_t{one.rows()} * one.stride()};

  if (is_grouped()) {
    std::vector products{input.as<float>()};
    for (int i = 0; i < directions.count; ++i)
      products.push_back(directions.member(recurrent.as<float>(), i));
    products.insert(products.end(), also.begin(), also.end());
    return adam != nullptr ? kernels::gradients_and_adam(products, *adam, queue_)
                           : kernels::sgemm_group(products, queue_);
  }
  kernels::multiply(format_, input, queue_);
  kernels::multiply(format_, recurrent, queue_, directions);
  for (const kernels::Sgemm& product : also) kernels::sgemm(product, queue_);
}

/// A GRU's carry is its h, so the part that comes through the product is added to that.
void Stack::initial_gradient(const Level& level) const {
  kernels::Gemm<void> product =
      level.layer.state_gradient(0, cell_.gates, level.recurrent.own(weights_), level.d_state().data());
  product.beta = p_.cell == Cell::gru ? 1 : 0;
  kernels::multiply(format_, product, queue_,
                    level.layer.both_directions(cell_.gates * hidden_, cell_.gates, hidden_));
}

Facts Stack::facts() const {
  Facts all = paths_.facts();
  all["math"] = name_of(p_.precision);
  return all;
}

}  // namespace warpmark::cuda
