// The top layer's state at every step is in y. So one of its units can be recomputed by itself, each step
// from the dump's own previous state. That is cheap however wide the layer is, and an error does not spread.
#pragma once

#include "harness/studies/dumps/layer_view.hpp"

namespace warpmark::dumps {

/// That takes y, and no projection.
bool can_replay_units(const LayerView& view);

/// The squared error of a few units of a single layer, in a few rows and steps.
double error_of_some_units(const LayerView& view);

/// The one gate of the top layer whose weights and biases, if changed `from` so many steps into a direction,
/// would reproduce y.
std::optional<std::size_t> gate_at_fault(const LayerView& view, int direction, int from);

}  // namespace warpmark::dumps
