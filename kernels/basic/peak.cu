#include "kernels/basic/basic.hpp"
#include "kernels/device/launch.cuh"
#include "kernels/device/tensor.cuh"

namespace warpmark::kernels {
namespace {

constexpr int kThreads = 256;
constexpr int kVectors = kPeakBlockValues / kThreads / 4;  // 32 independent sums hide any pipeline's latency
constexpr int kUnroll = 16;

/// The factors are arguments so that the compiler cannot fold them. For mma.sync they are registers of ones
/// and of 1 / the number of terms.
template <Format F>
__global__ void __launch_bounds__(kThreads) peak_kernel(const float* in, float* out, int rounds, float one,
                                                        std::uint32_t ones, std::uint32_t shares) {
  const std::size_t first = blockIdx.x * kPeakBlockValues + thread_in_block<kThreads>() * 4;
  Float4 sums[kVectors];
#pragma unroll
  for (int v = 0; v < kVectors; ++v) sums[v] = load(in + first + v * kThreads * 4);
#pragma unroll 1
  for (int round = 0; round < rounds; round += kUnroll) {
#pragma unroll
    for (int i = 0; i < kUnroll * kVectors; ++i) {
      Float4& sum = sums[i % kVectors];
      if constexpr (F == Format::fp32) {
#pragma unroll
        for (int lane = 0; lane < 4; ++lane) sum[lane] = fmaf(sum[lane], one, 1.0F);
      } else {
        mma<F>(sum, {ones, ones, ones, ones}, shares, shares);
      }
    }
  }
#pragma unroll
  for (int v = 0; v < kVectors; ++v) store(out + first + v * kThreads * 4, sums[v]);
}

}  // namespace

void peak_arithmetic(Format format, const float* in, float* out, std::size_t count, int rounds,
                     const Queue& queue) {
  if (count % kPeakBlockValues != 0 || rounds % kUnroll != 0) {
    throw std::invalid_argument("peak_arithmetic takes whole blocks and a multiple of 16 rounds");
  }
  const auto run = [&](auto kernel, std::uint32_t ones, std::uint32_t shares) {
    launch("peak_arithmetic", kernel, linear_grid(count / kPeakBlockValues, kThreads), queue, in, out, rounds,
           1.0F, ones, shares);
  };
  switch (format) {
    case Format::fp32:
      return run(peak_kernel<Format::fp32>, 0, 0);
    case Format::tf32:
      return run(peak_kernel<Format::tf32>, 0x3F800000, 0x3E000000);  // 1 and 1/8
    case Format::fp16:
      return run(peak_kernel<Format::fp16>, 0x3C003C00, 0x2C002C00);  // 1 and 1/16, twice
    case Format::bf16:
      return run(peak_kernel<Format::bf16>, 0x3F803F80, 0x3D803D80);
    case Format::fp8:
      // Beside a sum of 13 fraction bits, 1/32 would be lost. So each four terms are 1/4, -1/2, 1/4 and 1/8.
      return run(peak_kernel<Format::fp8>, 0x38383838, 0x28B02820);
  }
}

}  // namespace warpmark::kernels
