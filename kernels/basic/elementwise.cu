#include "kernels/basic/basic.hpp"
#include "kernels/device/launch.cuh"

namespace warpmark::kernels {
namespace {

constexpr int kThreads = 256;

__global__ void __launch_bounds__(kThreads)
    add_kernel(const float* a, const float* b, float* sum, std::size_t count) {
  const std::size_t i = global_thread();
  if (i < count) sum[i] = a[i] + b[i];
}

}  // namespace

void add(const float* a, const float* b, float* sum, std::size_t count, const Queue& queue) {
  launch("add", add_kernel, linear_grid(ceil_div<std::size_t>(count, kThreads), kThreads), queue, a, b, sum,
         count);
}

}  // namespace warpmark::kernels
