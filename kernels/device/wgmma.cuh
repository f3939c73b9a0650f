// The tensor cores of sm_90a. A warpgroup, four neighbouring warps, multiplies tiles that lie in shared
// memory while its threads go on. Every thread of the warpgroup calls each of these.
#pragma once

#include "kernels/device/tensor.cuh"

namespace warpmark::kernels {

inline constexpr int kWarpgroupSize = 4 * kWarpSize;

/// A thread's share of 64 x 256 sums. Each warp has 16 rows. Of every 8 columns, a lane has the pair
/// `lane % 4` in row `lane / 4`, and then the same pair 8 rows down.
using WarpgroupSums = float[128];

/// Emits nothing. It keeps the compiler from moving its own uses of the sums across this point.
__device__ __forceinline__ void pin(WarpgroupSums& sums) {
#pragma unroll
  for (float& sum : sums) asm volatile("" : "+f"(sum)::"memory");
}

/// Opens a group of products, after whatever the threads did with the sums.
__device__ __forceinline__ void begin_products() { asm volatile("wgmma.fence.sync.aligned;" ::: "memory"); }

__device__ __forceinline__ void commit_products() {
  asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory");
}

/// Waits for all groups but the newest `Pending`.
template <int Pending>
__device__ __forceinline__ void wait_for_products() {
  asm volatile("wgmma.wait_group.sync.aligned %0;" ::"n"(Pending) : "memory");
}

// clang-format off
#define WARPMARK_4(i) "+f"(sums[i]), "+f"(sums[(i) + 1]), "+f"(sums[(i) + 2]), "+f"(sums[(i) + 3])
#define WARPMARK_16(i) WARPMARK_4(i), WARPMARK_4((i) + 4), WARPMARK_4((i) + 8), WARPMARK_4((i) + 12)
#define WARPMARK_64(i) WARPMARK_16(i), WARPMARK_16((i) + 16), WARPMARK_16((i) + 32), WARPMARK_16((i) + 48)
#define WARPMARK_WGMMA(type) \
  asm volatile( \
      "{ .reg .pred adds; setp.ne.b32 adds, %130, 0; " \
      "wgmma.mma_async.sync.aligned.m64n256k16.f32." type "." type " " \
      "{%0, %1, %2, %3, %4, %5, %6, %7, %8, %9, %10, %11, %12, %13, %14, %15, " \
      "%16, %17, %18, %19, %20, %21, %22, %23, %24, %25, %26, %27, %28, %29, %30, %31, " \
      "%32, %33, %34, %35, %36, %37, %38, %39, %40, %41, %42, %43, %44, %45, %46, %47, " \
      "%48, %49, %50, %51, %52, %53, %54, %55, %56, %57, %58, %59, %60, %61, %62, %63, " \
      "%64, %65, %66, %67, %68, %69, %70, %71, %72, %73, %74, %75, %76, %77, %78, %79, " \
      "%80, %81, %82, %83, %84, %85, %86, %87, %88, %89, %90, %91, %92, %93, %94, %95, " \
      "%96, %97, %98, %99, %100, %101, %102, %103, %104, %105, %106, %107, %108, %109, %110, %111, " \
      "%112, %113, %114, %115, %116, %117, %118, %119, %120, %121, %122, %123, %124, %125, %126, %127}, " \
      "%128, %129, adds, 1, 1, %131, %132; }" \
      : WARPMARK_64(0), WARPMARK_64(64) \
      : "l"(a), "l"(b), "r"(int{adds}), "n"(int{TransposedA}), "n"(int{TransposedB}))
// clang-format on

/// Starts sums = a b over 16 terms, or with `adds` sums += a b. `a` and `b` are descriptors. An operand is
/// transposed if its terms do not run along memory.
template <Format F, bool TransposedA, bool TransposedB>
__device__ __forceinline__ void start_product(WarpgroupSums& sums, std::uint64_t a, std::uint64_t b,
                                              bool adds) {
  static_assert(F == Format::fp16 || F == Format::bf16);
  if constexpr (F == Format::fp16) {  // NOLINT(bugprone-branch-clone): it does not look inside asm
    WARPMARK_WGMMA("f16");
  } else {
    WARPMARK_WGMMA("bf16");
  }
}

#undef WARPMARK_WGMMA
#undef WARPMARK_64
#undef WARPMARK_16
#undef WARPMARK_4

/// Hands all but `Registers` of each thread's registers to the block.
template <int Registers>
__device__ __forceinline__ void give_up_registers() {
  asm volatile("setmaxnreg.dec.sync.aligned.u32 %0;" ::"n"(Registers));
}

/// Waits until other warpgroups have given up enough for each thread to have `Registers`.
template <int Registers>
__device__ __forceinline__ void take_registers() {
  asm volatile("setmaxnreg.inc.sync.aligned.u32 %0;" ::"n"(Registers));
}

}  // namespace warpmark::kernels
