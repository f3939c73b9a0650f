#pragma once

#include <cstddef>
#include <span>

#include "kernels/device/format.hpp"
#include "kernels/device/queue.hpp"

namespace warpmark::kernels {

/// sum = a + b
void add(const float* a, const float* b, float* sum, std::size_t count, const Queue& queue);

/// The first `width` values of each row, between matrices whose rows differ in length or in format.
struct RowCopy {
  const void* from;
  void* to;
  int rows, width, from_stride, to_stride;
  Format from_format = Format::fp32, to_format = Format::fp32;
  Format rounding = Format::fp32;  // on the way, for floats that are to hold a narrower format's values
};

/// Up to eight in a launch. Those with no rows are skipped.
void copy_rows(std::span<const RowCopy> copies, const Queue& queue);

/// The same, but each row of `from` becomes a column of `to`.
void transpose_rows(std::span<const RowCopy> copies, const Queue& queue);

/// Every value's count must be a multiple of this.
inline constexpr std::size_t kPeakBlockValues = 8192;

/// Adds 1 to each value `rounds` times, a multiple of 16, with nothing but FFMA or, for the other formats,
/// mma.sync. That is the most arithmetic that the GPU can do with those instructions, and the answer shows
/// that all of it was done. In FP8 the values must stay under 2048.
void peak_arithmetic(Format format, const float* in, float* out, std::size_t count, int rounds,
                     const Queue& queue);

}  // namespace warpmark::kernels
