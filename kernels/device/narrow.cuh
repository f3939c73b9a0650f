// Single values in a format that is known only at run time. All threads take the same branch.
#pragma once

#include <cstdint>

#include "kernels/device/format.hpp"
#include "kernels/device/intrinsics.cuh"

namespace warpmark::kernels {

/// A vector of values in any format.
struct alignas(16) Words {
  std::uint32_t word[4];
};

/// To nearest, ties to even. BF16 has an instruction only from sm_80 on, and these must run on any GPU.
__device__ __forceinline__ std::uint16_t to_16_bits(float value, Format format) {
  const std::uint32_t bits = __float_as_uint(value);
  auto half =
      static_cast<std::uint16_t>(isnan(value) ? 0x7FFFU : (bits + 0x7FFFU + (bits >> 16U & 1U)) >> 16U);
  if (format == Format::fp16) asm("cvt.rn.f16.f32 %0, %1;" : "=h"(half) : "f"(value));
  return half;
}

__device__ __forceinline__ float from_16_bits(std::uint16_t half, Format format) {
  float value = __uint_as_float(std::uint32_t{half} << 16U);
  if (format == Format::fp16) asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(half));
  return value;
}

/// What the tensor cores would be given for it.
__device__ __forceinline__ float rounded(float value, Format format) {
  if (format == Format::fp32) return value;
  if (format != Format::tf32) return from_16_bits(to_16_bits(value, format), format);
  return isnan(value) ? value : __uint_as_float((__float_as_uint(value) + 0x1000U) & ~0x1FFFU);
}

__device__ __forceinline__ float load_as(Format format, const void* array, std::ptrdiff_t index) {
  return bytes_of(format) == 4 ? static_cast<const float*>(array)[index]
                               : from_16_bits(static_cast<const std::uint16_t*>(array)[index], format);
}

/// N values, `stride` elements apart. TF32 is rounded when it is multiplied, not here.
template <int N>
__device__ __forceinline__ void store_as(Format format, void* array, std::ptrdiff_t index, int stride,
                                         const float (&values)[N]) {
  if (bytes_of(format) == 4) {
#pragma unroll
    for (int i = 0; i < N; ++i) (static_cast<float*>(array) + index)[i * stride] = values[i];
  } else {
#pragma unroll
    for (int i = 0; i < N; ++i)
      (static_cast<std::uint16_t*>(array) + index)[i * stride] = to_16_bits(values[i], format);
  }
}

__device__ __forceinline__ void store_as(Format format, void* array, std::ptrdiff_t index, float value) {
  store_as<1>(format, array, index, 0, {value});
}

}  // namespace warpmark::kernels
