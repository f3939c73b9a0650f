#include "harness/engine/families/fold.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "harness/core/random.hpp"
#include "harness/engine/validate/cells.hpp"

namespace warpmark::families {
namespace {

using enum LayerProblem::Tensor;

constexpr double kOracleFlop = 4e8;

// Primes, so that no tile or stride that is off by one lands on a copy.
constexpr std::array kWidths{31, 13, 7};
constexpr int kRows = 3;

/// Indices of the same `kind` are copies of one another.
template <class Kind>
Axis shared_among_copies(int size, Kind kind, Random& random) {
  Axis axis;
  std::map<decltype(kind(0)), std::size_t> originals;
  std::vector<double> totals;
  for (int i = 0; i < size; ++i) {
    axis.original.push_back(originals.try_emplace(kind(i), originals.size()).first->second);
    totals.resize(originals.size());
    totals[axis.original.back()] += axis.factor.emplace_back(1 + random.symmetric(0.5));
  }
  for (std::size_t i = 0; i < axis.factor.size(); ++i) axis.factor[i] /= totals[axis.original[i]];
  axis.small = originals.size();
  return axis;
}

double copies_along(const Axis& axis) {
  return static_cast<double>(axis.original.size()) / static_cast<double>(axis.small);
}

std::vector<std::size_t> first_copies(const Axis& axis) {
  std::vector<std::size_t> first(axis.small);
  for (std::size_t i = axis.original.size(); i-- > 0;) first[axis.original[i]] = i;
  return first;
}

std::vector<double> copies_of_each(const Axis& axis) {
  std::vector<double> copies(axis.small);
  for (const std::size_t original : axis.original) ++copies[original];
  return copies;
}

}  // namespace

bool is_large(const StackProblem& p) {
  const double width = 1.0 * p.layers * p.directions() * p.hidden + p.inputs;
  return flop_of(p) > kOracleFlop || width * p.steps * p.batch > 2e6;
}

Axis Axis::repeated(int times) const {
  Axis all;
  for (int time = 0; time < times; ++time, all.small += small) {
    for (const std::size_t index : original) all.original.push_back(all.small + index);
    all.factor.insert(all.factor.end(), factor.begin(), factor.end());
  }
  return all;
}

Axis Axis::copied() const { return {original, std::vector<double>(factor.size(), 1), small}; }

Axis Axis::scaled(double by) const {
  Axis axis = *this;
  for (double& each : axis.factor) each *= by;
  return axis;
}

void FoldedMatrix::unfold(std::span<float> large, double gain) const {
  if (large.empty()) return;
  const validate::Values small = FoldedMatrix{rows.copied(), columns.copied()}.fold(large);
  auto next = large.begin();
  for (std::size_t i = 0; i < rows.original.size(); ++i) {
    const double* line = &small[rows.original[i] * columns.small];
    for (std::size_t j = 0; j < columns.original.size(); ++j)
      *next++ = static_cast<float>(gain * rows.factor[i] * columns.factor[j] * line[columns.original[j]]);
  }
}

validate::Values FoldedMatrix::fold(std::span<const float> large) const {
  validate::Values small;
  if (large.empty()) return small;
  const std::vector<std::size_t> first_columns = first_copies(columns);
  for (const std::size_t i : first_copies(rows)) {
    for (const std::size_t j : first_columns)
      small.push_back(large[i * columns.original.size() + j] / (rows.factor[i] * columns.factor[j]));
  }
  return small;
}

Check FoldedMatrix::check(const validate::Expectation& small, std::span<const float> large) const {
  const std::vector<double> row_copies = copies_of_each(rows), column_copies = copies_of_each(columns);
  const std::size_t width = columns.original.size();
  const auto expected = [&](std::size_t i, std::size_t j) {
    return small.values()[rows.original[i] * columns.small + columns.original[j]];
  };
  validate::Size error;
  std::size_t worst = 0;
  for (std::size_t i = 0; i < rows.original.size(); ++i) {
    for (std::size_t j = 0; j < width && rows.factor[i] != 0; ++j) {
      const double off =
          std::abs(large[i * width + j] / (rows.factor[i] * columns.factor[j]) - expected(i, j));
      error.norm += off * off / (row_copies[rows.original[i]] * column_copies[columns.original[j]]);
      if (off > error.largest || std::isnan(off)) worst = i * width + j;
      error.largest = std::max(error.largest, off);
    }
  }
  error.norm = std::sqrt(error.norm);
  Check check = small.judge(error);
  if (const std::size_t i = worst / width, j = worst % width; !check.passed()) {
    check.detail = fmt::format("The worst is {}[{}, {}] = {:.7g}, expected {:.7g}.", small.name(), i, j,
                               large[worst], rows.factor[i] * columns.factor[j] * expected(i, j));
  }
  return check;
}

Fold::Fold(const StackProblem& problem) : p_(problem) {
  const bool folds = is_large(p_);
  const std::vector<int> lengths = p_.lengths();
  Random random(0);
  rows_ = shared_among_copies(
      p_.batch, [&](int row) { return std::pair(lengths[row], folds ? row % kRows : row); }, random);

  StackProblem small = p_;
  small.batch = static_cast<int>(rows_.small);
  small.ragged = false;
  for (const int width : kWidths) {
    if (!folds) break;
    small.inputs = std::min(p_.inputs, width);
    small.hidden = std::min(p_.hidden, width);
    if (!is_large(small)) break;
  }
  inputs_ = shared_among_copies(p_.inputs, [&](int i) { return i % small.inputs; }, random);
  units_ = shared_among_copies(p_.hidden, [&](int i) { return i % small.hidden; }, random);

  small_ = {validate::oracle_cell(p_.cell),
            small.inputs,
            small.hidden,
            small.batch,
            p_.steps,
            p_.layers,
            p_.directions()};
  if (!p_.ragged) return;
  for (const std::size_t row : first_copies(rows_)) small_.lengths.push_back(lengths[row]);
}

FoldedMatrix Fold::matrix(int tensor, int layer) const {
  const Axis gates = units_.repeated(gate_count(p_.cell)), outputs = units_.repeated(p_.directions());
  const Axis& inputs = layer == 0 ? inputs_ : outputs;
  const Axis one{{0}, {1}, 1};
  const int parts = p_.layers * p_.directions();
  // The large network's gradients get the size of the small one's, and so come as near to underflow.
  const double gain = copies_along(units_) * copies_along(rows_);
  switch (tensor) {
    case x:
      return {rows_.copied().repeated(p_.steps), inputs_.copied()};
    case y:
      return {rows_.copied().repeated(p_.steps), outputs.copied()};
    case weight_ih:
      return {gates.copied(), inputs};
    case weight_hh:
      return {gates.copied(), units_};
    case bias_ih:
    case bias_hh:
      return {one, gates.copied()};
    case h0:
    case c0:
    case cn:
    case StackProblem::hn:
      return {rows_.copied().repeated(parts), units_.copied()};
    case dy:
      return {rows_.repeated(p_.steps), outputs.scaled(gain)};
    case dx: {
      Axis samples = rows_.repeated(p_.steps);
      for (std::size_t i = 0; i < samples.factor.size() && p_.ragged; ++i) {
        const std::size_t row = i % rows_.original.size(), step = i / rows_.original.size();
        if (std::cmp_greater_equal(step, small_.lengths[rows_.original[row]])) samples.factor[i] = 0;
      }
      return {samples, inputs_.scaled(gain)};
    }
    case d_weight_ih:
      return {gates.scaled(gain), inputs.copied()};
    case d_weight_hh:
      return {gates.scaled(gain), units_.copied()};
    case d_bias_ih:
    case d_bias_hh:
      return {one, gates.scaled(gain)};
    default:  // the gradient of a state
      return {rows_.repeated(parts), units_.scaled(gain)};
  }
}

}  // namespace warpmark::families
