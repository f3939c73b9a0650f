#pragma once

#include <cstddef>

namespace warpmark::kernels {

/// How a product's operands are stored and multiplied. TF32 is stored as float. Sums are always float. FP8 is
/// E4M3, and only the GEMM has it.
enum class Format { fp32, tf32, fp16, bf16, fp8 };

constexpr int bytes_of(Format format) {
  return format == Format::fp32 || format == Format::tf32 ? 4 : format == Format::fp8 ? 1 : 2;
}

/// The address `elements` further on in an array of that format.
constexpr const void* advanced(const void* array, std::ptrdiff_t elements, Format format) {
  return static_cast<const char*>(array) + elements * bytes_of(format);
}
constexpr void* advanced(void* array, std::ptrdiff_t elements, Format format) {
  return static_cast<char*>(array) + elements * bytes_of(format);
}

}  // namespace warpmark::kernels
