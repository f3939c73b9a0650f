// hopper_bugs NAME [mended]: one kernel for each way of misusing clusters, TMA and wgmma. The line at which
// it must be found ends in its name.
//
// Each runs as a cluster of two blocks of 128 threads. Its memory is 16 KiB of zeros that end in a tensor map
// of their start: 64 rows of 32 floats, in boxes of 8 rows.
#include "kernels/device/tma.cuh"
#include "kernels/device/wgmma.cuh"
#include "program.cuh"

using namespace warpmark::kernels;

constexpr int kBoxFloats = 256, kBoxBytes = 1024;

struct Memory {
  float values[4064];
  CUtensorMap map;
};

struct alignas(1024) Storage {
  float tile[kBoxFloats];
  std::uint64_t barrier;
};

__device__ __forceinline__ Place own_box() { return {0, 8 * static_cast<int>(blockIdx.x)}; }
__device__ __forceinline__ float& own_result(Memory* memory) {
  return memory->values[2048 + global_thread()];
}
__device__ __forceinline__ void sync_cluster() {
  asm volatile("barrier.cluster.arrive; barrier.cluster.wait;" ::: "memory");
}

__device__ __forceinline__ Mbarrier prepared(Storage& storage) {
  const Mbarrier barrier{shared_address(&storage.barrier)};
  if (threadIdx.x == 0) barrier.initialise(1);
  sync_cluster();
  return barrier;
}

/// Leaves it ready for TMA or wgmma, if `fences`.
__device__ __forceinline__ SharedAddress filled(Storage& storage, bool fences = true) {
  storage.tile[threadIdx.x] = storage.tile[128 + threadIdx.x] = 0;
  if (fences) show_to_async_proxy();
  __syncthreads();
  return shared_address(storage.tile);
}

// TMA loads

__global__ void early_read(Memory* memory, bool mended) {
  __shared__ Storage storage;
  const Mbarrier landed = prepared(storage);
  if (threadIdx.x == 0) {
    landed.arrive_expecting(kBoxBytes);
    load_box(shared_address(storage.tile), memory->map, own_box(), landed);
  }
  __syncthreads();
  if (mended) landed.wait(0);
  own_result(memory) = storage.tile[threadIdx.x];  // early_read
  landed.wait(0);
}

__global__ void one_thread_waits(Memory* memory, bool mended) {
  __shared__ Storage storage;
  __shared__ volatile int has_landed;
  has_landed = 0;
  const Mbarrier landed = prepared(storage);
  if (threadIdx.x == 0) {
    landed.arrive_expecting(kBoxBytes);
    load_box(shared_address(storage.tile), memory->map, own_box(), landed);
    landed.wait(0);
    if (mended) __threadfence_block();
    has_landed = 1;
  }
  while (has_landed == 0) {
  }
  own_result(memory) = storage.tile[threadIdx.x];  // one_thread_waits
}

__global__ void too_many_bytes(Memory* memory, bool mended) {
  __shared__ Storage storage;
  const Mbarrier landed = prepared(storage);
  if (threadIdx.x != 0) return;
  landed.arrive_expecting(mended ? kBoxBytes : 2 * kBoxBytes);
  load_box(shared_address(storage.tile), memory->map, own_box(), landed);
  landed.wait(0);  // too_many_bytes
}

__global__ void odd_box(Memory* memory, bool mended) {
  __shared__ Storage storage;
  const Mbarrier landed = prepared(storage);
  if (threadIdx.x != 0) return;
  landed.arrive_expecting(kBoxBytes);
  load_box(shared_address(storage.tile), memory->map, {mended ? 4 : 1, 0}, landed);  // odd_box
  landed.wait(0);
}

// TMA stores

__global__ void missing_proxy_fence(Memory* memory, bool mended) {
  __shared__ Storage storage;
  const SharedAddress tile = filled(storage, mended);
  if (threadIdx.x == 0) store_box(memory->map, own_box(), tile);  // missing_proxy_fence
  wait_for_stores_to_read<0>();
}

__global__ void early_reuse(Memory* memory, bool mended) {
  __shared__ Storage storage;
  const SharedAddress tile = filled(storage);
  if (threadIdx.x == 0) store_box(memory->map, own_box(), tile);
  if (mended) wait_for_stores_to_read<0>();
  __syncthreads();
  storage.tile[threadIdx.x] = 1;  // early_reuse
  wait_for_stores_to_read<0>();
}

__global__ void early_exit(Memory* memory, bool mended) {
  __shared__ Storage storage;
  const SharedAddress tile = filled(storage);
  if (threadIdx.x == 0) store_box(memory->map, own_box(), tile);  // early_exit
  if (mended) wait_for_stores_to_read<0>();
}

__global__ void store_only_read(Memory* memory, bool mended) {
  __shared__ Storage storage;
  const SharedAddress tile = filled(storage);
  if (threadIdx.x != 0) return;
  store_box(memory->map, own_box(), tile);
  wait_for_stores_to_read<0>();
  if (mended) asm volatile("cp.async.bulk.wait_group 0;" ::: "memory");
  own_result(memory) = memory->values[blockIdx.x * kBoxFloats];  // store_only_read
}

__global__ void missing_global_fence(Memory* memory, bool mended) {
  __shared__ Storage storage;
  const Mbarrier landed = prepared(storage);
  if (threadIdx.x != 0) return;
  memory->values[blockIdx.x * kBoxFloats] = 1;
  show_to_async_proxy();
  if (mended) asm volatile("fence.proxy.async.global;" ::: "memory");
  landed.arrive_expecting(kBoxBytes);
  load_box(shared_address(storage.tile), memory->map, own_box(), landed);  // missing_global_fence
  landed.wait(0);
}

// wgmma. All the rows of A and the columns of B are the same 8, since the descriptor's stride is 0.

__device__ __forceinline__ void start(WarpgroupSums& sums, SharedAddress tile) {
  const std::uint64_t descriptor = (tile & 0x3FFFFU) / 16 | 1ULL << 62U;
  start_product<Format::fp16, false, false>(sums, descriptor, descriptor, true);  // missing_wgmma_fence
  commit_products();
}

__global__ void early_sums(Memory* memory, bool mended) {
  __shared__ Storage storage;
  WarpgroupSums sums = {};
  begin_products();
  start(sums, filled(storage));
  mended ? wait_for_products<0>() : wait_for_products<1>();
  pin(sums);
  own_result(memory) = sums[0];  // early_sums
  wait_for_products<0>();
}

__global__ void missing_wgmma_fence(Memory* memory, bool mended) {
  __shared__ Storage storage;
  WarpgroupSums sums = {};
  const SharedAddress tile = filled(storage);
  begin_products();
  sums[0] = own_result(memory);
  pin(sums);
  if (mended) begin_products();
  start(sums, tile);
  wait_for_products<0>();
}

__global__ void early_refill(Memory* /*memory*/, bool mended) {
  __shared__ Storage storage;
  WarpgroupSums sums = {};
  begin_products();
  start(sums, filled(storage));
  if (mended) wait_for_products<0>();
  __syncthreads();
  storage.tile[threadIdx.x] = 1;  // early_refill
  __syncthreads();
  wait_for_products<0>();
}

__global__ void rank_in_descriptor(Memory* /*memory*/, bool mended) {
  __shared__ Storage storage;
  WarpgroupSums sums = {};
  const std::uint64_t descriptor =
      (filled(storage) & (mended ? 0x3FFFFU : ~0U)) / 16 + 112;  // the last 256 bytes
  begin_products();
  start_product<Format::fp16, false, false>(sums, descriptor, descriptor, true);  // rank_in_descriptor
  commit_products();
  wait_for_products<0>();
}

// Clusters

__device__ __forceinline__ float* in_other_block(float* own) {
  return static_cast<float*>(__cluster_map_shared_rank(own, blockIdx.x ^ 1U));
}

__global__ void other_not_started(Memory* /*memory*/, bool mended) {
  __shared__ float value;
  if (mended) sync_cluster();
  if (threadIdx.x == 0) *in_other_block(&value) = 1;  // other_not_started
  sync_cluster();
}

__global__ void other_has_exited(Memory* memory, bool mended) {
  __shared__ float value;
  value = 1;
  sync_cluster();
  own_result(memory) = *in_other_block(&value);  // other_has_exited
  if (mended) sync_cluster();
}

__global__ void block_barrier_in_cluster(Memory* memory, bool mended) {
  __shared__ float value;
  value = 0;
  sync_cluster();
  if (threadIdx.x == 0) *in_other_block(&value) = 1;  // block_barrier_in_cluster
  mended ? sync_cluster() : __syncthreads();
  own_result(memory) = value;  // block_barrier_in_cluster
  sync_cluster();
}

__global__ void mbarrier_not_shared(Memory* /*memory*/, bool mended) {
  __shared__ Storage storage;
  const Mbarrier barrier{shared_address(&storage.barrier)};
  if (threadIdx.x == 0) barrier.initialise(1);
  if (mended) asm volatile("fence.mbarrier_init.release.cluster;" ::: "memory");
  asm volatile("barrier.cluster.arrive.relaxed; barrier.cluster.wait;" ::: "memory");
  if (threadIdx.x != 0) return;
  barrier.arrive_in(static_cast<int>(blockIdx.x ^ 1U));  // mbarrier_not_shared
  barrier.wait(0);
}

__global__ void __cluster_dims__(2) odd_grid(Memory* /*memory*/, bool /*mended*/) {}  // odd_grid

#define BUG(name) {#name, name}

int main(int argc, char** argv) {
  const std::map<std::string, void (*)(Memory*, bool)> kernels{
      BUG(early_read),           BUG(one_thread_waits),
      BUG(too_many_bytes),       BUG(odd_box),
      BUG(missing_proxy_fence),  BUG(early_reuse),
      BUG(early_exit),           BUG(store_only_read),
      BUG(missing_global_fence), BUG(early_sums),
      BUG(missing_wgmma_fence),  BUG(early_refill),
      BUG(rank_in_descriptor),   BUG(other_not_started),
      BUG(other_has_exited),     BUG(block_barrier_in_cluster),
      BUG(mbarrier_not_shared),  BUG(odd_grid)};
  const std::string name = argv[1];
  const bool mended = argc > 2;
  const Array<Memory> memory(1);
  const Memory start{{}, map_of_matrix(Format::fp32, memory.data, 32, {32, 64}, 8)};
  CUDA(cudaMemcpy(memory.data, &start, sizeof start, cudaMemcpyHostToDevice));
  try {
    const dim3 blocks(name == "odd_grid" && !mended ? 3 : 2);
    launch_in_clusters(argv[1], kernels.at(name), {blocks, 128}, 2, {.synchronous = true}, memory.data,
                       mended);
  } catch (const CudaError&) {
    return mended ? 1 : 0;
  }
  return 0;
}
