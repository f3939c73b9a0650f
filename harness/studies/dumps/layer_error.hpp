#pragma once

#include "harness/studies/dumps/layer_view.hpp"

namespace warpmark::dumps {

/// Where a network's error starts and how it develops, as far as the dump shows, and the hints that agree
/// with that.
Findings examine_layer(const LayerView& view, const Posed& posed, const Verdict& verdict);

}  // namespace warpmark::dumps
