// How the blocks of one launch hand results to each other. Both ways use a counter in global memory that
// starts at zero and wraps to zero with its last count, so a graph can replay the launch with no reset.
//
// One thread speaks for its block. The block's barrier puts the other threads' writes before its release,
// and their reads after its acquire. Read what others wrote with plain loads, never through __ldg or a const
// __restrict__ pointer: that cache is not kept coherent.
#pragma once

#include "kernels/device/intrinsics.cuh"

namespace warpmark::kernels {

/// A barrier of some blocks, in two halves, so that a block can do other work between them. The blocks must
/// all be running, which takes a cooperative launch. Every thread makes every call.
class TeamBarrier {
 public:
  /// Each of `blocks` will arrive `rounds` times, and wait for all rounds but the last.
  __device__ __forceinline__ TeamBarrier(unsigned* counter, unsigned blocks, unsigned rounds)
      : counter_(counter), blocks_(blocks), rounds_(rounds) {}

  __device__ __forceinline__ void arrive() const {
    __syncthreads();
    if (threadIdx.x != 0) return;
    asm volatile("red.release.gpu.global.inc.u32 [%0], %1;" ::"l"(__cvta_generic_to_global(counter_)),
                 "r"(blocks_ * rounds_ - 1)
                 : "memory");
  }

  /// Until every block has arrived `rounds` times.
  __device__ __forceinline__ void wait(unsigned rounds) const {
    constexpr unsigned kMostPolls = 1U << 26U;  // some tens of seconds: an error is better than a hung GPU
    if (threadIdx.x == 0) {
#pragma unroll 1
      for (unsigned polls = 0; arrivals() < rounds * blocks_; ++polls) {
        if (polls == kMostPolls) __trap();
      }
    }
    __syncthreads();
  }

 private:
  __device__ __forceinline__ unsigned arrivals() const {
    unsigned count = 0;
    asm volatile("ld.acquire.gpu.global.u32 %0, [%1];"
                 : "=r"(count)
                 : "l"(__cvta_generic_to_global(counter_))
                 : "memory");
    return count;
  }

  unsigned* counter_;
  unsigned blocks_, rounds_;
};

/// True in the last of `blocks` to call it, which may then read all that they wrote before. No block waits,
/// so they need not be running together. Every thread makes the call.
// NOLINTNEXTLINE(readability-non-const-parameter): the asm writes it
__device__ __forceinline__ bool arrives_last(unsigned* counter, unsigned blocks) {
  __syncthreads();
  unsigned earlier = blocks;
  if (threadIdx.x == 0) {
    asm volatile("atom.acq_rel.gpu.global.inc.u32 %0, [%1], %2;"
                 : "=r"(earlier)
                 : "l"(__cvta_generic_to_global(counter)), "r"(blocks - 1)
                 : "memory");
  }
  return __syncthreads_or(earlier == blocks - 1 ? 1 : 0) != 0;
}

}  // namespace warpmark::kernels
