// TMA, from sm_90 on: one thread has a box of a matrix copied between global and shared memory.
#pragma once

#include <cuda.h>

#include "kernels/device/cluster.cuh"

namespace warpmark::kernels {

/// Along memory, and across it.
struct Place {
  int column, row;
};

/// Describes a row-major matrix and its boxes, whose rows are 128 bytes long and swizzled. A load fills what
/// lies outside the matrix with zeros. A store leaves that out, but only in whole chunks of 16 bytes.
/// The matrix's rows must start on 16-byte boundaries.
inline CUtensorMap map_of_matrix(Format format, const void* data, int ld, Place size, int box_rows) {
  // Looked up, so that nothing links the driver.
  static const auto encode = [] {
    void* function = nullptr;
    cudaDriverEntryPointQueryResult found{};
    constexpr const char* kName = "cuTensorMapEncodeTiled";
#if CUDART_VERSION >= 12050
    check(cudaGetDriverEntryPointByVersion(kName, &function, 12000, cudaEnableDefault, &found), kName);
#else
    check(cudaGetDriverEntryPoint(kName, &function, cudaEnableDefault, &found), kName);
#endif
    if (found != cudaDriverEntryPointSuccess) throw CudaError(cudaErrorCallRequiresNewerDriver, kName);
    return reinterpret_cast<decltype(&cuTensorMapEncodeTiled)>(function);
  }();
  const auto bytes = static_cast<cuuint32_t>(bytes_of(format));
  const CUtensorMapDataType type = bytes == 4   ? CU_TENSOR_MAP_DATA_TYPE_UINT32
                                   : bytes == 2 ? CU_TENSOR_MAP_DATA_TYPE_UINT16
                                                : CU_TENSOR_MAP_DATA_TYPE_UINT8;
  const cuuint64_t sizes[] = {static_cast<cuuint64_t>(size.column), static_cast<cuuint64_t>(size.row)};
  const cuuint64_t strides[] = {static_cast<cuuint64_t>(ld) * bytes};
  const cuuint32_t box[] = {128 / bytes, static_cast<cuuint32_t>(box_rows)};
  const cuuint32_t steps[] = {1, 1};
  CUtensorMap map;
  const CUresult status = encode(&map, type, 2, const_cast<void*>(data), sizes, strides, box, steps,
                                 CU_TENSOR_MAP_INTERLEAVE_NONE, CU_TENSOR_MAP_SWIZZLE_128B,
                                 CU_TENSOR_MAP_L2_PROMOTION_L2_128B, CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE);
  check(static_cast<cudaError_t>(status), "describing a matrix to TMA");  // the two number their errors alike
  return map;
}

/// A kernel's maps must be in a __grid_constant__ parameter. Boxes in shared memory are aligned to 1024
/// bytes, where the swizzle starts again.
__device__ __forceinline__ void prefetch(const CUtensorMap& map) {
  asm volatile("prefetch.tensormap [%0];" ::"l"(&map) : "memory");
}

/// The whole box's bytes count towards `landed`.
__device__ __forceinline__ void load_box(SharedAddress to, const CUtensorMap& map, Place corner,
                                         Mbarrier landed) {
  asm volatile(
      "cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1, {%2, %3}], "
      "[%4];" ::"r"(to),
      "l"(&map), "r"(corner.column), "r"(corner.row), "r"(landed.address)
      : "memory");
}

/// The same, with one read, into each block of the cluster that has a bit in `ranks`.
__device__ __forceinline__ void multicast_box(SharedAddress to, const CUtensorMap& map, Place corner,
                                              Mbarrier landed, std::uint16_t ranks) {
  asm volatile(
      "cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes.multicast::cluster "
      "[%0], [%1, {%2, %3}], [%4], %5;" ::"r"(to),
      "l"(&map), "r"(corner.column), "r"(corner.row), "r"(landed.address), "h"(ranks)
      : "memory");
}

/// Between a thread's writes to shared memory and the barrier after which TMA or wgmma reads them.
__device__ __forceinline__ void show_to_async_proxy() {
  asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
}

__device__ __forceinline__ void store_box(const CUtensorMap& map, Place corner, SharedAddress from) {
  asm volatile("cp.async.bulk.tensor.2d.global.shared::cta.bulk_group [%0, {%1, %2}], [%3];" ::"l"(&map),
               "r"(corner.column), "r"(corner.row), "r"(from)
               : "memory");
  asm volatile("cp.async.bulk.commit_group;" ::: "memory");
}

/// Until this thread's stores, all but the newest `Pending`, have read their shared memory.
template <int Pending>
__device__ __forceinline__ void wait_for_stores_to_read() {
  asm volatile("cp.async.bulk.wait_group.read %0;" ::"n"(Pending) : "memory");
}

}  // namespace warpmark::kernels
