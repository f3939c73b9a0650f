// The conventions in which recurrent networks differ from PyTorch's.
#pragma once

#include "harness/studies/dumps/layer_shape.hpp"
#include "harness/studies/dumps/subject.hpp"

namespace warpmark::dumps {

/// Those that the dump's shapes allow.
std::vector<Axis> layer_axes(const Roles& roles, const LayerSizes& sizes);

/// A letter for each gate, in PyTorch's order.
constexpr std::string_view gate_letters(std::size_t gates) {
  return gates == 3 ? "rzn" : gates == 4 ? "ifgo" : "h";
}

}  // namespace warpmark::dumps
