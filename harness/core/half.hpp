// FP16, BF16 and FP8 on the host, as bits.
#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>

#include "harness/core/workload.hpp"

namespace warpmark {

/// To nearest, ties to even. `precision` is fp16 or bf16.
inline std::uint16_t to_half(float value, Precision precision) {
  const auto bits = std::bit_cast<std::uint32_t>(value);
  if (std::isnan(value)) return 0x7FFF;
  if (precision == Precision::bf16)
    return static_cast<std::uint16_t>((bits + 0x7FFFU + (bits >> 16U & 1U)) >> 16U);
  const std::uint32_t sign = bits >> 16U & 0x8000U;
  const float size = std::abs(value);
  if (size >= 65520) return static_cast<std::uint16_t>(sign | 0x7C00U);
  if (size < 0x1p-14F)
    return static_cast<std::uint16_t>(sign | static_cast<std::uint32_t>(std::nearbyint(size * 0x1p24F)));
  const std::uint32_t rebiased = std::bit_cast<std::uint32_t>(size) - (112U << 23U);
  return static_cast<std::uint16_t>(sign | (rebiased + 0xFFFU + (rebiased >> 13U & 1U)) >> 13U);
}

inline float from_half(std::uint16_t half, Precision precision) {
  const std::uint32_t bits = half;
  if (precision == Precision::bf16) return std::bit_cast<float>(bits << 16U);
  const std::uint32_t magnitude = (bits & 0x7FFFU) << 13U;
  const float size = (bits & 0x7C00U) == 0x7C00U ? std::bit_cast<float>(magnitude | 0x7F800000U)
                                                 : std::bit_cast<float>(magnitude) * 0x1p112F;
  return (bits & 0x8000U) != 0 ? -size : size;
}

inline bool is_half(Precision precision) {
  return precision == Precision::fp16 || precision == Precision::bf16;
}

/// E4M3, to nearest with ties to even. It has no infinity, so what is too large becomes ±448.
inline std::uint8_t to_fp8(float value) {
  if (std::isnan(value)) return 0x7F;
  const std::uint32_t sign = std::signbit(value) ? 0x80U : 0;
  const float size = std::min(std::abs(value), 448.0F);
  if (size < 0x1p-6F)
    return static_cast<std::uint8_t>(sign | static_cast<std::uint32_t>(std::nearbyint(size * 0x1p9F)));
  const std::uint32_t rebiased = std::bit_cast<std::uint32_t>(size) - (120U << 23U);
  return static_cast<std::uint8_t>(sign | (rebiased + 0x7FFFFU + (rebiased >> 20U & 1U)) >> 20U);
}

inline float from_fp8(std::uint8_t byte) {
  const std::uint32_t code = byte & 0x7FU;
  const float size = code == 0x7F ? NAN : std::bit_cast<float>(code << 20U) * 0x1p120F;
  return (byte & 0x80U) != 0 ? -size : size;
}

/// Of one stored value. TF32 is stored as float.
inline int bytes_of(Precision precision) {
  return precision == Precision::fp8 ? 1 : is_half(precision) ? 2 : 4;
}

/// What is read back once `value` has been stored in that precision.
inline float once_stored(float value, Precision precision) {
  if (precision == Precision::fp8) return from_fp8(to_fp8(value));
  return is_half(precision) ? from_half(to_half(value, precision), precision) : value;
}

}  // namespace warpmark
