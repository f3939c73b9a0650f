#pragma once

#include <algorithm>
#include <array>
#include <cstring>
#include <span>

#include "harness/core/half.hpp"
#include "kernels/device/format.hpp"

namespace warpmark::cuda {

using kernels::Format;

constexpr Format format_of(Precision precision) {
  using enum Format;
  return std::array{fp32, tf32, fp16, bf16, fp8}.at(static_cast<std::size_t>(precision));
}

/// Widths on the device are whole 16-byte vectors.
constexpr int padded(int width, Format format = Format::fp32) {
  const int vector = 16 / bytes_of(format);
  return (width + vector - 1) / vector * vector;
}

/// The bytes of `values` as a device holds them in that precision.
inline std::vector<std::byte> stored_as(std::span<const float> values, Precision precision) {
  const auto each = [&](auto narrow) {
    std::vector<std::byte> bytes(values.size() * sizeof narrow(0.0F));
    for (std::size_t i = 0; i < values.size(); ++i) {
      const auto bits = narrow(values[i]);
      std::memcpy(&bytes[i * sizeof bits], &bits, sizeof bits);
    }
    return bytes;
  };
  if (precision == Precision::fp8) return each(to_fp8);
  if (is_half(precision)) return each([=](float value) { return to_half(value, precision); });
  return each([](float value) { return value; });
}

inline std::vector<float> widened(std::span<const std::byte> bytes, Precision precision) {
  const auto each = [&](auto bits, auto widen) {
    std::vector<float> values(bytes.size() / sizeof bits);
    for (std::size_t i = 0; i < values.size(); ++i) {
      std::memcpy(&bits, &bytes[i * sizeof bits], sizeof bits);
      values[i] = widen(bits);
    }
    return values;
  };
  if (precision == Precision::fp8) return each(std::uint8_t{}, from_fp8);
  if (is_half(precision)) return each(std::uint16_t{}, [=](auto half) { return from_half(half, precision); });
  return each(float{}, [](float value) { return value; });
}

/// Copies the first `width` of each row between matrices whose rows differ in length.
inline void copy_rows(std::span<const float> from, int from_stride, std::span<float> to, int to_stride,
                      int width) {
  const std::size_t rows = std::min(from.size() / from_stride, to.size() / to_stride);
  for (std::size_t row = 0; row < rows; ++row)
    std::copy_n(&from[row * from_stride], width, &to[row * to_stride]);
}

}  // namespace warpmark::cuda
