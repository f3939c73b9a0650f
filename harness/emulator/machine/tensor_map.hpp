// What TMA is told about a tensor, and where the bytes of a box of it lie.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "harness/emulator/checks/transit.hpp"

namespace warpmark::emulator {

/// Where a byte of shared memory goes in rows of `swizzle_bytes`: 32, 64 or 128, or 16 for no swizzle. The
/// number of its chunk within the row is XOR-ed with that of its line of 128 bytes. TMA and wgmma both take
/// that from the address, and not from the start of the tile.
constexpr std::uint32_t swizzled(std::uint32_t address, unsigned swizzle_bytes) {
  return address ^ (address >> 3U & (swizzle_bytes - kChunkBytes));
}

/// What a bulk copy moves. In shared memory it is `bytes` with no gaps, before the swizzle. Of those, global
/// memory has some rows, and a load fills the rest with zeros.
struct Box {
  std::uint64_t bytes = 0;
  unsigned swizzle_bytes = kChunkBytes;
  unsigned row_bytes = 0;
  std::vector<std::uint64_t> rows;     // their addresses in global memory
  std::vector<std::uint32_t> offsets;  // and where they lie in the box
};

/// The contents of an emulated CUtensorMap.
struct TensorMap {
  static constexpr unsigned kMostDimensions = 5;
  static constexpr std::uint32_t kSeal = 0x70616D74;

  struct Dimension {
    std::uint64_t stride = 0;  // in bytes
    std::uint32_t last = 0;    // the highest coordinate
    std::uint16_t box = 1;
    std::uint8_t step = 1;

    unsigned taken() const { return (box + step - 1) / step; }
  };

  /// Whether cuTensorMapEncodeTiled could have made it. A kernel may give any bytes as a map.
  bool is_valid() const;

  std::uint64_t box_bytes() const;

  /// `corner` has a coordinate for each dimension.
  Box box_at(std::span<const std::int32_t> corner, Use use) const;

  std::uint64_t address = 0;
  std::uint64_t unused = 0;  // CUTLASS clears a bit of this word
  std::uint32_t seal = kSeal;
  std::uint8_t element_bytes = 1, rank = 1, swizzle_bytes = kChunkBytes;
  std::array<Dimension, kMostDimensions> dimensions{};
};

}  // namespace warpmark::emulator
