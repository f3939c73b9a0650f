#pragma once

#include <algorithm>
#include <array>
#include <span>

#include "harness/core/half.hpp"
#include "kernels/device/format.hpp"

namespace warpmark::cuda {

using kernels::Format;

constexpr Format format_of(Precision precision) {
  using enum Format;
  return std::array{fp32, tf32, fp16, bf16}.at(static_cast<std::size_t>(precision));
}

/// Widths on the device are whole 16-byte vectors.
constexpr int padded(int width, Format format = Format::fp32) {
  const int vector = 16 / bytes_of(format);
  return (width + vector - 1) / vector * vector;
}

/// The bytes of `values` as a device holds them in that precision.
inline std::vector<std::byte> stored_as(std::span<const float> values, Precision precision) {
  std::vector<std::uint16_t> halves(is_half(precision) ? values.size() : 0);
  for (std::size_t i = 0; i < halves.size(); ++i) halves[i] = to_half(values[i], precision);
  const std::span bytes = is_half(precision) ? std::as_bytes(std::span(halves)) : std::as_bytes(values);
  return {bytes.begin(), bytes.end()};
}

inline std::vector<float> widened(std::span<const std::byte> bytes, Precision precision) {
  std::vector<float> values(bytes.size() / bytes_of(format_of(precision)));
  std::vector<std::uint16_t> halves(is_half(precision) ? values.size() : 0);
  std::ranges::copy(bytes, (is_half(precision) ? std::as_writable_bytes(std::span(halves))
                                               : std::as_writable_bytes(std::span(values)))
                               .begin());
  for (std::size_t i = 0; i < halves.size(); ++i) values[i] = from_half(halves[i], precision);
  return values;
}

/// Copies the first `width` of each row between matrices whose rows differ in length.
inline void copy_rows(std::span<const float> from, int from_stride, std::span<float> to, int to_stride,
                      int width) {
  const std::size_t rows = std::min(from.size() / from_stride, to.size() / to_stride);
  for (std::size_t row = 0; row < rows; ++row)
    std::copy_n(&from[row * from_stride], width, &to[row * to_stride]);
}

}  // namespace warpmark::cuda
