//   m += (1 - b1) (g - m)    v += (1 - b2) (g g - v)
//   w -= lr / (1 - b1^t) * m / (sqrt(v / (1 - b2^t)) + eps)
#include "kernels/device/launch.cuh"
#include "kernels/device/reduce.cuh"
#include "kernels/train/train.hpp"

namespace warpmark::kernels {
namespace {

constexpr int kThreads = 256;

__device__ __forceinline__ void end_step(const Adam& p, unsigned step, int lane) {
  float loss = 0;
  for (int row = lane; row < p.batch; row += kWarpSize) loss += p.row_losses[row];
  loss = sum_over_lanes(loss);
  if (lane != 0) return;
  p.loss_log[step % p.log_size] = loss;
  p.clock->finished = step + 1;
}

__global__ void __launch_bounds__(kThreads) adam_kernel(Adam p) {
  const unsigned step = p.clock->running;
  if (global_thread() < kWarpSize) end_step(p, step, thread_in_block<kThreads>());

  const std::size_t first = global_thread() * 4;
  if (first >= p.count) return;
  // 1 - b^t as -expm1(t log b) keeps every digit while b^t is near 1, with no need of double.
  const float t = static_cast<float>(step + 1);
  const float step_size = p.rates.lr / -expm1f(t * p.rates.log_beta1);
  const float unbias = 1 / sqrtf(-expm1f(t * p.rates.log_beta2));

  Float4 g = load(p.gradients + first);
  Float4 m = load(p.mean + first);
  Float4 v = load(p.mean_square + first);
  Float4 w = load(p.weights + first);
#pragma unroll
  for (int i = 0; i < 4; ++i) {
    g[i] *= p.unscale;
    m[i] += p.rates.one_minus_beta1 * (g[i] - m[i]);
    v[i] += p.rates.one_minus_beta2 * (g[i] * g[i] - v[i]);
    w[i] -= step_size * (m[i] / (sqrtf(v[i]) * unbias + p.rates.eps));
  }
  store(p.mean + first, m);
  store(p.mean_square + first, v);
  store(p.weights + first, w);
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
