#include "harness/engine/families/layer_check.hpp"

#include "harness/engine/families/fold.hpp"
#include "harness/engine/validate/narrow.hpp"

namespace warpmark::families {
namespace {

using namespace validate;
using enum LayerProblem::Tensor;
using enum StackProblem::FinalState;
using Tensors = std::span<const HostTensor>;

constexpr std::array<int, 6> kInputs{x, h0, c0, dy, dhn, dcn};  // as oracle::LayerInputs has them
constexpr std::array<int, 4> kParameters{weight_ih, weight_hh, bias_ih, bias_hh};
constexpr std::array<int, 4> kParameterGradients{d_weight_ih, d_weight_hh, d_bias_ih, d_bias_hh};

/// A tensor, or one direction of one layer of it.
struct Piece {
  int tensor;
  std::string suffix;
  std::span<float> values;  // empty if the problem has none
  FoldedMatrix matrix;

  std::size_t small_size() const { return matrix.rows.small * matrix.columns.small; }
};

/// In PyTorch's order.
std::vector<Piece> pieces_of(const StackProblem& p, const Fold& fold, Tensors tensors,
                             const std::array<int, 4>& kinds) {
  std::vector<Piece> pieces;
  for (int layer = 0; layer < p.layers; ++layer) {
    for (int direction = 0; direction < p.directions(); ++direction) {
      for (const int tensor : kinds) {
        pieces.push_back({tensor, layer_suffix(layer, direction),
                          p.part(tensor, layer, direction).in(values_of(tensors, tensor)),
                          fold.matrix(tensor, layer)});
      }
    }
  }
  return pieces;
}

class Checker {
 public:
  Checker(const StackProblem& problem, const Evidence& evidence)
      : p_(problem),
        evidence_(evidence),
        fold_(problem),
        specs_(tensors_of(problem)),
        is_stack_(evidence.tensors.size() > hn) {
    for (const int tensor : std::array<int, 6>{y, hn, cn, dx, dh0, dc0})
      results_.push_back({tensor, "", values_of(evidence.tensors, tensor), fold_.matrix(tensor)});
    std::ranges::move(pieces_of(p_, fold_, evidence.tensors, kParameterGradients),
                      std::back_inserter(results_));
  }

  std::vector<Check> check() const {
    const std::vector<Expectation> expected = expectations();
    std::vector<Check> checks;
    for (const Piece& piece : results_) {
      if (piece.values.empty()) continue;
      const Expectation& expectation = expected[checks.size()];
      checks.push_back(is_large(p_) ? piece.matrix.check(expectation, piece.values)
                                    : expectation.check(std::span<const float>(without_padding(piece))));
    }
    return checks;
  }

 private:
  static std::vector<float> without_padding(const Piece& piece) {
    std::vector<float> values(piece.values.begin(), piece.values.end());
    for (std::size_t i = 0; i < values.size(); ++i) {
      if (piece.matrix.rows.factor[i / piece.matrix.columns.small] == 0) values[i] = 0;
    }
    return values;
  }

  /// The parameters, then kInputs.
  std::vector<Values> small_inputs() const {
    std::vector<Values> inputs(1);
    for (const Piece& piece : pieces_of(p_, fold_, evidence_.tensors, kParameters)) {
      Values values = piece.matrix.fold(piece.values);
      values.resize(piece.small_size());  // a bias that is absent is zero
      inputs[0].insert(inputs[0].end(), values.begin(), values.end());
    }
    for (const int tensor : kInputs)
      inputs.push_back(fold_.matrix(tensor).fold(values_of(evidence_.tensors, tensor)));
    return inputs;
  }

  std::vector<Output> evaluate(const std::vector<Values>& in, const oracle::Rounding& rounding) const {
    oracle::LayerOutputs out =
        oracle::run_layer(fold_.small(), {in[0], in[1], in[2], in[3], in[4], in[5], in[6]}, rounding);
    const std::array whole{&out.y, &out.hn, &out.cn, &out.dx, &out.dh0, &out.dc0};
    std::vector<Output> outputs;
    for (std::size_t i = 0, offset = 0; i < results_.size(); ++i) {
      const Piece& piece = results_[i];
      const bool is_parameter = i >= whole.size();
      const std::size_t first = std::exchange(offset, offset + (is_parameter ? piece.small_size() : 0));
      if (piece.values.empty()) continue;
      const std::span values = is_parameter ? std::span(out.d_parameters).subspan(first, piece.small_size())
                                            : std::span(*whole[i]);
      outputs.push_back({.name = specs_[piece.tensor].name + (is_stack_ ? piece.suffix : ""),
                         .values = {values.begin(), values.end()},
                         .columns = piece.matrix.columns.small,
                         .is_gradient = piece.tensor >= dx && piece.tensor <= d_bias_hh,
                         .terms = is_parameter ? samples() : 0});
    }
    return outputs;
  }

  std::vector<Expectation> expectations() const {
    const auto hidden = static_cast<std::size_t>(p_.hidden);
    const std::size_t inputs = std::max(p_.inputs, p_.inputs_of(p_.layers - 1));
    const Arithmetic arithmetic{p_.precision,
                                std::max({inputs + hidden, hidden * gate_count(p_.cell) * p_.directions(),
                                          is_large(p_) ? 0 : samples()}),
                                true, p_.layers * approximate_tanh_uses(evidence_.facts, p_.cell)};
    const std::vector<Values> in = small_inputs();
    if (is_stack_ && p_.precision != Precision::fp32) {
      // cuDNN adds to a weight's gradient, and so rounds it, each time that the number of live rows changes.
      Storage storage = storage_of(evidence_.facts);
      if (storage == Storage::narrow && p_.ragged) storage = Storage::narrow_sums;
      return expect_narrow([&](const oracle::Rounding& rounding) { return evaluate(in, rounding); },
                           arithmetic, storage, p_.cell == Cell::rnn_relu);
    }
    return expect([&](const std::vector<Values>& nudged) { return evaluate(nudged, {}); }, in, arithmetic);
  }

  std::size_t samples() const { return static_cast<std::size_t>(p_.batch) * p_.steps; }

  const StackProblem& p_;
  const Evidence& evidence_;
  Fold fold_;
  std::vector<TensorSpec> specs_;
  bool is_stack_;
  std::vector<Piece> results_;
};

}  // namespace

void make_foldable(const StackProblem& p, Tensors tensors) {
  const Fold fold(p);
  for (const int tensor : kInputs) fold.matrix(tensor).unfold(values_of(tensors, tensor), 1);
  for (const Piece& piece : pieces_of(p, fold, tensors, kParameters)) {
    // Fewer terms must be larger, for the gates to be driven as far.
    const Axis& terms = piece.matrix.columns;
    const double copies = static_cast<double>(terms.original.size()) / static_cast<double>(terms.small);
    piece.matrix.unfold(piece.values, piece.tensor <= weight_hh ? std::sqrt(copies) : 1);
  }
}

std::vector<Check> check_layers(const StackProblem& problem, const Evidence& evidence) {
  return Checker(problem, evidence).check();
}

}  // namespace warpmark::families
