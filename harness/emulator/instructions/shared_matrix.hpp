#pragma once

#include <cstdint>

#include "harness/emulator/machine/tensor_map.hpp"

namespace warpmark::emulator {

/// An operand of wgmma in shared memory, as its descriptor lays it out. It has lines, the rows of A or the
/// columns of B, of 32 bytes of terms each.
class SharedMatrix {
 public:
  static constexpr unsigned kTermBytes = 32;

  /// A chunk of a transposed matrix holds one term of 8 lines. Its elements have 16 bits.
  SharedMatrix(std::uint64_t descriptor, bool is_transposed);

  /// For a swizzle that starts elsewhere than at a multiple of 8 rows.
  bool has_base_offset() const { return has_base_offset_; }

  /// The address, in its block's window, of the chunk that holds a line's term which starts at `byte`.
  std::uint32_t chunk_of(unsigned line, unsigned byte) const;

 private:
  std::uint32_t start_, leading_, stride_, swizzle_bytes_;
  bool is_transposed_, has_base_offset_;
};

}  // namespace warpmark::emulator
