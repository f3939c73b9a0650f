// The two calls of the driver that a program on the runtime API needs for TMA, and the way to find them.
#include <cuda.h>
#include <cuda_runtime_api.h>
#include <fmt/core.h>

#include <cstring>

#include "harness/emulator/machine/tensor_map.hpp"
#include "harness/emulator/runtime/device.hpp"

using namespace warpmark::emulator;

namespace {

static_assert(sizeof(TensorMap) <= sizeof(CUtensorMap));

void refuse_unless(bool is_emulated, const char* what) {
  if (!is_emulated)
    throw Refusal(fmt::format("a tensor map {} is not emulated; run this part on a GPU", what));
}

std::uint8_t bytes_of(CUtensorMapDataType type) {
  constexpr std::array<std::uint8_t, 13> kBytes{1, 2, 4, 4, 8, 8, 2,
                                                4, 8, 2, 4, 4, 4};  // in the enum's order
  require(static_cast<std::size_t>(type) < kBytes.size(), "sm_90 has no such type of element");
  // The others are rounded as they are copied, in a way that NVIDIA does not document.
  refuse_unless(type <= CU_TENSOR_MAP_DATA_TYPE_BFLOAT16, "of TFLOAT32 or FLOAT32_FTZ elements");
  return kBytes.at(type);
}

cudaError_t find_entry(const char* symbol, void** function, cudaDriverEntryPointQueryResult* outcome) {
  return call([&](Device&) {
    const std::string_view name = symbol;
    if (name == "cuTensorMapEncodeTiled") {
      *function = reinterpret_cast<void*>(cuTensorMapEncodeTiled);
    } else if (name == "cuDriverGetVersion") {
      *function = reinterpret_cast<void*>(cuDriverGetVersion);
    } else {
      throw Refusal(fmt::format("the driver's {} is not emulated; run this part on a GPU", name));
    }
    if (outcome != nullptr) *outcome = cudaDriverEntryPointSuccess;
  });
}

}  // namespace

CUresult cuDriverGetVersion(int* version) {
  if (version == nullptr) return CUDA_ERROR_INVALID_VALUE;
  *version = CUDART_VERSION;
  return CUDA_SUCCESS;
}

/// Checks what cuda.h requires of each argument.
CUresult cuTensorMapEncodeTiled(CUtensorMap* encoded, CUtensorMapDataType type, cuuint32_t rank,
                                void* address, const cuuint64_t* sizes, const cuuint64_t* strides,
                                const cuuint32_t* box, const cuuint32_t* steps,
                                CUtensorMapInterleave interleave, CUtensorMapSwizzle swizzle,
                                CUtensorMapL2promotion promotion, CUtensorMapFloatOOBfill fill) {
  const auto encode = [&](const Device& device) {
    require(device.settings.arch >= 90, "only sm_90 and later have tensor maps", cudaErrorNotSupported);
    TensorMap map{.address = reinterpret_cast<std::uintptr_t>(address), .element_bytes = bytes_of(type)};
    require(encoded != nullptr && reinterpret_cast<std::uintptr_t>(encoded) % 64 == 0,
            "the map is not aligned to 64 bytes");
    require(map.address != 0 && map.address % 16 == 0, "the tensor is not aligned to 16 bytes");
    require(rank >= 1 && rank <= TensorMap::kMostDimensions, "a tensor has from 1 to 5 dimensions");
    require(sizes != nullptr && box != nullptr && steps != nullptr && (strides != nullptr || rank == 1),
            "an array is missing");
    require(interleave <= CU_TENSOR_MAP_INTERLEAVE_32B && swizzle <= CU_TENSOR_MAP_SWIZZLE_128B &&
                promotion <= CU_TENSOR_MAP_L2_PROMOTION_L2_256B,
            "sm_90 has no such option");
    require(interleave == CU_TENSOR_MAP_INTERLEAVE_NONE || rank >= 3,
            "an interleaved tensor has 3 dimensions or more");
    require(fill == CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE || type >= CU_TENSOR_MAP_DATA_TYPE_FLOAT16,
            "integers have no NaN");
    refuse_unless(interleave == CU_TENSOR_MAP_INTERLEAVE_NONE, "with an interleaved layout");
    refuse_unless(fill == CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE, "that fills with NaN");

    map.rank = rank;
    for (unsigned i = 0; i < rank; ++i) {
      require(sizes[i] - 1 <= UINT32_MAX, "a size is not from 1 to 2^32");
      require(i == 0 || (strides[i - 1] % 16 == 0 && strides[i - 1] >> 40U == 0),
              "a stride is not a multiple of 16 below 2^40");
      require(box[i] - 1 < 256, "a side of the box is not from 1 to 256");
      require(steps[i] - 1 < 8, "an element stride is not from 1 to 8");
      map.dimensions.at(i) = {.stride = i == 0 ? map.element_bytes : strides[i - 1],
                              .last = static_cast<std::uint32_t>(sizes[i] - 1),
                              .box = static_cast<std::uint16_t>(box[i]),
                              .step = static_cast<std::uint8_t>(i == 0 ? 1 : steps[i])};
    }
    const unsigned row_bytes = box[0] * map.element_bytes;
    map.swizzle_bytes = kChunkBytes << swizzle;
    require(row_bytes % 16 == 0, "a row of the box is not a multiple of 16 bytes");
    if (swizzle != CU_TENSOR_MAP_SWIZZLE_NONE) {
      require(row_bytes <= map.swizzle_bytes, "a row of the box is longer than its swizzle");
      refuse_unless(row_bytes == map.swizzle_bytes, "whose rows are shorter than its swizzle");
    }
    *encoded = {};
    std::memcpy(encoded, &map, sizeof map);
  };
  // A fault is kept from `call`, since the driver's errors are not the runtime's last one.
  cudaError_t own = cudaSuccess;
  const cudaError_t sticky = call([&](Device& device) {
    try {
      encode(device);
    } catch (const Fault& fault) {
      own = fault.status;
    }
  });
  return static_cast<CUresult>(sticky != cudaSuccess ? sticky : own);  // the two number their errors alike
}

cudaError_t cudaGetDriverEntryPoint(const char* symbol, void** function, unsigned long long /*flags*/,
                                    cudaDriverEntryPointQueryResult* outcome) {
  return find_entry(symbol, function, outcome);
}

#if CUDART_VERSION >= 12050
cudaError_t cudaGetDriverEntryPointByVersion(const char* symbol, void** function, unsigned /*version*/,
                                             unsigned long long /*flags*/,
                                             cudaDriverEntryPointQueryResult* outcome) {
  return find_entry(symbol, function, outcome);
}
#endif
