//   m += (1 - b1) (g - m)    v += (1 - b2) (g g - v)
//   w -= lr / (1 - b1^t) * m / (sqrt(v / (1 - b2^t)) + eps)
#pragma once

#include "kernels/device/reduce.cuh"
#include "kernels/train/train.hpp"

namespace warpmark::kernels {

/// One block makes the call, and its first warp logs the loss and advances the clock.
__device__ __forceinline__ void end_step(const Adam& p, unsigned step) {
  if (threadIdx.x >= kWarpSize) return;
  const auto lane = static_cast<int>(threadIdx.x);
  float loss = 0;
  for (int row = lane; row < p.batch; row += kWarpSize) loss += p.row_losses[row];
  loss = sum_over_lanes(loss);
  if (lane != 0) return;
  p.loss_log[step % p.log_size] = loss;
  p.clock->finished = step + 1;
}

/// Updates the four weights from `first` on, whose gradients are `g`.
__device__ __forceinline__ void update_weights(const Adam& p, unsigned step, std::size_t first, Float4 g) {
  // 1 - b^t as -expm1(t log b) keeps every digit while b^t is near 1, with no need of double.
  const float t = static_cast<float>(step + 1);
  const float step_size = p.rates.lr / -expm1f(t * p.rates.log_beta1);
  const float unbias = 1 / sqrtf(-expm1f(t * p.rates.log_beta2));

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

}  // namespace warpmark::kernels
