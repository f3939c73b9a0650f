// <warpmark/plugin.cuh>: all that a plug-in includes. Start at harness/backends/plugin/kernel.hpp.
#pragma once

#include "harness/backends/plugin/adapter.hpp"
#include "kernels/device/launch.cuh"
#include "kernels/device/reduce.cuh"

namespace warpmark::plugin {

// One `using namespace warpmark::plugin` is all that a kernel needs.
using namespace kernels;
using warpmark::Cell;
using warpmark::GemmProblem;
using warpmark::LayerProblem;
using warpmark::Precision;
using warpmark::Sizes;
using warpmark::StackProblem;
using warpmark::Unsupported;

}  // namespace warpmark::plugin

/// Makes a module of one or more classes, each derived from GemmKernel, LayerKernel, StackKernel or
/// CustomKernel. Once in a plug-in, at global scope.
#define WARPMARK_PLUGIN(...)                                                                                \
  namespace {                                                                                               \
  auto warpmark_classes() { return ::warpmark::plugin::classes_of<__VA_ARGS__>(#__VA_ARGS__); }             \
  struct WarpmarkPlugin final : ::warpmark::plugin::Adapter {                                               \
    explicit WarpmarkPlugin(const ::warpmark::BackendOptions& options)                                      \
        : Adapter(options, warpmark_classes()) {}                                                           \
  };                                                                                                        \
  }                                                                                                         \
  WARPMARK_BACKEND_MODULE(WarpmarkPlugin)                                                                   \
  extern "C" [[gnu::visibility("default")]] void warpmark_describe_backend(::warpmark::BackendTraits& to) { \
    to = ::warpmark::plugin::describe(warpmark_classes());                                                  \
  }
