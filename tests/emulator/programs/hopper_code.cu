// Correct uses of clusters, bulk copies and tensor maps, with their results checked.
#ifndef __NVCC__  // clang-tidy has clusters too
#define _CG_CLUSTER_INTRINSICS_AVAILABLE
#endif
#include <cooperative_groups.h>

#include "kernels/device/tma.cuh"
#include "program.cuh"

namespace cg = cooperative_groups;
using namespace warpmark::kernels;

template <class... Parameters, class... Arguments>
cudaError_t launch_in(dim3 cluster, dim3 grid, dim3 block, void (*kernel)(Parameters...),
                      Arguments... arguments) {
  cudaLaunchAttribute attributes[2] = {{.id = cudaLaunchAttributeClusterDimension},
                                       {.id = cudaLaunchAttributeProgrammaticStreamSerialization}};
  attributes[0].val.clusterDim = {cluster.x, cluster.y, cluster.z};
  attributes[1].val.programmaticStreamSerializationAllowed = 1;
  const cudaLaunchConfig_t config{grid, block, 0, nullptr, attributes, 2};
  return cudaLaunchKernelEx(&config, kernel, arguments...);
}

constexpr int digits(dim3 v) { return static_cast<int>(v.x + 10 * v.y + 100 * v.z); }

__global__ void say_where(int* out) {
  cudaGridDependencySynchronize();
  int* own = out + 7 * (blockIdx.x + gridDim.x * (blockIdx.y + gridDim.y * blockIdx.z));
  own[0] = digits(__clusterIdx());
  own[1] = digits(__clusterGridDimInClusters());
  own[2] = digits(__clusterRelativeBlockIdx());
  own[3] = digits(__clusterDim());
  own[4] = static_cast<int>(__clusterRelativeBlockRank());
  own[5] = static_cast<int>(__clusterSizeInBlocks());
  own[6] = static_cast<int>(__clusterDimIsSpecified());
  cudaTriggerProgrammaticLaunchCompletion();
}

void positions() {
  const Array<int> out(7 * 48);
  CUDA(launch_in({2, 3, 1}, {4, 6, 2}, 1, say_where, out.data));
  EXPECT(out.get() == tabulate(7 * 48, [](int i) {
           const int x = i / 7 % 4, y = i / 28 % 6, z = i / 168;
           const int expected[] = {
               x / 2 + y / 3 * 10 + z * 100, 222, x % 2 + y % 3 * 10, 132, x % 2 + y % 3 * 2, 6, 1};
           return expected[i % 7];
         }));
  say_where<<<3, 1>>>(out.data);
  const std::vector<int> plain = out.get();
  EXPECT(std::vector(plain.begin() + 14, plain.begin() + 21) == std::vector{2, 113, 0, 111, 0, 1, 0});
}

/// Each block of a cluster keeps 8 of the bins.
__global__ void count_in_cluster(int* out) {
  __shared__ int bins[8];
  const cg::cluster_group cluster = cg::this_cluster();
  if (threadIdx.x < 8) bins[threadIdx.x] = 0;
  cluster.sync();
  const unsigned bin = threadIdx.x * threadIdx.x % (8 * cluster.num_blocks());
  int* theirs = cluster.map_shared_rank(bins, static_cast<int>(bin / 8));
  if (cluster.query_shared_rank(theirs) == bin / 8) atomicAdd(theirs + bin % 8, 1);
  cluster.sync();
  if (threadIdx.x < 8) out[blockIdx.x * 8 + threadIdx.x] = bins[threadIdx.x];
}

void distributed_memory() {
  const Array<int> out(64);
  CUDA(launch_in(4, 8, 100, count_in_cluster, out.data));
  std::vector<int> expected(64);
  for (int i = 0; i < 200; ++i) expected[i / 100 * 32 + i % 100 * (i % 100) % 32] += 4;
  EXPECT(out.get() == expected);
}

/// 128 bytes go from global memory to the first block, from there to the second, and back to global memory.
__global__ void pass_round(int* data) {
  __shared__ __align__(16) int values[32];
  __shared__ std::uint64_t barrier;
  const Mbarrier landed{shared_address(&barrier)};
  const SharedAddress own = shared_address(values);
  if (threadIdx.x == 0) landed.initialise(1);
  share_mbarriers();
  if (threadIdx.x == 0) {
    landed.arrive_expecting(128);
    if (blockIdx.x == 0) {
      asm volatile(
          "cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1], 128, [%2];" ::"r"(
              own),
          "l"(data), "r"(landed.address)
          : "memory");
    }
    landed.wait(0);
    if (blockIdx.x == 0) {
      asm volatile(
          "{ .reg .b32 to, at; mapa.shared::cluster.u32 to, %0, 1; mapa.shared::cluster.u32 at, %1, 1; "
          "cp.async.bulk.shared::cluster.shared::cta.mbarrier::complete_tx::bytes [to], [%0], 128, [at]; }" ::
              "r"(own),
          "r"(landed.address)
          : "memory");
    } else {
      asm volatile(
          "cp.async.bulk.global.shared::cta.bulk_group [%0], [%1], 128; cp.async.bulk.commit_group;" ::"l"(
              data + 32),
          "r"(own)
          : "memory");
      wait_for_stores_to_read<0>();
    }
  }
  cg::this_cluster().sync();
}

void bulk_copies() {
  const Array<int> data(tabulate(64, [](int i) { return i; }));
  CUDA(launch_in(2, 2, 32, pass_round, data.data));
  EXPECT(data.get() == tabulate(64, [](int i) { return i % 32; }));
}

struct MapRequest {
  CUresult encode(CUtensorMap* map) const {
    void* function = nullptr;
#if CUDART_VERSION >= 12050
    CUDA(cudaGetDriverEntryPointByVersion("cuTensorMapEncodeTiled", &function, 12000, cudaEnableDefault));
#else
    CUDA(cudaGetDriverEntryPoint("cuTensorMapEncodeTiled", &function, cudaEnableDefault));
#endif
    return reinterpret_cast<decltype(&cuTensorMapEncodeTiled)>(function)(
        map, CU_TENSOR_MAP_DATA_TYPE_INT32, rank, address, sizes, strides, box, steps,
        CU_TENSOR_MAP_INTERLEAVE_NONE, swizzle, CU_TENSOR_MAP_L2_PROMOTION_NONE, fill);
  }

  int* address;  // of 3 planes of 5 rows of 12, of which 6 count
  unsigned rank = 3;
  cuuint64_t sizes[6] = {6, 5, 3}, strides[5] = {48, 240};
  cuuint32_t box[6] = {16, 7, 2}, steps[6] = {1, 2, 1};
  CUtensorMapSwizzle swizzle = CU_TENSOR_MAP_SWIZZLE_NONE;
  CUtensorMapFloatOOBfill fill = CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE;
};

/// Shows the box at (-4, -1, 2), and stores a box of -1 at (0, 0, 0).
__global__ void move_box(int* out, const __grid_constant__ CUtensorMap map) {
  __shared__ __align__(128) int box[128];
  __shared__ std::uint64_t barrier;
  const Mbarrier landed{shared_address(&barrier)};
  if (threadIdx.x == 0) {
    landed.initialise(1);
    landed.arrive_expecting(sizeof box);
    asm volatile(
        "cp.async.bulk.tensor.3d.shared::cluster.global.tile.mbarrier::complete_tx::bytes [%0], [%1, {-4, "
        "-1, 2}], [%2];" ::"r"(shared_address(box)),
        "l"(&map), "r"(landed.address)
        : "memory");
    landed.wait(0);
  }
  __syncthreads();
  out[threadIdx.x] = box[threadIdx.x];
  box[threadIdx.x] = -1;
  __syncthreads();
  if (threadIdx.x != 0) return;
  show_to_async_proxy();  // after the barrier serves as well as before it
  asm volatile(
      "cp.async.bulk.tensor.3d.global.shared::cta.bulk_group [%0, {0, 0, 0}], [%1]; "
      "cp.async.bulk.commit_group;" ::"l"(&map),
      "r"(shared_address(box))
      : "memory");
  wait_for_stores_to_read<0>();
}

void boxes() {
  const Array<int> tensor(tabulate(180, [](int i) { return i + 1; })), out(128);
  CUtensorMap map;
  EXPECT(MapRequest{tensor.data}.encode(&map) == CUDA_SUCCESS);
  move_box<<<1, 128>>>(out.data, map);
  EXPECT(out.get() == tabulate(128, [](int i) {
           const int x = i % 16 - 4, y = i / 16 % 4 * 2 - 1, z = i / 64 + 2;
           return x >= 0 && x < 6 && y >= 0 && y < 5 && z < 3 ? x + 12 * y + 60 * z + 1 : 0;
         }));
  // A store runs on to the end of its row's last 16 bytes.
  EXPECT(tensor.get() ==
         tabulate(180, [](int i) { return i % 12 < 8 && i / 12 % 5 % 2 == 0 && i < 120 ? -1 : i + 1; }));
}

void bad_maps() {
  const Array<int> tensor(180);
  CUtensorMap maps[2];
  const auto is_refused = [&](auto change) {
    MapRequest request{tensor.data};
    change(request);
    return request.encode(maps) == CUDA_ERROR_INVALID_VALUE;
  };
  EXPECT(!is_refused([](MapRequest& r) { r.swizzle = CU_TENSOR_MAP_SWIZZLE_64B; }));
  EXPECT(!is_refused([](MapRequest& r) { r.sizes[2] = 1ULL << 32U; }));
  EXPECT(is_refused([](MapRequest& r) { r.swizzle = CU_TENSOR_MAP_SWIZZLE_32B; }));
  EXPECT(is_refused([](MapRequest& r) { r.address += 2; }));
  EXPECT(is_refused([](MapRequest& r) { r.rank = 0; }));
  EXPECT(is_refused([](MapRequest& r) { r.rank = 6; }));
  EXPECT(is_refused([](MapRequest& r) { r.sizes[1] = 0; }));
  EXPECT(is_refused([](MapRequest& r) { r.sizes[2] = (1ULL << 32U) + 1; }));
  EXPECT(is_refused([](MapRequest& r) { r.strides[0] = 40; }));
  EXPECT(is_refused([](MapRequest& r) { r.strides[1] = 1ULL << 40U; }));
  EXPECT(is_refused([](MapRequest& r) { r.box[0] = 6; }));
  EXPECT(is_refused([](MapRequest& r) { r.box[1] = 257; }));
  EXPECT(is_refused([](MapRequest& r) { r.box[2] = 0; }));
  EXPECT(is_refused([](MapRequest& r) { r.steps[1] = 9; }));
  EXPECT(is_refused([](MapRequest& r) { r.fill = CU_TENSOR_MAP_FLOAT_OOB_FILL_NAN_REQUEST_ZERO_FMA; }));
  EXPECT(MapRequest{tensor.data}.encode(reinterpret_cast<CUtensorMap*>(&maps[0].opaque[4])) ==
         CUDA_ERROR_INVALID_VALUE);
  CUDA(cudaGetLastError());
}

/// Stores four tiles whose halves are their own numbers, and then the same transposed.
__global__ void store_tiles(std::uint16_t* out) {
  __shared__ __align__(16) std::uint16_t tiles[2][32][8];
  const unsigned lane = threadIdx.x % 32;
  const auto pair = [&](unsigned tile) { return (64 * tile + 2 * lane) * 0x10001 + 0x10000; };
  asm volatile(
      "stmatrix.sync.aligned.m8n8.x4.shared.b16 [%0], {%2, %3, %4, %5}; "
      "stmatrix.sync.aligned.m8n8.x4.trans.shared.b16 [%1], {%2, %3, %4, %5};" ::"r"(
          shared_address(tiles[0][lane])),
      "r"(shared_address(tiles[1][lane])), "r"(pair(0)), "r"(pair(1)), "r"(pair(2)), "r"(pair(3))
      : "memory");
  __syncwarp();
  for (unsigned i = lane; i < 512; i += 32) out[i] = tiles[i / 256][i / 8 % 32][i % 8];
}

void matrix_stores() {
  const Array<std::uint16_t> out(512);
  store_tiles<<<1, 32>>>(out.data);
  EXPECT(out.get() == tabulate<std::uint16_t>(512, [](int i) {
           return i < 256 ? i : i % 256 / 64 * 64 + i % 8 * 8 + i / 8 % 8;
         }));
}

/// With 58 SMs, each of which holds two blocks of 1024 threads.
void occupancy() {
  cudaLaunchAttribute cluster{.id = cudaLaunchAttributeClusterDimension};
  cluster.val.clusterDim = {16, 1, 1};
  const cudaLaunchConfig_t config{16, 1024, 0, nullptr, &cluster, 1};
  int count = 0;
  EXPECT(cudaOccupancyMaxActiveClusters(&count, say_where, &config) == cudaErrorInvalidClusterSize);
  EXPECT(cudaGetLastError() == cudaErrorInvalidClusterSize);
  EXPECT(cudaOccupancyMaxPotentialClusterSize(&count, say_where, &config) == cudaSuccess && count == 8);
  CUDA(cudaFuncSetAttribute(say_where, cudaFuncAttributeNonPortableClusterSizeAllowed, 1));
  EXPECT(cudaOccupancyMaxActiveClusters(&count, say_where, &config) == cudaSuccess && count == 7);
}

int main(int argc, char** argv) {
  return run_parts(argc, argv,
                   {{"positions", positions},
                    {"distributed_memory", distributed_memory},
                    {"bulk_copies", bulk_copies},
                    {"boxes", boxes},
                    {"bad_maps", bad_maps},
                    {"matrix_stores", matrix_stores},
                    {"occupancy", occupancy}});
}
