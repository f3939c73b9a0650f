#include "harness/studies/dumps/roles.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <optional>
#include <set>
#include <span>

#include "harness/core/error.hpp"
#include "harness/support/text/phrases.hpp"
#include "harness/support/text/strings.hpp"

namespace warpmark::dumps {
namespace {

/// Roles, each with its spellings in lower case.
using Spellings = std::vector<std::pair<std::string, std::vector<std::string>>>;

const Spellings kActivations{{"x", {"x", "input", "inputs"}},
                             {"h0", {"h0", "h_0", "initial_h"}},
                             {"c0", {"c0", "c_0", "initial_c"}},
                             {"y", {"y", "out", "output", "outputs"}},
                             {"hn", {"hn", "h_n", "y_h"}},
                             {"cn", {"cn", "c_n", "y_c"}},
                             {"lengths", {"lengths", "sequence_lens"}}};

/// The recurrent weights come first, and say whose names these are: "bias" may as well be a PyTorch head's.
const std::vector<Spellings> kWeights{
    {{"weight_hh", {"weight_hh", "w_hh"}},  // PyTorch
     {"weight_ih", {"weight_ih", "w_ih"}},
     {"bias_ih", {"bias_ih", "b_ih"}},
     {"bias_hh", {"bias_hh", "b_hh"}},
     {"weight_hr", {"weight_hr", "w_hr"}}},
    {{"weight_hh", {"r"}}, {"weight_ih", {"w"}}, {"bias", {"b"}}},                          // ONNX
    {{"weight_hh", {"recurrent_kernel"}}, {"weight_ih", {"kernel"}}, {"bias", {"bias"}}}};  // Keras

const Spellings kProduct{{"a", {"a", "x", "input"}},
                         {"b", {"b", "weight"}},
                         {"c", {"c", "y", "out", "output"}},
                         {"bias", {"bias"}}};

/// In lower case and without its module: "rnn.weight_hh_l0.grad" becomes "grad_weight_hh_l0".
std::string plain(std::string name) {
  name = lower_case(name);
  const bool is_gradient = name.ends_with(".grad") || name.ends_with("_grad");
  if (is_gradient) name.resize(name.size() - std::string_view(".grad").size());
  return (is_gradient ? "grad_" : "") + name.substr(name.find_last_of("./") + 1);
}

std::optional<std::string> role_of(const std::string& name, const Spellings& spellings) {
  for (const auto& [role, words] : spellings) {
    for (const std::string& word : words) {
      if (name == word) return role;
      if (name == "d" + word || name == "d_" + word || name == "grad_" + word)
        return (role.size() <= 2 ? "d" : "d_") + role;
    }
  }
  return std::nullopt;
}

/// Takes "_l1" and "_reverse" off the end of a parameter's name.
Part take_part(std::string& name) {
  Part part{.reverse = name.ends_with("_reverse")};
  if (part.reverse) name.resize(name.size() - std::string_view("_reverse").size());
  const std::size_t digits = name.find_last_not_of("0123456789") + 1, count = name.size() - digits;
  if (count > 0 && count < 5 && name.substr(0, digits).ends_with("_l")) {
    part.layer = std::stoi(name.substr(digits));
    name.resize(digits - 2);
  }
  return part;
}

/// Those that have recurrent weights under these names.
std::vector<Part> parts_in(const data::Tensors& tensors, const Spellings& weights) {
  std::set<Part> parts;
  for (const auto& [name, tensor] : tensors) {
    std::string word = plain(name);
    const Part part = take_part(word);
    if (role_of(word, weights) == "weight_hh") parts.insert(part);
  }
  return {parts.begin(), parts.end()};
}

std::optional<std::string> role_in_layer(std::string word, const Spellings& weights,
                                         const std::vector<Part>& parts) {
  if (auto role = role_of(word, kActivations)) return role == "d_lengths" ? std::nullopt : role;
  const Part part = take_part(word);
  const std::optional<std::string> role = role_of(word, weights);
  if (!role || std::ranges::count(parts, part) == 0) return std::nullopt;
  return *role + part.suffix();
}

/// By its name, or by the shape of an input for which the file has no other gradient.
bool may_be_gradient(const std::string& name, const data::Tensor& tensor, const Roles& roles) {
  if (contains(lower_case(name), "grad") || plain(name).starts_with('d')) return true;
  return std::ranges::any_of(roles.tensors, [&](const auto& entry) {
    const auto& [role, known] = entry;
    return is_input(role) && !role.starts_with('d') && role != "lengths" && known.shape == tensor.shape &&
           !roles.has("d" + role) && !roles.has("d_" + role);
  });
}

}  // namespace

std::string Part::suffix() const { return fmt::format("_l{}{}", layer, reverse ? "_reverse" : ""); }

bool is_input(const std::string& role) {
  constexpr std::array kInputs{"a", "b", "x", "lengths", "h0", "c0", "dy", "dhn", "dcn"};
  return role.starts_with("weight") || role.starts_with("bias") || std::ranges::count(kInputs, role) > 0;
}

std::string Named::label() const { return name + ' ' + shape_text(shape); }

const Named& Roles::at(const std::string& role) const {
  if (has(role)) return tensors.at(role);
  const std::span shown = std::span(unused).first(std::min<std::size_t>(unused.size(), 8));
  throw InputError(
      fmt::format("it has no tensor {}{}",
                  is_layer() ? role : "weight_hh for a layer, nor " + role + " for a product",
                  shown.empty() ? "" : fmt::format(" (not recognised: {})", fmt::join(shown, ", "))),
      is_layer() ? "a layer needs x, weight_ih, weight_hh, and y or hn"
                 : "a layer needs x, weight_ih, weight_hh and y, and a product c = a b needs a, b and c");
}

Roles assign_roles(data::Tensors tensors) {
  Roles roles;
  const auto weights = std::ranges::find_if(kWeights, [&](const Spellings& spellings) {
    roles.parts = parts_in(tensors, spellings);
    return roles.is_layer();
  });
  for (auto& [name, tensor] : tensors) {
    const std::optional<std::string> role =
        roles.is_layer() ? role_in_layer(plain(name), *weights, roles.parts) : role_of(plain(name), kProduct);
    if (!role || (!roles.is_layer() && role->starts_with('d'))) {  // a product has no gradients here
      roles.unused.push_back(name);
      continue;
    }
    if (tensor.values.empty()) throw InputError(name + " is empty", "leave it out, or dump its values");
    const auto [place, is_new] = roles.tensors.try_emplace(*role, Named{std::move(tensor), name});
    if (!is_new)
      throw InputError(fmt::format("{} and {} are both {}", place->second.name, name, *role),
                       "dump only one");
  }
  for (const std::string& name : roles.unused) {
    if (may_be_gradient(name, tensors.at(name), roles)) roles.unchecked_gradients.push_back(name);
  }
  return roles;
}

}  // namespace warpmark::dumps
