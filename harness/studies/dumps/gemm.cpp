#include <fmt/core.h>

#include <algorithm>

#include "harness/engine/validate/mismatch.hpp"
#include "harness/studies/dumps/subject.hpp"
#include "reference/oracle/operations.hpp"

namespace warpmark::dumps {
namespace {

using validate::Values;
using Shape = std::vector<std::size_t>;

class GemmSubject final : public Subject {
 public:
  explicit GemmSubject(const Roles& roles) : a_(roles.at("a")), b_(roles.at("b")), c_(roles.at("c")) {
    const Shape c = as_matrix(c_, b_.shape.size() == 1);
    m_ = c[0];
    n_ = c[1];
    k_ = a_.values.size() / m_;
    axes_ = {layouts(a_, "a", {m_, k_}), layouts(b_, "b", {k_, n_}), layouts(c_, "c", {m_, n_})};
    if (std::ranges::any_of(axes_, &Axis::empty)) {
      throw InputError(fmt::format("{} is not a product of {} and {}", c_.label(), a_.label(), b_.label()),
                       "dump matrices a [m, k], b [k, n] and c [m, n]; a and b may be transposed");
    }
    if (b_.name.ends_with("weight") && b_.shape == Shape{n_, k_})  // nn.Linear's
      std::swap(axes_[1].front(), axes_[1].back());
    if (!roles.has("bias")) return;
    bias_ = roles.at("bias").values;
    if (bias_.size() != n_) {
      throw InputError(roles.at("bias").label() + " does not fit the other tensors",
                       fmt::format("it should be [{}], for the columns of {}", n_, c_.name));
    }
  }

  std::vector<Axis> axes() const override { return axes_; }

  std::string describe(const Convention& /*convention*/) const override {
    return fmt::format("a product with m {}, n {}, k {}{}", m_, n_, k_, bias_.empty() ? "" : ", plus a bias");
  }

  Posed pose(const Convention& convention, Extent extent) const override {
    const std::size_t m = extent == Extent::whole ? m_ : std::min<std::size_t>(m_, 8);
    Values a = convention.contains("transposed-a") ? transposed(a_.values, k_) : a_.values;
    a.resize(m * k_);
    // The oracle takes b's columns as rows.
    Values b = convention.contains("transposed-b") ? b_.values : transposed(b_.values, k_);
    const auto evaluate = [this, m](const std::vector<Values>& in, const oracle::Rounding& rounding) {
      const auto rounded = [](const oracle::Rounding::Rule& rule, Values values) {
        if (rule) rule(values);
        return values;
      };
      Values c = oracle::multiply(rounded(rounding.operands, in[0]), rounded(rounding.operands, in[1]),
                                  static_cast<int>(m), static_cast<int>(n_), static_cast<int>(k_));
      if (!bias_.empty()) {  // the product may be stored before its bias is added
        const Values bias = rounded(rounding.operands, in[2]);
        c = rounded(rounding.stored, std::move(c));
        for (std::size_t i = 0; i < c.size(); ++i) c[i] += bias[i % n_];
      }
      return std::vector<validate::Output>{{c_.name, rounded(rounding.stored, std::move(c))}};
    };
    Values c = convention.contains("transposed-c") ? transposed(c_.values, n_) : c_.values;
    c.resize(m * n_);
    return {{std::move(a), std::move(b), bias_}, evaluate, {std::move(c)}, {"c"}, k_, true};
  }

  Findings examine(const Convention& /*convention*/, const Posed& whole,
                   const Verdict& verdict) const override {
    const Values &c = whole.dumped[0], &expected = verdict.expected[0].values();
    if (validate::size_of(c).norm == 0) return {{c_.name + " is all zeros"}};
    const double allowed = verdict.checks[0].worst_tolerance * validate::size_of(expected).largest;
    std::string where =
        validate::describe_mismatch(c_.name, validate::Checked::all(m_, n_), c, expected, allowed);
    where.pop_back();  // a clause has no full stop
    Findings findings{{where}};
    if (m_ > 1 && differs_by_a_bias(c, expected)) {
      findings.clauses.emplace_back(
          bias_.empty() ? "every row is off by the same vector; if it has biases, dump those too"
                        : "every row is off by the same vector, as from a wrong bias");
    }
    return findings;
  }

 private:
  bool differs_by_a_bias(const Values& c, Values expected) const {
    const double error = validate::distance(c, expected).norm;
    Values means(n_);
    for (std::size_t i = 0; i < c.size(); ++i)
      means[i % n_] += (c[i] - expected[i]) / static_cast<double>(m_);
    for (std::size_t i = 0; i < c.size(); ++i) expected[i] += means[i % n_];
    return validate::distance(c, expected).norm < error / 4;
  }

  /// Leading axes count as rows, as in a matmul with a batch.
  static Shape as_matrix(const Named& tensor, bool is_column) {
    const std::size_t columns = is_column || tensor.shape.empty() ? 1 : tensor.shape.back();
    return {tensor.values.size() / columns, columns};
  }

  /// One of the right shape may still have been filled, or read, by columns.
  static Axis layouts(const Named& matrix, const std::string& role, const Shape& wanted) {
    const Shape shape = as_matrix(matrix, wanted[1] == 1 && matrix.values.size() == wanted[0]);
    const Choice turned{"transposed-" + role, matrix.name + " is transposed"};
    if (shape == wanted) return {{"plain-" + role, matrix.name + " is not transposed", true}, turned};
    return shape == Shape{wanted[1], wanted[0]} ? Axis{turned} : Axis{};
  }

  const Named &a_, &b_, &c_;
  std::size_t m_ = 0, n_ = 0, k_ = 0;
  Values bias_;
  std::vector<Axis> axes_;
};

}  // namespace

std::unique_ptr<Subject> gemm_subject(const Roles& roles) { return std::make_unique<GemmSubject>(roles); }

}  // namespace warpmark::dumps
