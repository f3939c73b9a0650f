// BF16 and FP8 operands.
#include <cuda_fp8.h>

#include <bit>
#include <cstdint>
#include <warpmark/plugin.cuh>

using namespace warpmark::plugin;

namespace {

__device__ float widen(const GemmProblem& p, const void* matrix, int i) {
  if (p.precision == Precision::fp8) return static_cast<float>(static_cast<const __nv_fp8_e4m3*>(matrix)[i]);
  return std::bit_cast<float>(std::uint32_t{static_cast<const std::uint16_t*>(matrix)[i]} << 16U);
}

__global__ void multiply(GemmProblem p, GemmTensors t) {
  const int row = static_cast<int>(blockIdx.x), column = static_cast<int>(threadIdx.x);
  float sum = 0;
  for (int i = 0; i < p.k; ++i)
    sum += widen(p, t.a_half, row * p.lda + i) * widen(p, t.b_half, i * p.ldb + column);
  t.c[row * p.ldc + column] = sum;
}

struct HalfGemm : GemmKernel {
  std::vector<Precision> precisions() const override { return {Precision::bf16, Precision::fp8}; }

  void prepare(const GemmProblem& p, const Scratch& /*scratch*/) override {
    if (p.transpose_a || p.transpose_b) throw Unsupported("it cannot transpose");
  }

  void run(const GemmProblem& p, const GemmTensors& tensors, const Queue& queue) override {
    launch("multiply", multiply, linear_grid(p.m, p.n), queue, p, tensors);
  }
};

}  // namespace

WARPMARK_PLUGIN(HalfGemm)
