// CUTLASS's sm_90a GEMM: persistent clusters of two blocks, TMA loads with multicast, producer and consumer
// warps, wgmma, and an epilogue that goes through stmatrix and TMA stores. No size is a multiple of its tile.
#ifndef __NVCC__  // CUTLASS looks for nvcc's version, which clang-tidy does not have
#define CUTLASS_SM90_COLLECTIVE_BUILDER_SUPPORTED
#endif
#include <cutlass/cutlass.h>

#include <cutlass/epilogue/collective/collective_builder.hpp>
#include <cutlass/gemm/collective/collective_builder.hpp>
#include <cutlass/gemm/kernel/gemm_universal.hpp>
// It needs those first.
#include <cutlass/gemm/device/gemm_universal_adapter.h>

#include "program.cuh"

using cute::_1, cute::_2, cute::_64, cute::_128;
using cutlass::half_t;
using cutlass::arch::OpClassTensorOp, cutlass::arch::Sm90;
using Row = cutlass::layout::RowMajor;
using Tile = cute::Shape<_128, _64, _64>;
using Cluster = cute::Shape<_2, _1, _1>;

using Epilogue = cutlass::epilogue::collective::CollectiveBuilder<
    Sm90, OpClassTensorOp, Tile, Cluster, cutlass::epilogue::collective::EpilogueTileAuto, float, float,
    half_t, Row, 8, half_t, Row, 8, cutlass::epilogue::TmaWarpSpecializedCooperative>::CollectiveOp;
using Mainloop = cutlass::gemm::collective::CollectiveBuilder<
    Sm90, OpClassTensorOp, half_t, Row, 8, half_t, Row, 8, float, Tile, Cluster,
    cutlass::gemm::collective::StageCount<3>,
    cutlass::gemm::KernelTmaWarpSpecializedCooperative>::CollectiveOp;
using Gemm = cutlass::gemm::device::GemmUniversalAdapter<
    cutlass::gemm::kernel::GemmUniversal<cute::Shape<int, int, int>, Mainloop, Epilogue>>;

/// Small whole numbers, so that every result is exact in FP16.
template <int K, int Beta>
void multiply() {
  constexpr int kM = 200, kN = 168;
  const auto left = [](int i) { return static_cast<float>(i * 7 % 11 % 3 - 1); };
  const auto right = [](int i) { return static_cast<float>(i * 5 % 13 % 5 - 2); };
  const Array<half_t> a(tabulate<half_t>(kM * K, left)), b(tabulate<half_t>(K * kN, right));
  const Array<half_t> c(tabulate<half_t>(kM * kN, left)), d(kM * kN);
  Gemm::Arguments arguments{cutlass::gemm::GemmUniversalMode::kGemm,
                            {kM, kN, K},
                            {a.data, {K, {}, 0}, b.data, {{}, kN, 0}},
                            {{2, Beta}, c.data, {kN, {}, 0}, d.data, {kN, {}, 0}}};
  CUDA(cudaDeviceGetAttribute(&arguments.hw_info.sm_count, cudaDevAttrMultiProcessorCount, 0));
  constexpr bool kMayOverlapTheKernelBefore = true;
  EXPECT(Gemm().run(arguments, nullptr, nullptr, nullptr, kMayOverlapTheKernelBefore) ==
         cutlass::Status::kSuccess);
  EXPECT(d.get() == tabulate<half_t>(kM * kN, [&](int i) {
           float sum = 0;
           for (int k = 0; k < K; ++k) sum += left(i / kN * K + k) * right(k * kN + i % kN);
           return 2 * sum + Beta * left(i);
         }));
}

int main(int argc, char** argv) {
  return run_parts(argc, argv, {{"deep", multiply<264, 3>}, {"shallow", multiply<40, 0>}});
}
