// Kernels with one bug each, which `bugs NAME` launches. With `mended` after the name it launches them
// without it. A comment marks the line that the finding must name.
#include <cooperative_groups.h>
#include <cuda_pipeline.h>

#include <cassert>

#include "program.cuh"

__global__ void past_the_end(int* out, bool mended) {
  if (threadIdx.x < 64 && blockIdx.x == 1)
    out[1000 + threadIdx.x / 2 - (mended ? 8 : 7)] = 1;  // past_the_end
}

__global__ void into_the_next_array(int* out, bool mended) {
  __shared__ int first[64], second[64];
  first[threadIdx.x] = second[threadIdx.x] = 1;
  __syncthreads();
  const int sum = first[threadIdx.x + (mended ? 0 : 1)];  // into_the_next_array
  if (blockIdx.x == 0) out[threadIdx.x] = sum + second[63 - threadIdx.x];
}

__global__ void odd_address(int* out, bool mended) {
  *reinterpret_cast<int4*>(out + (mended ? 4 : 2)) = {1, 2, 3, 4};  // odd_address
}

__global__ void missing_barrier(int* out, bool mended) {
  __shared__ int tile[64];
  volatile int keep = 0;
  tile[threadIdx.x] = threadIdx.x + keep;  // missing_barrier
  if (mended) __syncthreads();
  if (tile[63 - threadIdx.x] == 77) out[0] = 1;  // missing_barrier
}

__global__ void missing_syncwarp(int* out, bool mended) {
  __shared__ int tile[64];
  tile[threadIdx.x] = threadIdx.x;  // missing_syncwarp
  if (mended) __syncwarp();
  if (tile[threadIdx.x ^ 1] == 77) out[0] = 1;  // missing_syncwarp
}

__global__ void blocks_add(int* out, bool mended) {
  if (mended) {
    atomicAdd(&out[threadIdx.x], 1);
  } else {
    out[threadIdx.x] += 1;  // blocks_add
  }
}

__global__ void missing_fence(int* out, bool mended) {
  if (threadIdx.x != 0) return;
  if (blockIdx.x == 0) {
    out[1] = 42;  // missing_fence
    if (mended) __threadfence();
    atomicExch(&out[0], 1);
  } else {
    while (atomicAdd(&out[0], 0) == 0) {
    }
    __threadfence();
    out[2] = out[1];  // missing_fence
  }
}

__global__ void relaxed_reader(int* out, bool mended) {
  if (threadIdx.x != 0) return;
  if (blockIdx.x == 0) {
    out[1] = 42;  // relaxed_reader
    __threadfence();
    atomicExch(&out[0], 1);
  } else {
    for (int flag = 0; flag == 0;)
      asm volatile("ld.relaxed.gpu.s32 %0, [%1];" : "=r"(flag) : "l"(out) : "memory");
    if (mended) __threadfence();
    out[2] = out[1];  // relaxed_reader
  }
}

__global__ void early_reset(int* out, bool mended) {
  if (threadIdx.x != 0) return;
  __threadfence();
  if (atomicAdd(out, 1) == (mended ? 1 : 0)) *out = 0;  // early_reset
}

__global__ void narrow_scope(int* out, bool mended) {
  if (mended) {
    atomicAdd(out, 1);
  } else {
    atomicAdd_block(out, 1);  // narrow_scope
  }
}

__global__ void unwritten_shared(int* out, bool mended) {
  __shared__ int tile[64];
  if (threadIdx.x < 63 || mended) tile[threadIdx.x] = 1;
  __syncthreads();
  const int twice = 2 * tile[63 - threadIdx.x];
  out[64 * blockIdx.x + threadIdx.x] = twice;  // unwritten_shared
}

/// Mended, it still reads the unwritten half, and throws it away.
__global__ void unwritten_global(int* out, bool mended) {
  const int value = *static_cast<volatile int*>(&out[1000 + threadIdx.x % 2]);
  const int kept = mended ? 0 : value;
  if (kept > 5) __trap();  // unwritten_global
}

__global__ void absent_lane(int* out, bool mended) {
  if (threadIdx.x >= 16) return;
  const int other = __shfl_down_sync(0xFFFF, threadIdx.x, 8, mended ? 16 : 32);
  out[64 * blockIdx.x + threadIdx.x] = other;  // absent_lane
}

__global__ void skipped_barrier(int* out, bool mended) {
  if (threadIdx.x < 40 || mended) __syncthreads();  // skipped_barrier
  out[64 * blockIdx.x + threadIdx.x] = 1;
}

__global__ void two_barriers(int* out, bool mended) {
  if (threadIdx.x < 32 || mended) {
    out[64 * blockIdx.x + threadIdx.x] = 1;
    asm volatile("bar.sync 0; // one");  // two_barriers
  } else {
    asm volatile("bar.sync 0; // another");  // two_barriers
  }
}

__global__ void endless_spin(int* out, bool mended) {
  if (blockIdx.x == 1 && mended) atomicExch(out, 1);
  while (*static_cast<volatile int*>(out) == 0) {  // endless_spin
  }
}

__global__ void missing_wait(int* out, bool mended) {
  __shared__ int tile[64];
  __pipeline_memcpy_async(&tile[threadIdx.x], &out[threadIdx.x], 4);
  __pipeline_commit();
  if (mended) __pipeline_wait_prior(0);
  __syncthreads();
  out[128 + 64 * blockIdx.x + threadIdx.x] = tile[threadIdx.x];  // missing_wait
}

__global__ void __launch_bounds__(32) too_many_threads(int* /*out*/, bool /*mended*/) {}  // too_many_threads

__global__ void after_free(int* out, bool /*mended*/) { out[0] = 1; }  // after_free

__global__ void failed_assertion(int* /*out*/, bool mended) { assert(mended || threadIdx.x != 7); }

__global__ void unknown_instruction(int* out, bool mended) {
  if (!mended) asm volatile("pmevent 1;");
  out[0] = 1;
}

/// Writes all over the address space, and over the shared and local ones.
__global__ void wild(int* out, bool /*mended*/) {
  __shared__ int tile[4];
  int own[4] = {};
  unsigned long long state = 1 + threadIdx.x + 64 * blockIdx.x;
  for (int i = 0; i < 3000; ++i) {
    state = state * 6364136223846793005ULL + 1442695040888963407ULL;
    const long long offset = static_cast<long long>(state) >> (state >> 20U) % 64;
    volatile int* bases[] = {out, tile, own, nullptr};
    bases[i % 4][offset] = i;
  }
}

int main(int argc, char** argv) {
#define BUG(name) {#name, name}
  const std::map<std::string, void (*)(int*, bool)> kernels{
      BUG(past_the_end),     BUG(into_the_next_array), BUG(odd_address),
      BUG(missing_barrier),  BUG(missing_syncwarp),    BUG(blocks_add),
      BUG(missing_fence),    BUG(narrow_scope),        BUG(unwritten_shared),
      BUG(unwritten_global), BUG(absent_lane),         BUG(skipped_barrier),
      BUG(two_barriers),     BUG(endless_spin),        BUG(missing_wait),
      BUG(too_many_threads), BUG(after_free),          BUG(early_reset),
      BUG(failed_assertion), BUG(unknown_instruction), BUG(wild),
      BUG(relaxed_reader)};
  const std::string name = argv[1];
  const bool mended = argc > 2;
  int* out = nullptr;
  CUDA(cudaMalloc(&out, 4096));
  CUDA(cudaMemset(out, 0, 2048));
  if (name == "after_free" && !mended) CUDA(cudaFree(out));
  // No status is looked at from here on: a finding must not depend on that.
  for (int repeat = 0; repeat < 2; ++repeat) {
    cudaMemset(out, 0, 4);
    kernels.at(name)<<<2, name == "too_many_threads" && mended ? 32 : 64>>>(out, mended);
  }
}
