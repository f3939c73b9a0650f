#include "harness/studies/dumps/layer_shape.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "harness/core/error.hpp"
#include "harness/support/text/phrases.hpp"

namespace warpmark::dumps {
namespace {

using Shape = std::vector<std::size_t>;

/// Axes of length 1 come and go between frameworks: layers, directions.
Shape squeezed(Shape shape) {
  std::erase(shape, 1);
  return shape;
}

bool is(const Named& tensor, const Shape& shape) { return squeezed(tensor.shape) == squeezed(shape); }

[[noreturn]] void misfit(const Named& tensor, const std::string& wanted) {
  throw InputError(tensor.label() + " does not fit the other tensors", "it should be " + wanted);
}

void require(const Roles& roles, const std::string& role, const Shape& shape, const char* axes) {
  if (roles.has(role) && !is(roles.at(role), shape))
    misfit(roles.at(role), shape_text(shape) + ", for " + axes);
}

/// The layers must follow one another, each with the directions of the first.
std::size_t count_directions(const std::vector<Part>& parts) {
  const std::size_t directions = parts.size() > 1 && parts[0].layer == parts[1].layer ? 2 : 1;
  for (std::size_t i = 0; i < parts.size() || i % directions != 0; ++i) {
    const Part next{parts[0].layer + static_cast<int>(i / directions), parts[i % directions].reverse};
    if (i < parts.size() && parts[i] == next) continue;
    const Part missing = i < parts.size() && parts[i] < next ? Part{parts[0].layer, parts[i].reverse} : next;
    throw InputError(fmt::format("it has no tensor weight_hh{}", missing.suffix()),
                     "dump every direction of every layer, as named_parameters() gives them");
  }
  return directions;
}

void read_cell(const Roles& roles, LayerSizes& sizes) {
  const std::string suffix = roles.parts[0].suffix();
  const Named& hh = roles.at("weight_hh" + suffix);
  Shape shape = squeezed(hh.shape);
  if (shape.size() < 2) shape.resize(2, 1);
  const std::size_t rows = std::max(shape[0], shape[1]);
  sizes.hidden = sizes.outputs = std::min(shape[0], shape[1]);
  sizes.hh_is_transposed = shape[0] < shape[1];
  if (roles.has("weight_hr" + suffix)) {
    if (rows % 4 != 0) misfit(hh, "[4 × hidden, proj_size], as only an LSTM has weight_hr");
    sizes.hidden = rows / 4;
  }
  sizes.gates = rows / sizes.hidden;
  if (shape.size() > 2 || rows % sizes.hidden != 0 || sizes.gates == 2 || sizes.gates > 4) {
    throw InputError(hh.label() + " is not the recurrent weights of one layer in one direction",
                     "it should be [G × hidden, hidden], where G is 3 for a GRU, 4 for an LSTM and 1 for an "
                     "RNN; call a second direction's weight_hh_l0_reverse, and a projection weight_hr_l0");
  }
}

void read_weights(const Roles& roles, LayerSizes& sizes) {
  const std::size_t rows = sizes.gates * sizes.hidden;
  const auto inputs_of = [&](const Part& part) {
    return part.layer == roles.parts[0].layer ? sizes.inputs : sizes.directions * sizes.outputs;
  };
  sizes.ih_is_transposed = std::ranges::any_of(roles.parts, [&](const Part& part) {
    const Named& ih = roles.at("weight_ih" + part.suffix());
    return !is(ih, {rows, inputs_of(part)}) && is(ih, {inputs_of(part), rows});
  });
  const bool projects = roles.has("weight_hr" + roles.parts[0].suffix());
  for (const Part& part : roles.parts) {
    const std::string suffix = part.suffix();
    const auto matrix = [&](std::size_t columns, bool is_transposed) {
      return is_transposed ? Shape{columns, rows} : Shape{rows, columns};
    };
    require(roles, "weight_ih" + suffix, matrix(inputs_of(part), sizes.ih_is_transposed),
            part.layer == roles.parts[0].layer ? "gates × hidden and the last axis of x"
                                               : "gates × hidden and the outputs of the layer below");
    require(roles, "weight_hh" + suffix, matrix(sizes.outputs, sizes.hh_is_transposed), "every layer");
    if (roles.has("weight_hr" + suffix) != projects)
      throw InputError("only some of its layers have a weight_hr", "dump that of every layer and direction");
    require(roles, "weight_hr" + suffix, {sizes.outputs, sizes.hidden}, "proj_size and hidden");
    for (const char* role : {"bias_ih", "bias_hh"}) require(roles, role + suffix, {rows}, "gates × hidden");
    const std::string bias = "bias" + suffix;
    if (roles.has(bias) && !is(roles.at(bias), {rows}) && !is(roles.at(bias), {2, rows}))
      require(roles, bias, {2 * rows}, "both biases");
  }
}

/// Rules out each reading of x's axes in which `fits(steps, batch)` is false. Returns whether one is left.
bool narrow_axes(LayerSizes& sizes, const auto& fits) {
  sizes.may_be_time_first = sizes.may_be_time_first && fits(sizes.outer, sizes.inner);
  sizes.may_be_batch_first = sizes.may_be_batch_first && fits(sizes.inner, sizes.outer);
  return sizes.may_be_time_first || sizes.may_be_batch_first;
}

/// Returns the longest.
std::size_t read_lengths(const Named& lengths, const Named& x, LayerSizes& sizes) {
  const std::vector<double>& values = lengths.values;
  if (x.shape.size() == 2 && values.size() > 1 && values.size() != sizes.outer) {
    throw InputError(
        fmt::format("{} does not have the {} rows of {}", x.label(), values.size(), lengths.name),
        "dump x and y padded, as pad_packed_sequence gives them, not a PackedSequence's data");
  }
  if (!narrow_axes(sizes, [&](std::size_t, std::size_t batch) { return values.size() == batch; }))
    misfit(lengths, fmt::format("[{}], a length for each row of the batch", sizes.inner));
  const std::size_t most = sizes.may_be_time_first ? sizes.outer : sizes.inner;
  for (const double length : values) {
    if (!(length >= 1 && length <= static_cast<double>(most)) || length != std::floor(length)) {
      throw InputError(fmt::format("{} holds {}", lengths.name, length),
                       fmt::format("a length is a whole number from 1 to the {} steps of {}", most, x.name));
    }
  }
  return static_cast<std::size_t>(std::ranges::max(values));
}

/// A state has a row for each member of the batch, and so tells which axis of x that is.
void read_states(const Roles& roles, LayerSizes& sizes) {
  const std::size_t parts = roles.parts.size();
  for (const std::string role : {"h0", "c0", "hn", "cn", "dh0", "dc0", "dhn", "dcn"}) {
    if (!roles.has(role)) continue;
    const Named& state = roles.at(role);
    const bool is_cell = role.find('c') != std::string::npos;
    if (is_cell && sizes.gates != 4)
      throw InputError(state.name + " is a cell state, and the weights are not an LSTM's", "leave it out");
    const std::size_t width = is_cell ? sizes.hidden : sizes.outputs;
    const std::size_t rows = sizes.may_be_time_first ? sizes.inner : sizes.outer;
    if (!narrow_axes(sizes,
                     [&](std::size_t, std::size_t batch) { return is(state, {parts, batch, width}); })) {
      misfit(state, fmt::format("[{}, {}, {}], for layers × directions, batch and {}", parts, rows, width,
                                width == sizes.hidden ? "hidden" : "proj_size"));
    }
  }
}

/// pad_packed_sequence ends y with the longest row, even if x goes on.
void require_steps(const Roles& roles, const LayerSizes& sizes, std::size_t longest) {
  const std::size_t width = sizes.directions * sizes.outputs;
  for (const std::string role : {"y", "dy"}) {
    if (!roles.has(role)) continue;
    if (sizes.may_be_time_first && is(roles.at(role), {longest, sizes.inner, width})) continue;
    if (sizes.may_be_batch_first && is(roles.at(role), {sizes.outer, longest, width})) continue;
    require(roles, role, {sizes.outer, sizes.inner, width},
            role == "y" ? "every step; the last step alone is called hn"
                        : "every step; a gradient at the last state is called dhn");
  }
}

void require_gradients_to_match(const Roles& roles) {
  for (const auto& [role, gradient] : roles.tensors) {
    if (!role.starts_with('d') || is_input(role)) continue;
    if (!roles.has("dy") && !roles.has("dhn") && !roles.has("dcn")) {
      throw InputError(gradient.name +
                           " cannot be checked without dy, dhn or dcn, the loss's gradients at y, "
                           "hn and cn",
                       "dump those that the loss uses; for the loss y.sum(), dy is all ones");
    }
    if (role == "dh0" || role == "dc0") continue;  // a state of zeros has a gradient too
    const std::string of = role.substr(role.starts_with("d_") ? 2 : 1);
    if (!roles.has(of)) throw InputError(fmt::format("it has {} and no {}", gradient.name, of), "dump both");
    require(roles, role, roles.at(of).shape, "the tensor that it is the gradient of");
  }
}

}  // namespace

LayerSizes layer_sizes(const Roles& roles) {
  const Named& x = roles.at("x");
  if (x.shape.size() != 2 && x.shape.size() != 3) misfit(x, "[steps, batch, inputs] or [steps, inputs]");
  LayerSizes sizes{.inputs = x.shape.back(),
                   .directions = count_directions(roles.parts),
                   .outer = x.shape[0],
                   .inner = x.shape.size() == 3 ? x.shape[1] : 1};
  read_cell(roles, sizes);
  read_weights(roles, sizes);
  if (!roles.has("hn") && !roles.has("cn")) roles.at("y");
  const std::size_t longest = roles.has("lengths") ? read_lengths(roles.at("lengths"), x, sizes) : 0;
  read_states(roles, sizes);
  require_steps(roles, sizes, longest);
  require_gradients_to_match(roles);
  return sizes;
}

}  // namespace warpmark::dumps
