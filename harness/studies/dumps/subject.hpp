// A dumped operation, and the ways in which its numbers might have been meant.
#pragma once

#include <algorithm>
#include <memory>
#include <optional>
#include <set>

#include "harness/engine/validate/expectation.hpp"
#include "harness/studies/dumps/roles.hpp"
#include "reference/oracle/model.hpp"

namespace warpmark::dumps {

struct Choice {
  std::string word;         // for --assume
  std::string meaning;      // a clause: "the reset gate is applied before the product"
  bool is_obvious = false;  // not worth saying, unless as a cause
  bool is_rare = false;     // tried late, where there is no time to try all
};

/// Alternatives that the shapes allow, of which one holds. The first is taken unless the user says otherwise.
using Axis = std::vector<Choice>;

/// A word from each axis.
using Convention = std::set<std::string>;

/// The dump as the oracle is to see it.
struct Posed {
  using Evaluate = std::function<std::vector<validate::Output>(const std::vector<validate::Values>& inputs,
                                                               const oracle::Rounding& rounding)>;

  std::vector<validate::Values> inputs;
  Evaluate evaluate;                     // its outputs have the file's names
  std::vector<validate::Values> dumped;  // in the order of those
  std::vector<std::string> roles;        // likewise
  std::size_t longest_sum = 1;
  bool is_product = false;  // so no narrow value need lie between its inputs and its result
  int tanh_uses = 0;
  bool has_kinks = false;
};

/// How each of Posed::dumped compares with the oracle.
struct Verdict {
  std::vector<validate::Expectation> expected;
  std::vector<Check> checks;

  bool passed() const { return std::ranges::all_of(checks, &Check::passed); }
};

/// What the evidence shows of an error that no convention explains.
struct Findings {
  std::vector<std::string> clauses;
  bool name_the_cause = false;
};

class Subject {
 public:
  enum class Extent {
    whole,
    glimpse,  // a few rows and steps, with no gradients: enough to tell conventions apart
  };

  virtual ~Subject() = default;

  virtual std::vector<Axis> axes() const = 0;
  virtual std::string describe(const Convention& convention) const = 0;
  virtual Posed pose(const Convention& convention, Extent extent) const = 0;
  virtual Findings examine(const Convention& convention, const Posed& whole,
                           const Verdict& verdict) const = 0;

  /// About how many numbers a glimpse reads.
  virtual double glimpse_cost(const Convention& /*convention*/) const { return 1; }

  /// A rough error that ranks conventions for far less than a glimpse, if the dump allows one.
  virtual std::optional<double> rough_error(const Convention& /*convention*/) const { return std::nullopt; }
};

// `roles` must outlive them. They throw InputError for shapes that do not fit together.
std::unique_ptr<Subject> layer_subject(const Roles& roles);
std::unique_ptr<Subject> gemm_subject(const Roles& roles);

/// Of a row-major matrix with this many rows.
inline validate::Values transposed(std::span<const double> values, std::size_t rows) {
  const std::size_t columns = values.size() / rows;
  validate::Values result(values.size());
  for (std::size_t row = 0; row < rows; ++row) {
    for (std::size_t column = 0; column < columns; ++column)
      result[column * rows + row] = values[row * columns + column];
  }
  return result;
}

}  // namespace warpmark::dumps
