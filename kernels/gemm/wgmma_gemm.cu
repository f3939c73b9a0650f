// GEMM for sm_90a, in FP16 and BF16 with FP32 sums. One block stays on each SM and takes tile after tile.
//
// A producer thread keeps a ring of stages full with TMA, which also fills the edges with zeros. Two consumer
// warpgroups each multiply 64 of the tile's rows straight from shared memory, with a stage's products queued
// behind those of the stage before. The producer runs on into the next tile, so its first stages are there
// when the consumers come back from storing C. In a pair of blocks each loads half of B for both, which takes
// a third off the traffic from L2.
#include "kernels/gemm/wgmma_gemm.hpp"

#include <algorithm>

#include "kernels/gemm/wgmma_outlet.cuh"

namespace warpmark::kernels {
namespace {

using L = WgmmaLayout;

constexpr int kThreads = kWarpgroupSize + L::kConsumerWarps * kWarpSize;

// A block of that size starts with 168 registers a thread. The producer's warpgroup gives most of its own
// away.
constexpr int kProducerRegisters = 40, kConsumerRegisters = 232;
static_assert(kProducerRegisters + 2 * kConsumerRegisters == 3 * 168);

struct Job {
  CUtensorMap a, b, c;
  Gemm<void> p;
  int cluster_blocks;
  int rows, columns;  // of the clusters' tiles
  bool stores_by_tma;
};

/// One thread's way round the stages. `full` ends a phase when a stage has landed, and `empty` when every
/// consumer warp of the cluster is done with it.
class Ring {
 public:
  __device__ __forceinline__ explicit Ring(SharedAddress storage) : storage_(storage) {}

  __device__ __forceinline__ SharedAddress a(int slab) const {
    return storage_ + stage_ * L::kStageBytes + slab * L::kSlabBytes;
  }
  __device__ __forceinline__ SharedAddress b(int slab) const { return a(L::kSlabsOfA + slab); }
  __device__ __forceinline__ Mbarrier full() const { return {storage_ + L::kMbarriersAt + stage_ * 16}; }
  __device__ __forceinline__ Mbarrier empty() const { return {full().address + 8}; }

  __device__ __forceinline__ void wait_until_full() const { full().wait(lap_); }
  /// For the lap before, so on the first it returns at once.
  __device__ __forceinline__ void wait_until_empty() const { empty().wait(lap_ ^ 1); }

  __device__ __forceinline__ void advance() {
    if (++stage_ < L::kStages) return;
    stage_ = 0;
    lap_ ^= 1;
  }

 private:
  SharedAddress storage_;
  int stage_ = 0, lap_ = 0;
};

__device__ __forceinline__ int rank_in_cluster(const Job& job) {
  return static_cast<int>(blockIdx.x) % job.cluster_blocks;
}

/// Calls visit(corner) for each of this block's tiles of C. The lower one of a pair may lie outside C: its
/// block still has its half of B to load.
template <class Visit>
__device__ __forceinline__ void for_each_tile(const Job& job, Visit visit) {
  const int clusters = static_cast<int>(gridDim.x) / job.cluster_blocks;
#pragma unroll 1
  for (int i = static_cast<int>(blockIdx.x) / job.cluster_blocks; i < job.rows * job.columns; i += clusters) {
    const TilePosition tile = tile_position(i, job.rows, job.columns);
    visit(Place{tile.column * L::kN, (tile.row * job.cluster_blocks + rank_in_cluster(job)) * L::kM});
  }
}

constexpr Place place_of(Along contiguous, int outer, int term) {
  return contiguous == Along::k ? Place{term, outer} : Place{outer, term};
}

template <Along A, Along B>
__device__ __forceinline__ void produce(const Job& job, Ring ring) {
  const int rank = rank_in_cluster(job);
  for_each_tile(job, [&](Place corner) {
#pragma unroll 1
    for (int term = 0; term < job.p.k; term += L::kK, ring.advance()) {
      ring.wait_until_empty();
      ring.full().arrive_expecting(L::kStageBytes);
#pragma unroll
      for (int i = 0; i < L::kSlabsOfA; ++i)
        load_box(ring.a(i), job.a, place_of(A, corner.row + i * L::kSlab, term), ring.full());
#pragma unroll
      for (int i = 0; i < L::kSlabsOfB; ++i) {
        const Place place = place_of(B, corner.column + i * L::kSlab, term);
        if (job.cluster_blocks == 1) {
          load_box(ring.b(i), job.b, place, ring.full());
        } else if (i % 2 == rank) {
          multicast_box(ring.b(i), job.b, place, ring.full(), 0b11);
        }
      }
    }
  });
  // The other block's consumers arrive at these mbarriers, so this block must outlast their last arrivals.
#pragma unroll 1
  for (int i = 0; i < L::kStages; ++i, ring.advance()) ring.wait_until_empty();
}

/// `warp` counts from the first consumer.
template <Format F, Along A, Along B>
__device__ __forceinline__ void consume(const Job& job, SharedAddress storage, int warp, int lane) {
  const WgmmaOutlet outlet(storage + L::kPiecesAt + warp * 2 * L::kPieceBytes, job.c, job.stores_by_tma,
                           lane);
  const auto hand_back = [&](Mbarrier empty) {
    if (lane < job.cluster_blocks) empty.arrive_in(lane);
  };
  Ring ring(storage);
  WarpgroupSums sums = {};
  for_each_tile(job, [&](Place corner) {
    Mbarrier previous{};
    pin(sums);
#pragma unroll 1
    for (int term = 0; term < job.p.k; term += L::kK, ring.advance()) {
      const std::uint64_t a = L::descriptor(ring.a(warp / 4), A);
      const std::uint64_t b = L::descriptor(ring.b(0), B);
      ring.wait_until_full();
      begin_products();
#pragma unroll
      for (int i = 0; i < L::kK / 16; ++i) {
        start_product<F, A != Along::k, B != Along::k>(sums, a + i * L::descriptor_step(A),
                                                       b + i * L::descriptor_step(B), term > 0 || i > 0);
      }
      commit_products();
      wait_for_products<1>();
      if (term > 0) hand_back(previous);
      previous = ring.empty();
    }
    wait_for_products<0>();
    pin(sums);
    hand_back(previous);
    outlet.store(sums, job.p, {corner.column, corner.row + warp * L::kPieceRows});
  });
  WgmmaOutlet::drain();
}

template <Format F, Along A, Along B, class = DynamicShared<L::kBytes>>
__global__ void __launch_bounds__(kThreads, 1) wgmma_gemm_kernel(const __grid_constant__ Job job) {
  const SharedAddress storage =
      ceil_div<SharedAddress>(shared_address(&dynamic_shared<char>()), L::kSwizzlePeriod) * L::kSwizzlePeriod;
  const int thread = thread_in_block<kThreads>();
  // The shuffle tells ptxas that the lanes agree, so descriptors stay in the warp's uniform registers.
  const int warp = __shfl_sync(0xFFFFFFFFU, thread / kWarpSize, 0);
  if (warp == 0 && is_elected()) {
    prefetch(job.a);
    prefetch(job.b);
    if (job.stores_by_tma) prefetch(job.c);
    Ring ring(storage);
    for (int i = 0; i < L::kStages; ++i, ring.advance()) {
      ring.full().initialise(1);
      ring.empty().initialise(L::kConsumerWarps * job.cluster_blocks);
    }
  }
  share_mbarriers();

  if (warp < 4) {
    give_up_registers<kProducerRegisters>();
    if (warp == 0 && is_elected()) produce<A, B>(job, Ring(storage));
  } else {
    take_registers<kConsumerRegisters>();
    consume<F, A, B>(job, storage, warp - 4, thread % kWarpSize);
  }
}

template <Format F>
auto kernel_for(Along a, Along b) {
  using enum Along;
  return a == k ? (b == k ? wgmma_gemm_kernel<F, k, k> : wgmma_gemm_kernel<F, k, outer>)
                : (b == k ? wgmma_gemm_kernel<F, outer, k> : wgmma_gemm_kernel<F, outer, outer>);
}

}  // namespace

bool wgmma_gemm_is_available() {
  int device = 0, major = 0, minor = 0;
  check(cudaGetDevice(&device), "asking for the current GPU");
  check(cudaDeviceGetAttribute(&major, cudaDevAttrComputeCapabilityMajor, device),
        "reading the architecture");
  check(cudaDeviceGetAttribute(&minor, cudaDevAttrComputeCapabilityMinor, device),
        "reading the architecture");
  if (major != 9 || minor != 0) return false;

  // A build with no cubin for sm_90 has only PTX, which the driver may not compile.
  constexpr cudaError_t kCannotLoad[] = {cudaErrorNoKernelImageForDevice, cudaErrorUnsupportedPtxVersion,
                                         cudaErrorJitCompilerNotFound, cudaErrorJitCompilationDisabled};
  cudaFuncAttributes attributes{};
  const cudaError_t status = cudaFuncGetAttributes(
      &attributes, reinterpret_cast<const void*>(kernel_for<Format::fp16>(Along::k, Along::k)));
  if (std::ranges::count(kCannotLoad, status) > 0) {
    static_cast<void>(cudaGetLastError());  // so that nobody else takes it for theirs
    return false;
  }
  check(status, "reading a kernel's attributes");
  return true;
}

void wgmma_gemm(Format format, WgmmaTile tile, const Gemm<void>& p, const Queue& queue) {
  if (format != Format::fp16 && format != Format::bf16)
    throw std::invalid_argument("the wgmma GEMM has only FP16 and BF16");
  const Along a = p.transpose_a ? Along::outer : Along::k;
  const Along b = p.transpose_b ? Along::k : Along::outer;
  const auto kernel =
      format == Format::fp16 ? kernel_for<Format::fp16>(a, b) : kernel_for<Format::bf16>(a, b);
  allow_dynamic_shared(kernel, L::kBytes);  // also makes the context current, which the driver's maps need

  const int cluster_blocks = tile == WgmmaTile::pair ? 2 : 1;
  Job job{.a = map_of_matrix(format, p.a, p.lda, place_of(a, p.m, p.k), L::kSlab),
          .b = map_of_matrix(format, p.b, p.ldb, place_of(b, p.n, p.k), L::kSlab),
          .c = {},
          .p = p,
          .cluster_blocks = cluster_blocks,
          .rows = ceil_div(p.m, cluster_blocks * L::kM),
          .columns = ceil_div(p.n, L::kN),
          .stores_by_tma = WgmmaOutlet::can_use_tma(p)};
  if (job.stores_by_tma) job.c = map_of_matrix(Format::fp32, p.c, p.ldc, {p.n, p.m}, L::kPieceRows);

  const int clusters = std::clamp(queue.sm_count / cluster_blocks, 1, job.rows * job.columns);
  launch_in_clusters("wgmma_gemm", kernel, {dim3(clusters * cluster_blocks), dim3(kThreads), L::kBytes},
                     cluster_blocks, queue, job);
}

}  // namespace warpmark::kernels
