#include "harness/emulator/instructions/shared_matrix.hpp"

namespace warpmark::emulator {
namespace {

/// The three offsets have 14 bits each, and count chunks.
std::uint32_t offset_in(std::uint64_t descriptor, unsigned first_bit) {
  return (descriptor >> first_bit & 0x3FFFU) * kChunkBytes;
}

}  // namespace

SharedMatrix::SharedMatrix(std::uint64_t descriptor, bool is_transposed)
    : start_(offset_in(descriptor, 0)),
      leading_(offset_in(descriptor, 16)),
      stride_(offset_in(descriptor, 32)),
      swizzle_bytes_(std::array{kChunkBytes, 128U, 64U, 32U}[descriptor >> 62U]),
      is_transposed_(is_transposed),
      has_base_offset_(swizzle_bytes_ != kChunkBytes && (descriptor >> 49U & 7U) != 0) {}

/// The matrix is made of atoms of 8 rows, each as long as the swizzle. The rows are lines, or if it is
/// transposed, terms.
std::uint32_t SharedMatrix::chunk_of(unsigned line, unsigned byte) const {
  const unsigned row = is_transposed_ ? byte / 2 : line;
  const unsigned along = (is_transposed_ ? line * 2 : byte) / kChunkBytes * kChunkBytes;
  // The two offsets trade places in a transposed matrix with no swizzle.
  const bool is_traded = is_transposed_ && swizzle_bytes_ == kChunkBytes;
  const std::uint32_t atom =
      row / 8 * (is_traded ? leading_ : stride_) + along / swizzle_bytes_ * (is_traded ? stride_ : leading_);
  return swizzled(start_ + atom + row % 8 * swizzle_bytes_ + along % swizzle_bytes_, swizzle_bytes_);
}

}  // namespace warpmark::emulator
