#include "harness/data/tensors/weights_file.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <optional>
#include <stdexcept>

#include "harness/core/error.hpp"
#include "harness/data/tensors/safetensors.hpp"
#include "harness/support/os/files.hpp"
#include "harness/support/text/phrases.hpp"

namespace warpmark::data {
namespace {

/// The options that ask for the layers and directions that the file has, where the model's are others.
std::vector<std::string> options_for_depth(const Tensors& tensors, const Model& model) {
  const auto has = [&](int layer, int direction) {
    return tensors.contains("rnn.weight_ih" + layer_suffix(layer, direction));
  };
  int layers = 0;
  while (has(layers, 0)) ++layers;
  std::vector<std::string> options;
  if (layers > 0 && layers != model.layers) options.push_back(fmt::format("--layers {}", layers));
  if (layers > 0 && has(0, 1) != model.bidirectional)
    options.emplace_back(has(0, 1) ? "--bidirectional" : "no --bidirectional");
  return options;
}

void require_names(const std::string& file, const Tensors& tensors, const Model& model) {
  std::vector<std::string> expected, missing, extra;
  for (const TensorInfo& info : model.all_tensors()) {
    expected.emplace_back(info.name);
    if (!tensors.contains(expected.back())) missing.push_back(expected.back());
  }
  for (const auto& [name, tensor] : tensors) {
    if (std::ranges::count(expected, name) == 0) extra.push_back(excerpt(name));
  }
  const std::vector<std::string> options = options_for_depth(tensors, model);
  const std::string fit = fmt::format("it would fit {}", fmt::join(options, " and "));
  if (!missing.empty()) {
    throw InputError(fmt::format("{} lacks {}{}", file, some_of(missing),
                                 extra.empty() ? "" : " and has " + some_of(extra)),
                     options.empty() ? fmt::format("name the tensors {}", fmt::join(expected, ", ")) : fit);
  }
  if (!extra.empty()) {
    throw InputError(fmt::format("{} has tensors that the model lacks: {}", file, some_of(extra)),
                     options.empty() ? "remove them" : fit);
  }
}

std::optional<TensorInfo> first_mismatch(const Tensors& tensors, const Model& model) {
  for (const TensorInfo& info : model.all_tensors()) {
    if (tensors.at(std::string(info.name)).shape != info.shape) return info;
  }
  return std::nullopt;
}

/// The head gives the sizes; the number of gates then gives the cell, but for the two that have one gate.
std::optional<Model> model_that_fits(const Tensors& tensors, Model model) {
  const Tensor& head = tensors.at("head.weight");
  if (head.shape.size() != 2 || head.values.empty()) return std::nullopt;
  model.series = static_cast<int>(head.shape[0]);
  model.hidden = static_cast<int>(head.shape[1]) / model.directions();
  if (!first_mismatch(tensors, model)) return model;
  for (const Cell cell : kCells) {
    model.cell = cell;
    if (!first_mismatch(tensors, model)) return model;
  }
  return std::nullopt;
}

std::string how_to_fit(const Tensors& tensors, const Model& model) {
  const std::optional<Model> fit = model_that_fits(tensors, model);
  if (!fit) return "its shapes fit no --cell and --hidden, so check for transposed or mixed-up tensors";
  std::vector<std::string> changes;
  if (fit->cell != model.cell) {
    changes.push_back(
        fmt::format("--cell {}{}", name_of(fit->cell), fit->cell == Cell::rnn_tanh ? " (or rnn-relu)" : ""));
  }
  if (fit->hidden != model.hidden) changes.push_back(fmt::format("--hidden {}", fit->hidden));
  if (fit->series != model.series) {
    changes.push_back(fmt::format("data of {} series, not {}", fit->series, model.series));
  }
  return fmt::format("it would fit {}", fmt::join(changes, " and "));
}

}  // namespace

std::vector<float> read_weights(const std::filesystem::path& path, const Model& model) {
  const Tensors tensors = read_safetensors(path);
  require_names(path.string(), tensors, model);
  if (const std::optional<TensorInfo> info = first_mismatch(tensors, model)) {
    throw InputError(
        fmt::format("{}: {} has the shape {} where the model needs {}", path.string(), info->name,
                    shape_text(tensors.at(std::string(info->name)).shape), shape_text(info->shape)),
        how_to_fit(tensors, model));
  }

  std::vector<float> weights;
  weights.reserve(model.parameter_count());
  for (const TensorInfo& info : model.all_tensors()) {
    for (const double value : tensors.at(std::string(info.name)).values) {
      if (!(std::abs(value) <= std::numeric_limits<float>::max())) {
        throw InputError(fmt::format("{}: element {} of {} is {}, which is not a finite float32",
                                     path.string(), weights.size() - info.offset, info.name, value),
                         "use weights from before the training diverged");
      }
      weights.push_back(static_cast<float>(value));
    }
  }
  return weights;
}

std::string format_weights(const Model& model, std::span<const float> weights) {
  if (weights.size() != model.parameter_count()) throw std::invalid_argument("weights of another model");
  Tensors tensors;
  for (const TensorInfo& info : model.all_tensors()) {
    const std::span<const float> values = info.in(weights);
    tensors[std::string(info.name)] = {info.shape, std::vector<double>(values.begin(), values.end())};
  }
  return format_safetensors(tensors);
}

}  // namespace warpmark::data
