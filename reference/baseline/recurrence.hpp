#pragma once

#include <span>
#include <vector>

#include "reference/baseline/linear.hpp"
#include "reference/baseline/model.hpp"

namespace warpmark::baseline {

/// One direction of a layer with its activations, in the order in which it takes the steps. Threads take
/// different batch rows through the whole of forward() and backward() with no barrier between them; threading
/// each small product instead gains little.
///
/// Sequences are batch-major, row `b * steps + t`, so a slice of the batch is a run of rows and the weight
/// gradients sum in one order however the batch was divided.
class Recurrence {
 public:
  /// `lengths` has the steps of each row, longest first, so that the rows with a step left are always a run.
  Recurrence(Cell cell, Index inputs, Index hidden, const std::vector<int>& lengths, Index steps,
             bool needs_input_gradient);

  Index padded_hidden() const { return hidden_; }
  std::size_t parameter_count() const;

  /// weight_ih, weight_hh, bias_ih, bias_hh.
  void load(std::span<const float> parameters);
  void store(Linear::Part part, std::span<float> parameters) const;

  /// Starts from x, and from step 0 of `before` and `carry`.
  void forward(Range rows);

  /// Starts from `dh` and `carry`, the gradients of the final h and c. With `dy`, adds a gradient to every
  /// step's output.
  void backward(Range rows, const Rows* dy);

  // After backward().
  void input_gradient(Range rows, Rows dx);
  /// Leaves the initial h's gradient in `dh` and c's in `carry`.
  void initial_gradient(Range rows);

  /// h after a step.
  const float* output(Index row, Index step) {
    return step + 1 < lengths_[row] ? before.rows()[row * steps_ + step + 1] : last.rows()[row];
  }

  /// The `part`th of `parts` of the work, once every row is through backward().
  void compute_gradient(Index part, Index parts);
  void update(const AdamStep& adam, Index part, Index parts);

  Matrix x;       // [batch * steps, inputs]
  Matrix before;  // [batch * steps, hidden]: h as each step finds it
  Matrix last;    // [batch, hidden]: h after the last step
  Matrix carry;   // [batch, hidden]
  Matrix dh;      // [batch, hidden]

 private:
  template <class C>
  void forward_with(Range rows);
  template <class C>
  void backward_with(Range rows, const Rows* dy);
  Rows at_step(Rows all, Index step, Range rows) const { return all.every(steps_, step).slice(rows); }
  /// Those of `rows` that have this step.
  Range live(Range rows, Index step) const;
  /// The part of a run of samples that belongs to `rows`.
  Range within(Range run, Range rows) const;
  Rows d_state_gates() { return (cell_ == Cell::gru ? state_gates_ : input_gates_).rows(); }

  Cell cell_;
  Index hidden_, steps_;
  std::vector<int> lengths_;
  std::vector<Range> samples_;  // the runs that are not padding
  Linear input_, recurrent_;
  Matrix input_gates_, state_gates_;  // [batch * steps, gates * hidden]
};

}  // namespace warpmark::baseline
