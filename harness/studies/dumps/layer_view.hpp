// Nearly every convention is a rearrangement of PyTorch's. So the dump is rearranged, gradients too, and the
// oracle stays as it is.
#pragma once

#include "harness/studies/dumps/layer_shape.hpp"
#include "harness/studies/dumps/subject.hpp"
#include "reference/oracle/operations.hpp"

namespace warpmark::dumps {

inline constexpr std::array kParameters{"weight_ih", "weight_hh", "bias_ih", "bias_hh", "weight_hr"};

/// A dumped network, or a corner of it, read under one convention. Everything comes out in the oracle's
/// layout.
class LayerView {
 public:
  LayerView(const Roles& roles, const LayerSizes& sizes, const Convention& convention);

  /// At most so many rows, steps and layers: the first, but that the shortest row is always one.
  LayerView corner(int rows, int steps, int layers) const;

  const Roles& roles() const { return *roles_; }
  const oracle::LayerShape& shape() const { return shape_; }
  std::size_t gates() const { return sizes_.gates; }
  std::span<const Part> parts() const;
  int length(int row) const { return shape_.lengths.empty() ? shape_.steps : shape_.lengths[row]; }

  /// The file's number for a step. It differs in a network that runs only in reverse, which is read
  /// backwards.
  int step_in_file(int step, int row) const;

  /// The tensor that holds a role, which for a bias may hold the other too, or null.
  const Named* holder(const std::string& role) const;

  /// As dumped; empty if it was not.
  std::span<const double> source(const std::string& role) const;

  /// Of any role; empty if it was not dumped.
  validate::Values tensor(const std::string& role) const;

  /// As the oracle takes them, with zeros for biases that are absent.
  validate::Values parameters() const;

  /// What one unit's gate takes from weight_ih, weight_hh or a bias.
  validate::Values gate_row(const std::string& role, std::size_t gate, std::size_t unit) const;

  /// The number of elements that the oracle has for one of kParameters.
  std::size_t size_of(std::string_view parameter, std::size_t part) const;

 private:
  enum class Layout { plain, transposed, gates_transposed };

  validate::Values sequence(const std::string& role) const;
  validate::Values states(const std::string& role) const;
  void append_gate(validate::Values& to, const std::string& role, std::size_t gate, std::size_t first,
                   std::size_t units) const;

  const Roles* roles_;
  LayerSizes sizes_;
  oracle::LayerShape shape_;
  std::vector<int> rows_, lengths_;  // the file's rows that are in view, and the length of each in the file
  std::string order_;
  Layout ih_, hh_;
  bool is_batch_first_, is_reversed_, z_replaces_, has_forget_bias_;
};

}  // namespace warpmark::dumps
