#include "reference/baseline/recurrence.hpp"

#include <algorithm>
#include <array>

#include "reference/baseline/cells.hpp"

namespace warpmark::baseline {
namespace {

Index gate_count(Cell cell) { return cell == Cell::gru ? 3 : cell == Cell::lstm ? 4 : 1; }

template <class Visit>
void with_cell(Cell cell, Visit visit) {
  switch (cell) {
    case Cell::gru:
      return visit(Gru{});
    case Cell::lstm:
      return visit(Lstm{});
    case Cell::rnn_tanh:
      return visit(RnnTanh{});
    case Cell::rnn_relu:
      return visit(RnnRelu{});
  }
}

template <class T>
std::array<std::span<T>, 4> split(std::span<T> parameters, const Linear& input, const Linear& recurrent) {
  const std::span<T> biases = parameters.subspan(input.weight_count() + recurrent.weight_count());
  return {parameters.first(input.weight_count()),
          parameters.subspan(input.weight_count(), recurrent.weight_count()),
          biases.first(input.bias_count()), biases.subspan(input.bias_count(), recurrent.bias_count())};
}

}  // namespace

Recurrence::Recurrence(Cell cell, Index inputs, Index hidden, const std::vector<int>& lengths, Index steps,
                       bool needs_input_gradient)
    : x(Matrix::with_ones(std::ssize(lengths) * steps, inputs)),
      before(Matrix::with_ones(std::ssize(lengths) * steps, round_up(hidden, kLanes))),
      last(std::ssize(lengths), hidden),
      carry(std::ssize(lengths), hidden),
      dh(std::ssize(lengths), hidden),
      cell_(cell),
      hidden_(round_up(hidden, kLanes)),
      steps_(steps),
      lengths_(lengths),
      input_({inputs, inputs, gate_count(cell), hidden, needs_input_gradient}),
      recurrent_({hidden, hidden_, gate_count(cell), hidden, true}),
      input_gates_(std::ssize(lengths) * steps, input_.outputs()),
      state_gates_(std::ssize(lengths) * steps, input_.outputs()) {
  for (Index first = 0; const int length : lengths) {
    if (samples_.empty() || samples_.back().end() < first) samples_.push_back({first, 0});
    samples_.back().count += length;
    first += steps;
  }
}

Range Recurrence::live(Range rows, Index step) const {
  while (rows.count > 0 && lengths_[rows.end() - 1] <= step) --rows.count;
  return rows;
}

Range Recurrence::within(Range run, Range rows) const {
  const Index first = std::max(run.first, rows.first * steps_);
  return {first, std::max<Index>(0, std::min(run.end(), rows.end() * steps_) - first)};
}

std::size_t Recurrence::parameter_count() const {
  return input_.weight_count() + recurrent_.weight_count() + 2 * input_.bias_count();
}

void Recurrence::load(std::span<const float> parameters) {
  const auto [weight_ih, weight_hh, bias_ih, bias_hh] = split(parameters, input_, recurrent_);
  input_.load(weight_ih, bias_ih);
  recurrent_.load(weight_hh, bias_hh);
}

void Recurrence::store(Linear::Part part, std::span<float> parameters) const {
  const auto [weight_ih, weight_hh, bias_ih, bias_hh] = split(parameters, input_, recurrent_);
  input_.store(part, weight_ih, bias_ih);
  recurrent_.store(part, weight_hh, bias_hh);
}

template <class C>
[[gnu::flatten]] void Recurrence::forward_with(Range rows) {
  for (const Range& run : samples_) {
    if (const Range own = within(run, rows); own.count > 0)
      input_.forward(x.rows().slice(own), input_gates_.rows().slice(own));
  }
  const Rows c = carry.rows().slice(rows), h_last = last.rows().slice(rows);
  for (Index step = 0; rows.count > 0; rows = live(rows, ++step)) {
    const Rows input = at_step(input_gates_.rows(), step, rows);
    const Rows state = at_step(state_gates_.rows(), step, rows);
    const Rows h = at_step(before.rows(), step, rows);
    const Rows h_next = at_step(before.rows(), std::min(step + 1, steps_ - 1), rows);
    recurrent_.forward(h, state);
    for (Index row = 0; row < rows.count; ++row) {
      float* h_after = step + 1 < lengths_[rows.first + row] ? h_next[row] : h_last[row];
      for (Index i = 0; i < hidden_; i += kLanes) {
        vector_at(h_after + i) =
            C::forward({{input[row] + i, hidden_}, {state[row] + i, hidden_}, h[row] + i, c[row] + i});
      }
    }
  }
}

template <class C>
[[gnu::flatten]] void Recurrence::backward_with(Range all_rows, const Rows* dy) {
  const Rows d_carry = carry.rows().slice(all_rows);
  for (Index step = lengths_[all_rows.first] - 1; step >= 0; --step) {
    const Range rows = live(all_rows, step);
    const Rows d_state = dh.rows().slice(rows);
    const Rows input = at_step(input_gates_.rows(), step, rows);
    const Rows state = at_step(state_gates_.rows(), step, rows);
    const Rows h = at_step(before.rows(), step, rows);
    for (Index row = 0; row < rows.count; ++row) {
      const float* own = dy != nullptr ? (*dy)[(rows.first + row) * steps_ + step] : nullptr;
      for (Index i = 0; i < hidden_; i += kLanes) {
        Vector gradient = vector_at(d_state[row] + i);
        if (own != nullptr) gradient += vector_at(own + i);
        C::backward({{input[row] + i, hidden_}, {state[row] + i, hidden_}, h[row] + i, d_carry[row] + i},
                    gradient);
      }
    }
    if (step > 0) recurrent_.backward(at_step(d_state_gates(), step, rows), d_state);
  }
}

void Recurrence::forward(Range rows) {
  with_cell(cell_, [&]<class C>(C) { forward_with<C>(rows); });
}

void Recurrence::backward(Range rows, const Rows* dy) {
  with_cell(cell_, [&]<class C>(C) { backward_with<C>(rows, dy); });
}

void Recurrence::input_gradient(Range rows, Rows dx) {
  for (const Range& run : samples_) {
    if (const Range own = within(run, rows); own.count > 0)
      input_.backward(input_gates_.rows().slice(own), dx.slice(own));
  }
}

void Recurrence::initial_gradient(Range rows) {
  recurrent_.backward(at_step(d_state_gates(), 0, rows), dh.rows().slice(rows));
  if (cell_ != Cell::gru) return;
  for (Index row = rows.first; row < rows.end(); ++row) {
    for (Index i = 0; i < hidden_; i += kLanes)
      vector_at(dh.rows()[row] + i) += vector_at(carry.rows()[row] + i);
  }
}

void Recurrence::compute_gradient(Index part, Index parts) {
  input_.compute_gradient(x.rows(), input_gates_.rows(), samples_, input_.panels().share(part, parts));
  recurrent_.compute_gradient(before.rows(), d_state_gates(), samples_,
                              recurrent_.panels().share(part, parts));
}

void Recurrence::update(const AdamStep& adam, Index part, Index parts) {
  input_.update(adam, input_.panels().share(part, parts));
  recurrent_.update(adam, recurrent_.panels().share(part, parts));
}

}  // namespace warpmark::baseline
