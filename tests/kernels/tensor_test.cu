// The emulator's sm_80 instructions. Kernel and emulator have one author, and could share a misreading of
// which lane holds what; so here the registers are filled and read as CuTe's traits say.
#if __has_include(<cute/layout.hpp>)
#define WARPMARK_HAVE_CUTE
#include <cute/tensor_impl.hpp>
// The traits need the above, and do not include it.
#include <cute/atom/copy_traits_sm75.hpp>
#include <cute/atom/mma_traits_sm80.hpp>
#include <cute/atom/mma_traits_sm89.hpp>
#endif

#include <bit>

#include "harness/core/half.hpp"
#include "harness/core/random.hpp"
#include "kernels/device/tensor.cuh"
#include "tests/kernels/emulated.hpp"

namespace warpmark::kernels {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

__global__ void copy_two_groups(const float* from, float* seen, int group) {
  __shared__ Float4 to[2];
  copy_async(shared_address(&to[0]), from, 8);
  commit_copies();
  copy_async(shared_address(&to[1]), from, 16);
  commit_copies();
  wait_for_copies<1>();
  store(seen, to[group]);
}

TEST_F(Emulated, AnAsyncCopyLandsOnlyAtItsWaitAndFillsWithZeros) {
  const cuda::Buffer<float> from(std::vector<float>{1, 2, 3, 4}, queue.stream);
  const auto seen = buffer(4);
  launch("copy", copy_two_groups, linear_grid(1, 1), queue, from.data(), seen.data(), 0);
  EXPECT_THAT(seen.download(), ElementsAre(1, 2, 0, 0));
  EXPECT_THAT(error_of(copy_two_groups, linear_grid(1, 1), from.data(), seen.data(), 1),
              HasSubstr("before the cp.async to it was waited for"));
}

TEST_F(Emulated, TuringGetsThePtxThatHasNoTensorInstructions) {
  EXPECT_TRUE(has_tensor_instructions(copy_two_groups));
  restart({.arch = 75});
  EXPECT_FALSE(has_tensor_instructions(copy_two_groups));
}

#ifdef WARPMARK_HAVE_CUTE

template <Format F>
__global__ void one_mma(const std::uint32_t* registers, float* out) {
  const std::uint32_t* mine = registers + 6 * threadIdx.x;
  Float4 sums{};
  mma<F>(sums, {mine[0], mine[1], mine[2], mine[3]}, mine[4], mine[5]);
  store(out + 4 * threadIdx.x, sums);
}

template <Format F, class Instruction>
void expect_mma_as_cute_says(const Queue& queue) {
  using Traits = cute::MMA_Traits<Instruction>;
  constexpr int kPerRegister = 4 / bytes_of(F);
  constexpr int kTerms = 8 * kPerRegister;
  Random random(1);
  std::vector<float> a(16 * kTerms), b(8 * kTerms);  // column-major, as CuTe numbers them: [k][m] and [k][n]
  for (auto* matrix : {&a, &b}) {
    for (float& value : *matrix) value = std::round(static_cast<float>(random.symmetric(16)));
  }
  std::vector<std::uint32_t> registers(32 * 6);
  const auto place = [&](int lane, int first_register, int index, float value) {
    const std::uint32_t bits = F == Format::fp8 ? to_fp8(value)
                               : F == Format::tf32
                                   ? std::bit_cast<std::uint32_t>(value)
                                   : to_half(value, F == Format::fp16 ? Precision::fp16 : Precision::bf16);
    registers[6 * lane + first_register + index / kPerRegister] |=
        bits << (index % kPerRegister * 8 * bytes_of(F));
  };
  for (int lane = 0; lane < 32; ++lane) {
    for (int i = 0; i < 4 * kPerRegister; ++i) place(lane, 0, i, a[typename Traits::ALayout{}(lane, i)]);
    for (int i = 0; i < 2 * kPerRegister; ++i) place(lane, 4, i, b[typename Traits::BLayout{}(lane, i)]);
  }

  const cuda::Buffer<std::uint32_t> in(registers, queue.stream);
  const cuda::Buffer<float> out(128, queue.stream);
  launch("mma", one_mma<F>, linear_grid(1, 32), queue, in.data(), out.data());
  const std::vector<float> sums = out.download();
  for (int i = 0; i < 128; ++i) {
    const int index = typename Traits::CLayout{}(i / 4, i % 4);
    float expected = 0;
    for (int k = 0; k < kTerms; ++k) expected += a[16 * k + index % 16] * b[8 * k + index / 16];
    EXPECT_EQ(sums[i], expected) << "lane " << i / 4;
  }
}

TEST_F(Emulated, MmaLanesAreCutes) {
  expect_mma_as_cute_says<Format::fp16, cute::SM80_16x8x16_F32F16F16F32_TN>(queue);
  expect_mma_as_cute_says<Format::bf16, cute::SM80_16x8x16_F32BF16BF16F32_TN>(queue);
  expect_mma_as_cute_says<Format::tf32, cute::SM80_16x8x8_F32TF32TF32F32_TN>(queue);
  if (has_mma(Format::fp8, 89))
    expect_mma_as_cute_says<Format::fp8, cute::SM89_16x8x32_F32E4M3E4M3F32_TN>(queue);
}

template <bool Transpose>
__global__ void one_ldmatrix(const std::uint16_t* rows, std::uint32_t* out) {
  __shared__ __align__(16) std::uint16_t tile[32][8];
  for (int i = 0; i < 8; ++i) tile[threadIdx.x][i] = rows[8 * threadIdx.x + i];
  __syncthreads();
  std::uint32_t registers[4];
  load_matrices<Transpose>(registers, shared_address(tile[threadIdx.x]));
  for (int i = 0; i < 4; ++i) out[4 * threadIdx.x + i] = registers[i];
}

/// CuTe maps (lane, bit) on each side to one numbering of the bits that move.
template <bool Transpose, class Instruction>
void expect_ldmatrix_as_cute_says(const Queue& queue) {
  using Traits = cute::Copy_Traits<Instruction>;
  std::vector<std::uint16_t> rows(256);
  for (int i = 0; i < 256; ++i)
    rows[i] = static_cast<std::uint16_t>(typename Traits::SrcLayout{}(i / 8, i % 8 * 16));
  const cuda::Buffer<std::uint16_t> in(rows, queue.stream);
  const cuda::Buffer<std::uint32_t> out(128, queue.stream);
  launch("ldmatrix", one_ldmatrix<Transpose>, linear_grid(1, 32), queue, in.data(), out.data());
  const std::vector<std::uint32_t> registers = out.download();
  for (int i = 0; i < 256; ++i) {
    EXPECT_EQ(registers[i / 2] >> (i % 2 * 16) & 0xFFFFU, typename Traits::DstLayout{}(i / 8, i % 8 * 16))
        << "lane " << i / 8;
  }
}

TEST_F(Emulated, LdmatrixLanesAreCutes) {
  expect_ldmatrix_as_cute_says<false, cute::SM75_U32x4_LDSM_N>(queue);
  expect_ldmatrix_as_cute_says<true, cute::SM75_U16x8_LDSM_T>(queue);
}

#else

TEST_F(Emulated, LanesAreCutes) {
  GTEST_SKIP() << "CuTe's headers were not found; set CUTLASS_ROOT and configure again";
}

#endif

}  // namespace
}  // namespace warpmark::kernels
