// How far from the oracle a right answer may be. Two things move it:
//
//  - rounding in long sums, which grows as the square root of their length;
//  - the problem's own conditioning: cancellation, saturation, an unstable recurrence, a ReLU at its kink.
//
// The first has a formula. The second is measured, by nudging every input a little and seeing how far the
// oracle's own answer moves. Neither looks at the result under test.
#pragma once

#include <cstddef>
#include <functional>
#include <span>
#include <string>
#include <vector>

#include "harness/core/row.hpp"

namespace warpmark::validate {

using Values = std::vector<double>;

struct Output {
  std::string name;
  Values values;
  int scale_group = 0;      // see Arithmetic::share_scale
  std::size_t columns = 0;  // if it is a matrix, whose wrong elements a failed check then describes
  Precision storage = Precision::fp32;  // that its elements are rounded to
  bool is_gradient = false;             // and so jumps where a ReLU's input crosses zero
  std::size_t terms = 0;                // of its own sums, where that is over Arithmetic::longest_sum
};

/// The oracle for one problem.
using Evaluate = std::function<std::vector<Output>(const std::vector<Values>& inputs)>;

/// How many times a step of the cell uses tanh on the way to its output.
constexpr int tanh_uses(Cell cell) { return cell == Cell::lstm ? 2 : cell == Cell::rnn_relu ? 0 : 1; }

/// That, if a row's facts include kApproximateTanh, and else 0.
int approximate_tanh_uses(const Facts& facts, Cell cell);

struct Arithmetic {
  Precision precision = Precision::fp32;  // of the operands; sums are always FP32
  std::size_t longest_sum = 1;
  /// The outputs of a group are parts of one vector, such as a gradient, so a part that has all but vanished
  /// is allowed the rounding of the whole.
  bool share_scale = false;
  int approximate_tanh = 0;  // uses of the instruction, one after another
};

/// Of a tensor, or of the difference between two.
struct Size {
  double norm = 0;
  double largest = 0;  // NaN leaves it alone; the norm catches that
};
Size size_of(const Values& values);
Size distance(const Values& a, const Values& b);

/// Half the distance from 1 to the next number.
constexpr double roundoff_of(Precision precision) {
  return precision == Precision::fp32 ? 0x1p-24 : precision == Precision::bf16 ? 0x1p-8 : 0x1p-11;
}

/// The relative error of the FP32 work: the sums, and exp, tanh and division.
double sum_rounding(const Arithmetic& arithmetic, const Output& output);

class Expectation {
 public:
  Expectation(Output reference, Size allowed) : reference_(std::move(reference)), allowed_(allowed) {}

  const std::string& name() const { return reference_.name; }
  const Values& values() const { return reference_.values; }

  /// Fails if `actual` has another length, or holds NaN.
  Check check(std::span<const float> actual) const;
  Check check(std::span<const double> actual) const;

  /// For a result whose distance from values() is known.
  Check judge(Size error) const;

 private:
  Output reference_;
  Size allowed_;
};

/// For each output, the error that any of its elements may have, however small the output is.
Values floors_of(const std::vector<Output>& reference, const Arithmetic& arithmetic);

/// Calls `evaluate` five times.
std::vector<Expectation> expect(const Evaluate& evaluate, const std::vector<Values>& inputs,
                                const Arithmetic& arithmetic);

/// |actual - reference| / |reference|, as a check.
Check check_number(std::string name, double actual, double reference, double tolerance);

inline Values widen(std::span<const float> values) { return {values.begin(), values.end()}; }

}  // namespace warpmark::validate
