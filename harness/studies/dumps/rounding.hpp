// The arithmetic that a dump may have been computed in: what each kind allows, and which explains an error.
#pragma once

#include "harness/studies/dumps/diagnosis.hpp"
#include "harness/studies/dumps/subject.hpp"

namespace warpmark::dumps {

struct Rounding {
  Choice choice;
  Precision precision = Precision::fp32;
  bool approximate_tanh = false;
};

/// Finest first.
std::span<const Rounding> roundings();

Verdict judge(const Posed& posed, const Rounding& rounding, const Progress& progress);

/// The finest rounding coarser than `taken` that accounts for a failed verdict.
std::optional<Cause> explain_by_rounding(const Posed& posed, const Verdict& verdict, const Rounding& taken,
                                         const Progress& progress);

/// What shows of rounding whether or not it explains the verdict: failed results that a narrower format holds
/// exactly, and a product that was rounded more often than it had to be.
std::vector<std::string> signs_of_rounding(const Posed& posed, const Verdict& verdict, const Rounding& taken);

}  // namespace warpmark::dumps
