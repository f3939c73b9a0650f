// What a plug-in's kernels say of themselves. None of it needs a device.
#pragma once

#include <memory>
#include <variant>

#include "harness/backends/plugin/custom.hpp"
#include "harness/core/traits.hpp"

namespace warpmark::plugin {

using AnyKernel = std::variant<std::unique_ptr<GemmKernel>, std::unique_ptr<LayerKernel>,
                               std::unique_ptr<CustomKernel>, std::unique_ptr<StackKernel>>;

/// One class of a module.
struct KernelClass {
  AnyKernel (*make)();
  std::string variant;  // its name, if the module has several

  /// Throws InputError.
  KernelTraits traits() const;

  Refusal refuses(const Problem& problem) const;

  /// As Backend::define().
  void define(CustomProblem& problem) const;
};

/// `names` is the classes as the source lists them.
std::vector<KernelClass> name_classes(std::vector<KernelClass> classes, std::string_view names);

template <class... Classes>
std::vector<KernelClass> classes_of(std::string_view names) {
  return name_classes({KernelClass{[]() -> AnyKernel {
                        return std::unique_ptr<typename Classes::Base>(std::make_unique<Classes>());
                      }}...},
                      names);
}

BackendTraits describe(const std::vector<KernelClass>& classes);

}  // namespace warpmark::plugin
