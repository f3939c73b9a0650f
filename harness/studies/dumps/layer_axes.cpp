#include "harness/studies/dumps/layer_axes.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace warpmark::dumps {
namespace {

/// PyTorch's order, the other known ones, then the rest.
Axis gate_orders(const std::string& pytorch) {
  std::vector<std::pair<std::string, std::string>> orders{{pytorch, "PyTorch and cuDNN"}};
  if (pytorch == "rzn") {
    orders.emplace_back("zrn", "ONNX and Keras");
  } else {
    orders.insert(orders.end(), {{"iofg", "ONNX"}, {"igfo", "TensorFlow 1"}, {"ifog", "Caffe"}});
  }
  std::string order = pytorch;
  std::ranges::sort(order);
  do {
    if (std::ranges::none_of(orders, [&](const auto& known) { return known.first == order; }))
      orders.emplace_back(order, "");
  } while (std::ranges::next_permutation(order).found);

  Axis axis;
  for (const auto& [letters, users] : orders) {
    axis.push_back({"gates=" + letters,
                    fmt::format("the gate order is {}{}", fmt::join(letters, ", "),
                                users.empty() ? "" : ", as in " + users),
                    false, users.empty()});
  }
  return axis;
}

Axis batch_axes(const Named& x, const LayerSizes& sizes) {
  const bool is_flat = x.shape.size() == 2;
  Axis axis;
  if (sizes.may_be_time_first)
    axis.push_back({"time-first", is_flat ? "x is [steps, inputs]" : "x is [steps, batch, inputs]"});
  if (sizes.may_be_batch_first)
    axis.push_back(
        {"batch-first", is_flat ? "x is [batch, inputs], of one step" : "x is [batch, steps, inputs]"});
  return axis;
}

/// Weights of the right shape may still have been filled, or read, by columns.
Axis layouts(const Roles& roles, const std::string& which, bool is_transposed, bool has_gates) {
  const std::string name = roles.parts.size() > 1
                               ? "each weight_" + which
                               : roles.at("weight_" + which + roles.parts[0].suffix()).name;
  const Choice turned{"transposed-" + which, name + " is transposed"};
  if (is_transposed) return {turned};
  Axis axis{{"plain-" + which, name + " is not transposed", true}, turned};
  if (has_gates)
    axis.push_back({"transposed-gates-" + which, "each gate's block of " + name + " is transposed"});
  return axis;
}

/// The second is taken first if `is_second`.
Axis either(const Choice& first, const Choice& second, bool is_second) {
  return is_second ? Axis{second, first} : Axis{first, second};
}

/// The padding of y is one value, which may be below zero.
bool looks_rectified(const Roles& roles) {
  const validate::Values& outputs = roles.at(roles.has("y") ? "y" : "hn").values;
  const double padding = roles.has("y") && roles.has("lengths") ? std::ranges::min(outputs) : 0;
  return std::ranges::none_of(outputs, [&](double value) { return value < 0 && value != padding; });
}

}  // namespace

std::vector<Axis> layer_axes(const Roles& roles, const LayerSizes& sizes) {
  std::vector<Axis> axes{batch_axes(roles.at("x"), sizes),
                         layouts(roles, "ih", sizes.ih_is_transposed, sizes.gates > 1),
                         layouts(roles, "hh", sizes.hh_is_transposed, sizes.gates > 1)};
  if (sizes.gates == 1) {
    axes.push_back(either({"tanh", "the nonlinearity is tanh", true},
                          {"relu", "the nonlinearity is ReLU", true}, looks_rectified(roles)));
  } else {
    axes.push_back(gate_orders(std::string(gate_letters(sizes.gates))));
    axes.push_back(
        {{"sigmoid", "the gates are sigmoids", true},
         {"hard-sigmoid", "the gates are hard sigmoids, clip(0.2 x + 0.5, 0, 1), as in Keras 2 and ONNX"},
         {"hard-sigmoid-6",
          "the gates are hard sigmoids, clip(x / 6 + 0.5, 0, 1), as in Keras 3 and PyTorch"}});
  }
  if (sizes.gates == 4) {
    axes.push_back({{"forget-bias=0", "nothing is added to the forget gate", true},
                    {"forget-bias=1", "1 is added to the forget gate, as in TensorFlow 1"}});
  } else if (sizes.gates == 3) {
    axes.push_back({{"reset-after", "the reset gate is applied after the product"},
                    {"reset-before",
                     "the reset gate is applied before the product, as with ONNX's linear_before_reset=0 and "
                     "Keras's reset_after=False"}});
    axes.push_back({{"z-keeps", "the update gate weighs the old state", true},
                    {"z-replaces", "the update gate weighs the new state: h = z n + (1 - z) h"}});
  }
  if (sizes.directions == 1) {
    axes.push_back(either({"forward", "it runs forward, from the first step to the last", true},
                          {"reverse", "it runs in reverse, from the last step to the first"},
                          roles.parts[0].reverse));
  }
  if (roles.has("lengths")) {
    axes.push_back({{"packed", "each row ends at its length"},
                    {"unpacked", "the lengths are ignored, and every row runs through its padding"}});
  }
  return axes;
}

}  // namespace warpmark::dumps
