// A layer of DeepBench's size would take the oracle hours. It is checked on data that makes it behave as a
// small one does.
//
// Each unit, input and row of the large network is a copy of one in the small network. The copies of an input
// divide its weights among them, in random shares that add up to 1, so every sum comes out as the small
// network's. Gradients are divided in the same way. Each element of each result is then a known multiple of
// one of the oracle's, and every term of every sum bears on it.
#pragma once

#include "harness/core/operation.hpp"
#include "harness/engine/validate/expectation.hpp"
#include "reference/oracle/operations.hpp"

namespace warpmark::families {

/// Whether the oracle needs a Fold for it.
bool is_large(const StackProblem& problem);

/// One side of a matrix. Index i of the large one is `factor[i]` times index `original[i]` of the small one.
struct Axis {
  std::vector<std::size_t> original;
  std::vector<double> factor;
  std::size_t small = 0;

  /// End to end, each time with originals of its own.
  Axis repeated(int times) const;
  /// With factors of 1.
  Axis copied() const;
  Axis scaled(double by) const;
};

struct FoldedMatrix {
  Axis rows, columns;

  /// Makes `large` the copies of its first rows and columns, times `gain`.
  void unfold(std::span<float> large, double gain) const;

  /// The small matrix of which `large` is made.
  validate::Values fold(std::span<const float> large) const;

  /// Each element of the small matrix counts with the mean square error of its copies. Rows with a factor of
  /// 0 are not looked at.
  Check check(const validate::Expectation& small, std::span<const float> large) const;
};

/// A problem that is not large is its own small network.
class Fold {
 public:
  explicit Fold(const StackProblem& problem);

  const oracle::LayerShape& small() const { return small_; }

  /// A tensor, or for a weight, a bias or a gradient of one, its part in that layer.
  FoldedMatrix matrix(int tensor, int layer = 0) const;

 private:
  StackProblem p_;
  oracle::LayerShape small_;
  Axis inputs_, units_, rows_;
};

}  // namespace warpmark::families
