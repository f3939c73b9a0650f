// Which of a dump's tensors is which, whatever its framework calls them.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "harness/data/tensors/safetensors.hpp"

namespace warpmark::dumps {

struct Named : data::Tensor {
  std::string name;  // in the file

  /// "weight_hh_l0 [24, 8]"
  std::string label() const;
};

/// One direction of one layer, as the file numbers it.
struct Part {
  int layer = 0;
  bool reverse = false;

  /// "_l1_reverse"
  std::string suffix() const;
  auto operator<=>(const Part&) const = default;
};

/// A network's roles are `x`, `lengths`, `h0`, `c0`, `y`, `hn`, `cn`, and PyTorch's parameters with their
/// suffixes, where `bias_l0` is both biases in one tensor. Gradients are `dx`, `d_weight_ih_l0` and so on. A
/// product's roles are `a`, `b`, `c` and `bias`.
struct Roles {
  std::vector<Part> parts;  // in PyTorch's order; none for a product
  std::map<std::string, Named> tensors;
  std::vector<std::string> unused;               // names that have no role
  std::vector<std::string> unchecked_gradients;  // those of them that a name or shape marks as gradients

  bool is_layer() const { return !parts.empty(); }
  bool has(const std::string& role) const { return tensors.contains(role); }

  /// Throws InputError if it is missing.
  const Named& at(const std::string& role) const;
};

/// Whether the oracle is given it, and does not compute it.
bool is_input(const std::string& role);

/// Throws InputError.
Roles assign_roles(data::Tensors tensors);

}  // namespace warpmark::dumps
