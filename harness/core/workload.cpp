#include "harness/core/workload.hpp"

#include <algorithm>
#include <bit>
#include <functional>
#include <mutex>
#include <numeric>
#include <set>

namespace warpmark {
namespace {

/// A copy that lasts as long as the program.
std::string_view interned(std::string name) {
  static std::mutex mutex;
  static std::set<std::string> names;
  const std::scoped_lock lock(mutex);
  return *names.insert(std::move(name)).first;
}

}  // namespace

std::string_view name_of(Cell cell) {
  constexpr std::array<std::string_view, kCells.size()> names{"gru", "lstm", "rnn-tanh", "rnn-relu"};
  return names.at(static_cast<std::size_t>(cell));
}

int gate_count(Cell cell) {
  constexpr std::array<int, kCells.size()> gates{3, 4, 1, 1};
  return gates.at(static_cast<std::size_t>(cell));
}

std::string_view name_of(Mode mode) {
  constexpr std::array<std::string_view, kModes.size()> names{"sync", "eager", "graph", "fused"};
  return names.at(static_cast<std::size_t>(mode));
}

std::string_view name_of(Precision precision) {
  constexpr std::array<std::string_view, kGemmPrecisions.size()> names{"fp32", "tf32", "fp16", "bf16", "fp8"};
  return names.at(static_cast<std::size_t>(precision));
}

std::string layer_suffix(int layer, int direction) {
  return "_l" + std::to_string(layer) + (direction > 0 ? "_reverse" : "");
}

std::vector<TensorInfo> Model::all_tensors() const {
  const auto s = static_cast<std::size_t>(series);
  const auto h = static_cast<std::size_t>(hidden);
  const std::size_t gates = h * static_cast<std::size_t>(gate_count(cell));
  const std::size_t width = h * static_cast<std::size_t>(directions());
  std::vector<TensorInfo> all;
  const auto add = [&](std::string name, std::vector<std::size_t> shape) {
    const std::size_t size = std::reduce(shape.begin(), shape.end(), std::size_t{1}, std::multiplies{});
    const std::size_t offset = all.empty() ? 0 : all.back().offset + all.back().size;
    all.push_back({interned(std::move(name)), std::move(shape), offset, size});
  };
  for (int layer = 0; layer < layers; ++layer) {
    for (int direction = 0; direction < directions(); ++direction) {
      const std::string suffix = layer_suffix(layer, direction);
      add("rnn.weight_ih" + suffix, {gates, layer == 0 ? s : width});
      add("rnn.weight_hh" + suffix, {gates, h});
      add("rnn.bias_ih" + suffix, {gates});
      add("rnn.bias_hh" + suffix, {gates});
    }
  }
  add("head.weight", {s, width});
  add("head.bias", {s});
  return all;
}

std::array<TensorInfo, 6> Model::tensors() const {
  const std::vector<TensorInfo> all = all_tensors();
  return {all[0], all[1], all[2], all[3], all[all.size() - 2], all.back()};
}

std::size_t Model::parameter_count() const {
  const TensorInfo last = all_tensors().back();
  return last.offset + last.size;
}

std::span<const std::int32_t> TrainingProblem::targets(std::size_t step) const {
  const auto size = static_cast<std::size_t>(batch);
  return std::span(schedule).subspan(step % steps() * size, size);
}

float TrainingProblem::loss_scale() const {
  if (precision != Precision::fp16) return 1;
  const std::size_t terms = static_cast<std::size_t>(batch) * static_cast<std::size_t>(model.series);
  return static_cast<float>(std::bit_ceil(std::min<std::size_t>(terms, 1U << 14U)));
}

double TrainingProblem::bytes_per_step() const {
  return sizeof(float) *
         (6.0 * static_cast<double>(model.parameter_count()) + (window + 1.0) * batch * model.series);
}

double TrainingProblem::flop_per_step() const {
  const double gates = static_cast<double>(gate_count(model.cell)) * model.hidden;
  const double width = 1.0 * model.directions() * model.hidden;
  // Forward, input gradient and weight gradient; the first layer needs no input gradient.
  const double terms =
      2.0 * model.series + 3 * width * (model.layers - 1) + 3.0 * model.hidden * model.layers;
  return 2.0 * batch * (window * gates * model.directions() * terms + 3 * width * model.series);
}

}  // namespace warpmark
