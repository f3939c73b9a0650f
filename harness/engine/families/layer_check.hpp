// The tensors of recurrent layers, against the oracle.
#pragma once

#include "harness/engine/families/operation.hpp"

namespace warpmark::families {

/// Rewrites the random inputs of a large problem as fold.hpp describes.
void make_foldable(const StackProblem& problem, std::span<const HostTensor> tensors);

/// `evidence` may be a LayerProblem's, whose list of tensors is shorter.
std::vector<Check> check_layers(const StackProblem& problem, const Evidence& evidence);

}  // namespace warpmark::families
