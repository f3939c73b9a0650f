#include "harness/backends/cuda/paths.hpp"

#include "harness/backends/gpu/rows.hpp"
#include "kernels/rnn/residency.hpp"

namespace warpmark::cuda {
namespace {

using kernels::Pass;
using kernels::Path;

std::string name_of(Path path) {
  constexpr std::array kNames{"op-by-op",       "persistent",      "resident",
                              "resident-dense", "kernel-per-step", "kernel-per-step"};
  return kNames.at(static_cast<std::size_t>(path));
}

kernels::Layer sizes_of(const StackProblem& p) {
  const Format format = format_of(p.precision);
  return {.steps = p.steps,
          .batch = p.batch,
          .directions = p.directions(),
          .hidden = padded(p.hidden, format),
          .format = format};
}

}  // namespace

kernels::CellKernels kernels_of(Cell cell) {
  constexpr std::array all{kernels::gru_kernels, kernels::lstm_kernels, kernels::rnn_tanh_kernels,
                           kernels::rnn_relu_kernels};
  return all.at(static_cast<std::size_t>(cell))();
}

Facts Paths::facts() const {
  Facts all{{"recurrence", name_of(forward)}};
  if (backward != forward) all["recurrence"] += " forward, " + name_of(backward) + " backward";
  if (!why_not_resident.empty()) all["not_resident"] = why_not_resident;
  return all;
}

Paths choose_paths(const Gpu& gpu, const StackProblem& p, Mode mode, const std::string& variant) {
  const kernels::CellKernels cell = kernels_of(p.cell);
  const kernels::Layer layer = sizes_of(p);
  const kernels::Queue queue = gpu.queue(mode);
  if (mode != Mode::fused) return {Path::op_by_op, Path::op_by_op};
  if (layer.hidden <= cell.largest_persistent_hidden(queue)) return {Path::persistent, Path::persistent};

  const Path each_step = layer.format == Format::fp32 ? Path::steps : Path::tensor_steps;
  const Path wanted = variant.empty() ? Path::resident : Path::resident_dense;
  Paths paths{each_step, each_step};
  if (variant == name_of(each_step)) return paths;
  if (!variant.empty() && variant != name_of(wanted)) throw Unsupported("there is no variant " + variant);
  const auto path_for = [&](Pass pass) {
    const std::optional<std::string> refusal = gpu.properties().cooperativeLaunch == 0
                                                   ? "the device has no cooperative launch"
                                                   : cell.refuses_residency(layer, pass, wanted, queue);
    if (refusal) paths.why_not_resident = *refusal;
    return refusal ? each_step : wanted;
  };
  paths.forward = path_for(Pass::forward);
  paths.backward = p.training ? path_for(Pass::backward) : paths.forward;
  return paths;
}

std::vector<std::string> other_paths(const Gpu& gpu, const StackProblem& p) {
  const Paths own = choose_paths(gpu, p, Mode::fused, "");
  if (!is_resident(own.forward) && !is_resident(own.backward)) return {};
  const auto can_be_denser = [&](Pass pass) {
    const auto plan = [&](Path path) {
      return plan_residency(sizes_of(p), gate_count(p.cell), pass, path, gpu.queue(Mode::fused));
    };
    return plan(Path::resident_dense) != plan(Path::resident);
  };
  std::vector<std::string> names{name_of(Path::steps)};
  if (can_be_denser(Pass::forward) || (p.training && can_be_denser(Pass::backward)))
    names.push_back(name_of(Path::resident_dense));
  return names;
}

}  // namespace warpmark::cuda
