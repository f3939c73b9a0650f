// What the shapes of a dumped network settle, and what they leave open.
#pragma once

#include "harness/studies/dumps/roles.hpp"

namespace warpmark::dumps {

struct LayerSizes {
  std::size_t gates = 0, inputs = 0, hidden = 0;
  std::size_t outputs = 0;  // the width of h, which a projection makes less than hidden
  std::size_t directions = 1;
  std::size_t outer = 0, inner = 0;  // x's first two axes: steps and batch, in one order or the other
  bool may_be_time_first = true, may_be_batch_first = true;
  bool ih_is_transposed = false, hh_is_transposed = false;  // so that no other reading fits its shape
};

/// Throws InputError, naming the tensor that does not fit.
LayerSizes layer_sizes(const Roles& roles);

}  // namespace warpmark::dumps
