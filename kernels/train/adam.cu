#include "kernels/device/launch.cuh"
#include "kernels/train/adam.cuh"

namespace warpmark::kernels {
namespace {

constexpr int kThreads = 256;

__global__ void __launch_bounds__(kThreads) adam_kernel(Adam p) {
  const unsigned step = p.clock->running;
  if (blockIdx.x == 0) end_step(p, step);
  const std::size_t first = global_thread() * 4;
  if (first < p.count) update_weights(p, step, first, load(p.gradients + first));
}

}  // namespace

AdamRates AdamRates::from(double lr, double beta1, double beta2, double eps) {
  const auto narrow = [](double value) { return static_cast<float>(value); };
  return {narrow(lr),
          narrow(eps),
          narrow(1 - beta1),
          narrow(1 - beta2),
          narrow(std::log(beta1)),
          narrow(std::log(beta2))};
}

void adam(const Adam& problem, const Queue& queue) {
  const Grid grid = linear_grid(ceil_div<std::size_t>(problem.count, kThreads * 4), kThreads);
  launch("adam", adam_kernel, grid, queue, problem);
}

}  // namespace warpmark::kernels
