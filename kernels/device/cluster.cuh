// Clusters of blocks, and the mbarriers by which their warps and copies signal one another. For sm_90 on.
#pragma once

#include "kernels/device/launch.cuh"
#include "kernels/device/tensor.cuh"

namespace warpmark::kernels {

/// launch(), with each `cluster_blocks` neighbours along x as a cluster.
template <class... Parameters>
void launch_in_clusters(const char* name, void (*kernel)(Parameters...), const Grid& grid,
                        unsigned cluster_blocks, const Queue& queue,
                        const std::type_identity_t<Parameters>&... arguments) {
  cudaLaunchAttribute cluster{.id = cudaLaunchAttributeClusterDimension};
  cluster.val.clusterDim = {cluster_blocks, 1, 1};
  const cudaLaunchConfig_t config{grid.blocks,  grid.threads, grid.dynamic_shared_bytes,
                                  queue.stream, &cluster,     cluster_blocks > 1 ? 1U : 0U};
  void* addresses[] = {const_cast<Parameters*>(&arguments)..., nullptr};
  cudaError_t status = cudaLaunchKernelExC(&config, reinterpret_cast<const void*>(kernel), addresses);
  if (status == cudaSuccess && queue.synchronous) status = cudaStreamSynchronize(queue.stream);
  if (status != cudaSuccess) throw CudaError(status, name, true);
}

/// True in one lane, and always the same. Unlike a test of the lane's number, it tells ptxas that what
/// follows is one thread's. All 32 lanes must call it together.
__device__ __forceinline__ bool is_elected() {
  std::uint32_t elected = 0;
  asm volatile("{ .reg .pred p; elect.sync _|p, 0xFFFFFFFF; selp.u32 %0, 1, 0, p; }" : "=r"(elected));
  return elected != 0;
}

/// Eight bytes of shared memory. A phase ends when its arrivals have come and its expected bytes have landed.
struct Mbarrier {
  __device__ __forceinline__ void initialise(int arrivals) const {
    asm volatile("mbarrier.init.shared::cta.b64 [%0], %1;" ::"r"(address), "r"(arrivals) : "memory");
  }

  /// Arrives, and has the phase wait for copies of that many bytes. They may have landed already.
  __device__ __forceinline__ void arrive_expecting(int bytes) const {
    asm volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;" ::"r"(address), "r"(bytes)
                 : "memory");
  }

  /// Arrives at the mbarrier that has this place in the cluster's block `rank`.
  __device__ __forceinline__ void arrive_in(int rank) const {
    asm volatile(
        "{ .reg .b32 there; mapa.shared::cluster.u32 there, %0, %1; "
        "mbarrier.arrive.shared::cluster.b64 _, [there]; }" ::"r"(address),
        "r"(rank)
        : "memory");
  }

  /// Until the latest phase to have ended has this parity. A fresh mbarrier passes for parity 1.
  __device__ __forceinline__ void wait(int parity) const {
    asm volatile(
        "{ .reg .pred ended; again: mbarrier.try_wait.parity.shared::cta.b64 ended, [%0], %1; "
        "@!ended bra again; }" ::"r"(address),
        "r"(parity)
        : "memory");
  }

  SharedAddress address;
};

/// Every thread of the cluster calls it once, after some have initialised mbarriers. It orders nothing else,
/// and so costs no flush of the caches.
__device__ __forceinline__ void share_mbarriers() {
  asm volatile("fence.mbarrier_init.release.cluster;" ::: "memory");
  asm volatile("barrier.cluster.arrive.relaxed;" ::: "memory");
  asm volatile("barrier.cluster.wait;" ::: "memory");
}

}  // namespace warpmark::kernels
