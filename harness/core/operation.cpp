#include "harness/core/operation.hpp"

#include <algorithm>
#include <numeric>

#include "harness/core/error.hpp"
#include "harness/core/half.hpp"
#include "harness/core/random.hpp"

namespace warpmark {
namespace {

using enum TensorSpec::Role;

TensorSpec dense(const char* name, TensorSpec::Role role, std::size_t rows, std::size_t columns,
                 bool present = true) {
  return {name, role, present ? rows : 0, columns, columns};
}

std::vector<TensorSpec> gemm_tensors(const GemmProblem& p) {
  const auto matrix = [](const char* name, TensorSpec::Role role, int rows, int columns, bool transposed,
                         int ld) {
    if (transposed) std::swap(rows, columns);
    return TensorSpec{name, role, static_cast<std::size_t>(rows), static_cast<std::size_t>(columns),
                      static_cast<std::size_t>(ld)};
  };
  return {matrix("A", input, p.m, p.k, p.transpose_a, p.lda).stored_as(p.precision),
          matrix("B", input, p.k, p.n, p.transpose_b, p.ldb).stored_as(p.precision),
          matrix("C", p.beta == 0 ? output : both, p.m, p.n, false, p.ldc)};
}

std::vector<TensorSpec> stack_tensors(const StackProblem& p) {
  const std::size_t samples = static_cast<std::size_t>(p.steps) * p.batch;
  const std::size_t parts = static_cast<std::size_t>(p.layers) * p.directions();
  const std::size_t gates = static_cast<std::size_t>(gate_count(p.cell)) * p.hidden;
  const std::size_t width = static_cast<std::size_t>(p.directions()) * p.hidden;
  const bool has_c = p.cell == Cell::lstm;
  const auto state = [&](const char* name, TensorSpec::Role role, bool present) {
    return dense(name, role, parts * p.batch, p.hidden, present);
  };
  // The layers' inputs differ in width, so their weights make no one matrix.
  const std::size_t ih_rows = p.layers == 1 ? parts * gates : 1;
  const std::size_t ih_columns =
      p.layers == 1 ? p.inputs : p.part(LayerProblem::weight_ih, p.layers, 0).offset;
  return {dense("x", input, samples, p.inputs),
          dense("weight_ih", input, ih_rows, ih_columns),
          dense("weight_hh", input, parts * gates, p.hidden),
          dense("bias_ih", input, parts, gates, p.bias),
          dense("bias_hh", input, parts, gates, p.bias),
          state("h0", input, p.initial_state),
          state("c0", input, p.initial_state && has_c),
          dense("dy", input, samples, width, p.training),
          dense("y", output, samples, width),
          state("cn", output, has_c),
          dense("dx", output, samples, p.inputs, p.training),
          state("dh0", output, p.training && p.initial_state),
          state("dc0", output, p.training && p.initial_state && has_c),
          dense("d_weight_ih", output, ih_rows, ih_columns, p.training),
          dense("d_weight_hh", output, parts * gates, p.hidden, p.training),
          dense("d_bias_ih", output, parts, gates, p.training && p.bias),
          dense("d_bias_hh", output, parts, gates, p.training && p.bias),
          state("hn", output, true),
          state("dhn", input, p.training),
          state("dcn", input, p.training && has_c)};
}

std::vector<TensorSpec> layer_tensors(const LayerProblem& p) {
  std::vector<TensorSpec> tensors = stack_tensors({p});
  tensors.resize(StackProblem::hn);
  return tensors;
}

/// Calls visit(values, size) for four tensors from `first` on, in each direction of each layer.
template <class Visit>
void for_each_part(const StackProblem& p, std::span<const HostTensor> tensors, int first, Visit visit) {
  for (int layer = 0; layer < p.layers; ++layer) {
    for (int direction = 0; direction < p.directions(); ++direction) {
      for (int tensor = first; tensor < first + 4; ++tensor) {
        const StackProblem::Part part = p.part(tensor, layer, direction);
        visit(part.in(values_of(tensors, static_cast<std::size_t>(tensor))), part.size());
      }
    }
  }
}

double stack_flop(const StackProblem& p) {
  double samples = 1.0 * p.steps * p.batch;
  if (p.ragged) {
    const std::vector<int> lengths = p.lengths();
    samples = std::reduce(lengths.begin(), lengths.end(), 0.0);
  }
  // A library may skip the first step's product with a state of zeros.
  const double terms = (p.inputs + (p.layers - 1.0) * p.directions() * p.hidden) * samples +
                       1.0 * p.layers * p.hidden * (samples - (p.initial_state ? 0 : p.batch));
  return (p.training ? 6 : 2) * terms * gate_count(p.cell) * p.hidden * p.directions();
}

}  // namespace

GemmProblem GemmProblem::padded_by(int pad) const {
  GemmProblem padded = *this;
  padded.lda = (transpose_a ? m : k) + pad;
  padded.ldb = (transpose_b ? k : n) + pad;
  padded.ldc = n + pad;
  return padded;
}

std::vector<int> StackProblem::lengths() const {
  std::vector<int> all(static_cast<std::size_t>(batch), steps);
  if (!ragged) return all;
  for (std::int64_t rank = 0; int& length : all)
    length -= static_cast<int>(rank++ * (steps - 1) / std::max(batch - 1, 1));
  Random(static_cast<std::uint64_t>(batch)).shuffle(std::span(all));
  return all;
}

StackProblem::Part StackProblem::part(int tensor, int layer, int direction) const {
  const auto h = static_cast<std::size_t>(hidden);
  const std::size_t gates = h * static_cast<std::size_t>(gate_count(cell));
  const std::size_t index = static_cast<std::size_t>(layer) * directions() + direction;
  const auto uniform = [&](std::size_t rows, std::size_t columns) {
    return Part{index * rows * columns, rows, columns};
  };
  switch (tensor) {
    case weight_ih:
    case d_weight_ih: {
      const std::size_t in_first_layer = std::min<std::size_t>(index, directions());
      return {gates * (in_first_layer * inputs + (index - in_first_layer) * directions() * h), gates,
              static_cast<std::size_t>(inputs_of(layer))};
    }
    case weight_hh:
    case d_weight_hh:
      return uniform(gates, h);
    case bias_ih:
    case bias_hh:
    case d_bias_ih:
    case d_bias_hh:
      return uniform(1, gates);
    default:
      return uniform(static_cast<std::size_t>(batch), h);
  }
}

std::vector<float> join_parameters(const StackProblem& problem, std::span<const HostTensor> tensors) {
  std::vector<float> all;
  for_each_part(problem, tensors, LayerProblem::weight_ih, [&](std::span<float> values, std::size_t size) {
    all.insert(all.end(), values.begin(), values.end());
    all.resize(all.size() + size - values.size());
  });
  return all;
}

void split_parameters(const StackProblem& problem, std::span<const float> all,
                      std::span<const HostTensor> tensors, LayerProblem::Tensor first) {
  for_each_part(problem, tensors, first, [&](std::span<float> values, std::size_t size) {
    std::ranges::copy(all.first(values.size()), values.begin());
    all = all.subspan(size);
  });
}

std::optional<StackProblem> as_stack(const Problem& problem) {
  if (const auto* layer = std::get_if<LayerProblem>(&problem)) return StackProblem{*layer};
  if (const auto* stack = std::get_if<StackProblem>(&problem)) return *stack;
  return std::nullopt;
}

StackProblem stack_of(const TrainingProblem& p) {
  return {{.cell = p.model.cell,
           .inputs = p.model.series,
           .hidden = p.model.hidden,
           .batch = p.batch,
           .steps = p.window,
           .training = true,
           .precision = p.precision},
          p.model.layers,
          p.model.bidirectional};
}

TensorSpec TensorSpec::stored_as(Precision precision) const {
  TensorSpec spec = *this;
  spec.storage = bytes_of(precision) < 4 ? precision : Precision::fp32;
  return spec;
}

TensorSpec TensorSpec::drawn_from(float least, float most) const {
  TensorSpec spec = *this;
  spec.low = least;
  spec.high = most;
  return spec;
}

int Sizes::operator[](std::string_view name) const {
  std::string known;
  for (const auto& [each, value] : all) {
    if (each == name) return value;
  }
  for (const auto& size : all) known += ' ' + size.first;
  throw InputError("the plug-in asks for a size '" + std::string(name) + "' that its signature() lacks",
                   "use one of" + known);
}

std::vector<TensorSpec> tensors_of(const Problem& problem) {
  return std::visit(
      Overloads{[](const GemmProblem& p) { return gemm_tensors(p); },
                [](const LayerProblem& p) { return layer_tensors(p); },
                [](const StackProblem& p) { return stack_tensors(p); },
                [](const AddProblem& p) {
                  return std::vector{dense("a", input, 1, p.count), dense("b", input, 1, p.count),
                                     dense("sum", output, 1, p.count)};
                },
                [](const CopyProblem& p) {
                  return std::vector{dense("from", input, 1, p.count), dense("to", output, 1, p.count)};
                },
                [](const PeakProblem& p) {
                  return std::vector{dense("in", input, 1, p.count), dense("out", output, 1, p.count)};
                },
                [](const CustomProblem& p) { return p.tensors; }},
      problem);
}

double flop_of(const Problem& problem) {
  return std::visit(Overloads{[](const GemmProblem& p) { return 2.0 * p.m * p.n * p.k; },
                              [](const LayerProblem& p) { return stack_flop({p}); },
                              [](const StackProblem& p) { return stack_flop(p); },
                              [](const PeakProblem& p) {
                                // One mma.sync takes 32 bytes of terms.
                                const int terms =
                                    p.precision == Precision::fp32 ? 1 : 32 / bytes_of(p.precision);
                                return 2.0 * static_cast<double>(p.count) * p.rounds * terms;
                              },
                              [](const CustomProblem& p) { return p.flop; },
                              [](const AddProblem&) { return 0.0; }, [](const CopyProblem&) { return 0.0; }},
                    problem);
}

double bytes_of(const Problem& problem) {
  if (const auto* custom = std::get_if<CustomProblem>(&problem); custom != nullptr && custom->bytes > 0)
    return custom->bytes;
  double bytes = 0;
  for (const TensorSpec& spec : tensors_of(problem)) {
    bytes +=
        static_cast<double>(spec.rows * spec.columns) * bytes_of(spec.storage) * (spec.role == both ? 2 : 1);
  }
  return bytes;
}

}  // namespace warpmark
