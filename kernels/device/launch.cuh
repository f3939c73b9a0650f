#pragma once

#include <cstddef>
#include <type_traits>

#include "kernels/device/intrinsics.cuh"
#include "kernels/device/queue.hpp"

namespace warpmark::kernels {

struct Grid {
  dim3 blocks;
  dim3 threads;
  std::size_t dynamic_shared_bytes = 0;
  bool is_cooperative = false;  // all its blocks run at once, or the launch fails
};

/// A one-dimensional grid. A count that dim3 cannot hold stays too large, and fails the launch.
inline Grid linear_grid(std::size_t blocks, int threads) {
  constexpr std::size_t kLargest = 0xFFFFFFFF;
  return {dim3(static_cast<unsigned>(blocks < kLargest ? blocks : kLargest)), dim3(threads)};
}

/// `kernel<<<...>>>(arguments...)` with its status checked. Throws CudaError.
template <class... Parameters>
void launch(const char* name, void (*kernel)(Parameters...), const Grid& grid, const Queue& queue,
            std::type_identity_t<Parameters>... arguments) {
  void* addresses[] = {&arguments..., nullptr};
  const auto* function = reinterpret_cast<const void*>(kernel);
  cudaError_t status = grid.is_cooperative
                           ? cudaLaunchCooperativeKernel(function, grid.blocks, grid.threads, addresses,
                                                         grid.dynamic_shared_bytes, queue.stream)
                           : cudaLaunchKernel(function, grid.blocks, grid.threads, addresses,
                                              grid.dynamic_shared_bytes, queue.stream);
  if (status == cudaSuccess && queue.synchronous) status = cudaStreamSynchronize(queue.stream);
  if (status != cudaSuccess) throw CudaError(status, name, true);
}

/// A kernel that uses dynamic shared memory takes this as a template argument. The size is then in its name,
/// where `warpmark kernels` finds it; the compiler knows only of static shared memory.
template <int Bytes>
struct DynamicShared {};

/// A kernel must ask before it is launched with more than 48 KiB of shared memory.
template <class... Parameters>
void allow_dynamic_shared(void (*kernel)(Parameters...), std::size_t bytes) {
  check(cudaFuncSetAttribute(reinterpret_cast<const void*>(kernel),
                             cudaFuncAttributeMaxDynamicSharedMemorySize, static_cast<int>(bytes)),
        "asking for shared memory");
}

}  // namespace warpmark::kernels
