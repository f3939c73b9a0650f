// How far from the oracle a right answer in TF32, FP16 or BF16 may be. The oracle is run with its values
// rounded at the places where the format rounds them, once as hardware does and four times up or down at
// random. The furthest of those runs sets the limit. Sums are never rounded there, so a kernel that keeps
// them in 16 bits is outside it.
#pragma once

#include "harness/engine/validate/expectation.hpp"
#include "reference/oracle/model.hpp"

namespace warpmark::validate {

/// The nearest value of the format, ties to even.
double round_to(Precision precision, double value);

/// What is rounded, besides the operands of products.
enum class Storage {
  fp32,
  narrow,       // gates, states, outputs and gradients, as in cuDNN
  narrow_sums,  // and a weight's gradient after each time step, as in a framework's autograd
};

/// Storage::narrow if a row's facts include kNarrowStorage.
Storage storage_of(const Facts& facts);

using EvaluateRounded = std::function<std::vector<Output>(const oracle::Rounding& rounding)>;

/// Calls `evaluate` six times. `has_kinks` is for a ReLU.
std::vector<Expectation> expect_narrow(const EvaluateRounded& evaluate, const Arithmetic& arithmetic,
                                       Storage storage, bool has_kinks);

}  // namespace warpmark::validate
