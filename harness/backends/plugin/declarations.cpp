#include "harness/backends/plugin/declarations.hpp"

#include <algorithm>
#include <cctype>

#include "harness/core/backend.hpp"

namespace warpmark::plugin {
namespace {

constexpr std::string_view kLetters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_";

TensorSpec dense(std::string name, TensorSpec::Role role, std::size_t rows, std::size_t columns) {
  return {std::move(name), role, rows, columns, columns};
}

template <class T>
void add_once(std::vector<T>& all, const T& value) {
  if (std::ranges::count(all, value) == 0) all.push_back(value);
}

/// These become parts of a case's name, where a digit starts a size's value.
void require_usable(const Signature& signature) {
  if (signature.name.empty() ||
      signature.name.find_first_not_of(std::string(kLetters) + "0123456789") != std::string::npos) {
    throw InputError("an operation cannot be called '" + signature.name + "'", "use letters, digits and '_'");
  }
  for (const auto& [name, value] : signature.sizes) {
    if (name.empty() || name.find_first_not_of(kLetters) != std::string::npos || value < 1)
      throw InputError("the size '" + name + "' of " + signature.name + " is not valid",
                       "name it with letters and '_', and give it a value from 1 up");
  }
}

template <class ProblemType, class Tensors>
Refusal refusal_of(const Kernel<ProblemType, Tensors>& kernel, const ProblemType& problem) {
  const std::vector<Precision> precisions = kernel.precisions();
  if (std::ranges::count(precisions, problem.precision) > 0) return kernel.refuses(problem);
  std::string reason = "the plug-in does only";
  for (const Precision precision : precisions) (reason += ' ') += name_of(precision);
  return reason;
}

Refusal refusal_of(const CustomKernel& kernel, const CustomProblem& problem) {
  const Signature signature = kernel.signature();
  if (signature.name != problem.name) return "the plug-in does only " + signature.name;
  const auto names = &std::pair<std::string, int>::first;
  if (std::ranges::equal(signature.sizes, problem.sizes.all, {}, names, names))
    return kernel.refuses(problem.sizes);
  std::string example = "op/" + signature.name;
  for (const auto& [name, value] : signature.sizes) example += '/' + name + std::to_string(value);
  return "its sizes are written as in " + example;
}

bool asks_for_fp8(const AnyKernel& any) {
  return std::visit(
      [](const auto& kernel) { return std::ranges::count(kernel->precisions(), Precision::fp8) > 0; }, any);
}

}  // namespace

TensorSpec input(std::string name, std::size_t rows, std::size_t columns) {
  return dense(std::move(name), TensorSpec::Role::input, rows, columns);
}

TensorSpec output(std::string name, std::size_t rows, std::size_t columns) {
  return dense(std::move(name), TensorSpec::Role::output, rows, columns);
}

TensorSpec in_place(std::string name, std::size_t rows, std::size_t columns) {
  return dense(std::move(name), TensorSpec::Role::both, rows, columns);
}

Refusal Constraints::refuses(const GemmProblem& p) const {
  if (std::min({m_multiple, n_multiple, k_multiple}) < 1)
    throw InputError("a multiple in the plug-in's constraints() is under 1", "leave it out for any size");
  if (p.m % m_multiple != 0 || p.n % n_multiple != 0 || p.k % k_multiple != 0) {
    return "m, n and k must be multiples of " + std::to_string(m_multiple) + ", " +
           std::to_string(n_multiple) + " and " + std::to_string(k_multiple);
  }
  const GemmProblem tight = p.padded_by(0);
  if (dense && (p.lda != tight.lda || p.ldb != tight.ldb || p.ldc != tight.ldc)) return "rows must be dense";
  const std::string layout{p.transpose_a ? 't' : 'n', p.transpose_b ? 't' : 'n'};
  if (layouts.empty() || std::ranges::count(layouts, layout) > 0) return std::nullopt;
  std::string reason = "the layout must be one of";
  for (const std::string& each : layouts) reason += ' ' + each;
  return reason;
}

KernelTraits KernelClass::traits() const {
  KernelTraits traits{variant, "", {Mode::eager}};
  const AnyKernel any = make();
  std::visit(
      [&](const auto& kernel) {
        const std::vector<Precision> precisions = kernel->precisions();
        if (precisions.empty()) throw InputError("its precisions() is empty", "return at least one");
        traits.precision = precisions.front();
        if (kernel->can_be_captured()) traits.modes.push_back(Mode::graph);
      },
      any);
  std::visit(Overloads{[&](const std::unique_ptr<GemmKernel>&) { traits.family = "gemm"; },
                       [&](const std::unique_ptr<LayerKernel>&) { traits.family = "rnn"; },
                       [&](const std::unique_ptr<StackKernel>&) {
                         traits.family = "rnn";
                         traits.takes_stacks = true;
                       },
                       [&](const std::unique_ptr<CustomKernel>& kernel) {
                         const Signature signature = kernel->signature();
                         require_usable(signature);
                         traits.family = "op";
                         traits.operation = signature.name;
                         traits.sizes = {signature.sizes};
                       }},
             any);
  if (traits.family != "gemm" && asks_for_fp8(any))
    throw InputError(kFp8IsForGemm, "leave it out of this kernel's precisions()");
  return traits;
}

Refusal KernelClass::refuses(const Problem& problem) const {
  return std::visit(Overloads{[](const std::unique_ptr<GemmKernel>& kernel, const GemmProblem& p) {
                                const Refusal refusal = refusal_of(*kernel, p);
                                return refusal ? refusal : kernel->constraints().refuses(p);
                              },
                              [](const std::unique_ptr<LayerKernel>& kernel, const LayerProblem& p) {
                                return refusal_of(*kernel, p);
                              },
                              [](const std::unique_ptr<StackKernel>& kernel, const StackProblem& p) {
                                return refusal_of(*kernel, p);
                              },
                              [](const std::unique_ptr<CustomKernel>& kernel, const CustomProblem& p) {
                                return refusal_of(*kernel, p);
                              },
                              [this](const auto&, const auto&) -> Refusal {
                                return "the plug-in does only " + traits().family;
                              }},
                    make(), problem);
}

void KernelClass::define(CustomProblem& problem) const {
  const std::shared_ptr<CustomKernel> kernel = std::get<std::unique_ptr<CustomKernel>>(make());
  const Declaration declared = kernel->declare(problem.sizes);
  const auto is_result = [](const TensorSpec& spec) {
    return spec.role != TensorSpec::Role::input && spec.size() > 0;
  };
  if (std::ranges::none_of(declared.tensors, is_result))
    throw InputError(problem.name + " declares no output, so nothing could be checked",
                     "add one in declare()");
  for (const TensorSpec& spec : declared.tensors) {
    if (std::ranges::count(declared.tensors, spec.name, &TensorSpec::name) > 1)
      throw InputError(problem.name + " declares two tensors called " + spec.name, "rename one");
    if (spec.storage == Precision::fp8)
      throw InputError(kFp8IsForGemm, "store " + spec.name + " in 16 or 32 bits");
  }
  problem.tensors = declared.tensors;
  problem.flop = declared.flop;
  problem.bytes = declared.bytes;
  problem.longest_sum = declared.longest_sum;
  problem.precision = kernel->precisions().at(0);
  problem.reference = [kernel, sizes = problem.sizes, specs = declared.tensors](auto values) {
    std::vector<void*> addresses;
    for (std::vector<double>& tensor : values) addresses.push_back(tensor.data());
    kernel->reference(sizes, {specs, addresses});
  };
}

std::vector<KernelClass> name_classes(std::vector<KernelClass> classes, std::string_view names) {
  if (classes.size() == 1) return classes;
  auto current = classes.begin();
  int depth = 0;  // a comma between template arguments separates no classes
  for (const char c : names) {
    depth += c == '<' ? 1 : c == '>' ? -1 : 0;
    if (c == ',' && depth == 0 && current + 1 != classes.end()) {
      ++current;
    } else if (c != ' ') {
      current->variant += c;
    }
  }
  return classes;
}

BackendTraits describe(const std::vector<KernelClass>& classes) {
  BackendTraits traits{.modes = {}};
  for (const KernelClass& each : classes) {
    if (std::ranges::count(classes, each.variant, &KernelClass::variant) > 1)
      throw InputError("WARPMARK_PLUGIN lists " + each.variant + " twice", "list it once");
    const KernelTraits& kernel = traits.kernels.emplace_back(each.traits());
    add_once(traits.families, kernel.family);
    for (const Mode mode : kernel.modes) add_once(traits.modes, mode);
    traits.takes_fp8 = traits.takes_fp8 || asks_for_fp8(each.make());
  }
  traits.precision = traits.kernels.front().precision;
  return traits;
}

}  // namespace warpmark::plugin
