#include "kernels/device/launch.cuh"
#include "kernels/train/gather.cuh"

namespace warpmark::kernels {
namespace {

constexpr int kWarps = 4;
constexpr int kThreads = kWarps * kWarpSize;

__global__ void __launch_bounds__(kThreads) gather_kernel(Gather p) {
  gather_rows<kThreads>(p, begin_step(p), blockIdx.x);
}

}  // namespace

void gather(const Gather& problem, const Queue& queue) {
  const Grid grid = linear_grid(ceil_div<std::size_t>(gathered_rows(problem), kWarps), kThreads);
  launch("gather", gather_kernel, grid, queue, problem);
}

}  // namespace warpmark::kernels
