#include "reference/baseline/operations.hpp"

#include <algorithm>
#include <numeric>

#include "reference/baseline/stack.hpp"
#include "reference/baseline/team.hpp"

namespace warpmark::baseline {

namespace {

std::vector<Index> longest_first(const std::vector<int>& lengths) {
  std::vector<Index> order(lengths.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater{}, [&](Index row) { return lengths[row]; });
  return order;
}

std::vector<int> descending(std::vector<int> lengths) {
  std::ranges::sort(lengths, std::greater{});
  return lengths;
}

}  // namespace

/// Its rows are the stack's, and `order` gives the caller's row for each.
struct Layer::Impl {
  Impl(const Shape& s, int thread_count)
      : shape(s),
        threads(thread_count),
        order(longest_first(s.lengths)),
        lengths(descending(s.lengths)),
        stack({s.cell, s.inputs, s.hidden, s.steps, s.layers, s.directions, lengths, s.training, true}) {
    std::exclusive_scan(lengths.begin(), lengths.end(), std::back_inserter(steps_before), Index{0});
  }

  /// A row of one step, or of one part's state.
  template <class T>
  T* at(std::span<T> tensor, Index outer, Index row, Index width) const {
    return &tensor[(outer * std::ssize(order) + order[row]) * width];
  }

  /// Rows with the share of the steps that `even` has of the rows.
  Range balanced(Range even) const {
    const auto boundary = [&](Index row) {
      const Index steps = (steps_before.back() + lengths.back()) * row / std::ssize(order);
      return std::ranges::lower_bound(steps_before, steps) - steps_before.begin();
    };
    return {boundary(even.first), boundary(even.end()) - boundary(even.first)};
  }

  void read_state(std::span<const float> from, Index part, Index row, float* to) const {
    std::fill_n(to, round_up(shape.hidden, kLanes), 0.0F);
    if (!from.empty()) std::copy_n(at(from, part, row, shape.hidden), shape.hidden, to);
  }

  void write_state(const float* from, std::span<float> to, Index part, Index row) const {
    if (!to.empty()) std::copy_n(from, shape.hidden, at(to, part, row, shape.hidden));
  }

  void forward(const Tensors& t, Range rows) {
    const Index width = Index{shape.directions} * shape.hidden;
    for (Index row = rows.first; row < rows.end(); ++row) {
      for (Index time = 0; time < lengths[row]; ++time)
        stack.set_input(row, time, at(t.x, time, row, shape.inputs));
      for (Index i = 0; Recurrence & part : stack.parts()) {
        read_state(t.h0, i, row, part.before.rows()[row * shape.steps]);
        read_state(t.c0, i++, row, part.carry.rows()[row]);
      }
    }
    stack.forward(rows);
    for (Index row = rows.first; row < rows.end(); ++row) {
      for (Index time = 0; time < lengths[row]; ++time)
        stack.get_output(row, time, at(t.y, time, row, width));
      for (Index time = lengths[row]; time < shape.steps; ++time)
        std::fill_n(at(t.y, time, row, width), width, 0.0F);
      for (Index i = 0; Recurrence & part : stack.parts()) {
        write_state(part.last.rows()[row], t.hn, i, row);
        write_state(part.carry.rows()[row], t.cn, i++, row);
      }
    }
  }

  void backward(const Tensors& t, Range rows) {
    for (Index row = rows.first; row < rows.end(); ++row) {
      for (Index time = 0; time < lengths[row]; ++time)
        stack.set_output_gradient(row, time, at(t.dy, time, row, Index{shape.directions} * shape.hidden));
      for (Index i = 0; Recurrence & part : stack.parts()) {
        read_state(t.dhn, i, row, part.dh.rows()[row]);
        read_state(t.dcn, i++, row, part.carry.rows()[row]);
      }
    }
    stack.backward(rows);
    for (Recurrence& part : stack.parts()) {
      if (!t.dh0.empty()) part.initial_gradient(rows);
    }
    for (Index row = rows.first; row < rows.end(); ++row) {
      for (Index time = 0; time < lengths[row]; ++time)
        std::copy_n(stack.input_gradient(row, time), shape.inputs, at(t.dx, time, row, shape.inputs));
      for (Index i = 0; Recurrence & part : stack.parts()) {
        write_state(part.dh.rows()[row], t.dh0, i, row);
        write_state(part.carry.rows()[row], t.dc0, i++, row);
      }
    }
  }

  Shape shape;
  int threads;
  std::vector<Index> order;
  std::vector<int> lengths;
  std::vector<Index> steps_before;  // in the earlier rows
  Stack stack;
};

Layer::Layer(const Shape& shape, int threads) : impl_(std::make_unique<Impl>(shape, threads)) {}
Layer::~Layer() = default;

void Layer::load(std::span<const float> parameters) { impl_->stack.load(parameters); }

std::vector<float> Layer::gradients() const {
  std::vector<float> values(impl_->stack.parameter_count());
  impl_->stack.store(Linear::Part::gradients, values);
  return values;
}

void Layer::run(const Tensors& tensors) {
  const int threads = impl_->threads;
  for_batch_slices(threads, std::ssize(impl_->order), [&](Range even) {
    const Range rows = impl_->balanced(even);
    if (rows.count == 0) return;
    impl_->forward(tensors, rows);
    if (impl_->shape.training) impl_->backward(tensors, rows);
  });
  if (!impl_->shape.training) return;
  in_parallel(threads, threads, [&](Index part) {
    for (Recurrence& each : impl_->stack.parts()) each.compute_gradient(part, threads);
  });
}

void add(std::span<const float> a, std::span<const float> b, std::span<float> sum) {
  using In = Eigen::Map<const Eigen::ArrayXf>;
  Eigen::Map<Eigen::ArrayXf>(sum.data(), std::ssize(sum)) =
      In(a.data(), std::ssize(a)) + In(b.data(), std::ssize(b));
}

void copy(std::span<const float> from, std::span<float> to, int threads) {
  in_parallel(threads, threads, [&](Index part) {
    const Range range = Range{0, std::ssize(from)}.share(part, threads);
    std::copy_n(from.data() + range.first, range.count, to.data() + range.first);
  });
}

namespace {

/// Twelve independent sums cover the latency of two FMA pipes on every current x86 core.
template <std::size_t... I>
[[gnu::flatten]] void count_up(const float* in, float* out, int rounds, std::index_sequence<I...> /*sums*/) {
  static const volatile float kOpaqueOne = 1;
  const float one = kOpaqueOne;
  Vector sums[] = {vector_at(in + I * kLanes)...};
  for (int round = 0; round < rounds; ++round) ((sums[I] = sums[I] * one + one), ...);
  ((vector_at(out + I * kLanes) = sums[I]), ...);
}

}  // namespace

void peak_arithmetic(std::span<const float> in, std::span<float> out, int rounds, int threads) {
  in_parallel(threads, threads, [&](Index part) {
    const Range vectors = Range{0, std::ssize(in) / kLanes}.share(part, threads);
    Index i = vectors.first;
    for (; i + 12 <= vectors.end(); i += 12)
      count_up(&in[i * kLanes], &out[i * kLanes], rounds, std::make_index_sequence<12>());
    for (; i < vectors.end(); ++i)
      count_up(&in[i * kLanes], &out[i * kLanes], rounds, std::make_index_sequence<1>());
  });
}

}  // namespace warpmark::baseline
