// The parts that may end the name of a layer or of a training step: l2, bi, and a precision.
#pragma once

#include "harness/engine/families/family.hpp"

namespace warpmark::families {

struct StackName {
  std::optional<int> layers;
  bool bidirectional = false;
  std::optional<Precision> precision;

  /// Whether the next part is one of these, and is not the second of its kind.
  bool take_from(NameReader& in) {
    if (in.take(name_of(Precision::fp8)))
      throw InputError(kFp8IsForGemm, "give a layer or a model one of fp32, tf32, fp16 and bf16");
    for (const Precision candidate : kPrecisions) {
      if (precision || !in.take(name_of(candidate))) continue;
      precision = candidate;
      return true;
    }
    return in.take_once("bi", bidirectional) || in.take_once("l", layers, 1, kMostLayers);
  }

  void apply_to(Case& which) const {
    which.is_stack = layers || bidirectional || precision;
    which.precision = precision;
  }
};

}  // namespace warpmark::families
