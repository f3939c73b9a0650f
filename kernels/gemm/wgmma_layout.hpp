// The shared memory of the Hopper GEMM, constexpr so that tests can hold it to CuTe's layouts.
#pragma once

#include <cstdint>

#include "kernels/gemm/tile.hpp"

namespace warpmark::kernels {

/// Four stages of 64 terms for 128 x 256 outputs, then two pieces of C for each consumer warp, then the
/// mbarriers. All is in rows of 128 bytes with TMA's widest swizzle, which wgmma reads with no bank conflict.
struct WgmmaLayout {
  static constexpr int kM = 128, kN = 256, kK = 64, kStages = 4, kConsumerWarps = 8;
  static constexpr int kRowBytes = 128, kSwizzlePeriod = 8 * kRowBytes;

  /// A stage is made of slabs of 64 terms by 64 rows of A or columns of B, kept the way round that they have
  /// in global memory. Being square, they are the same box to TMA in every layout.
  static constexpr int kSlab = 64, kSlabBytes = kSlab * kRowBytes;
  static constexpr int kSlabsOfA = kM / kSlab, kSlabsOfB = kN / kSlab;
  static constexpr int kStageBytes = (kSlabsOfA + kSlabsOfB) * kSlabBytes;

  /// A warp's 16 rows of C leave in pieces of 32 columns.
  static constexpr int kPieceRows = 16, kPieceColumns = 32, kPieceBytes = kPieceRows * kRowBytes;

  static constexpr int kPiecesAt = kStages * kStageBytes;
  static constexpr int kMbarriersAt = kPiecesAt + kConsumerWarps * 2 * kPieceBytes;
  static constexpr int kBytes = kMbarriersAt + 2 * kStages * 8 + kSwizzlePeriod;  // with room to align it

  /// What wgmma is told of the slabs from `address` on. In a cluster, an address has its block's rank in its
  /// high bits, and that must not spill into the next field.
  static constexpr std::uint64_t descriptor(std::uint32_t address, Along contiguous) {
    constexpr std::uint64_t kEightRowsOn = kSwizzlePeriod / 16, kSwizzleOf128 = 1;
    const std::uint64_t one_row_along = contiguous == Along::outer ? kSlabBytes / 16 : 1;  // 1: never needed
    return (address & 0x3FFFFU) / 16 | one_row_along << 16U | kEightRowsOn << 32U | kSwizzleOf128 << 62U;
  }

  /// What a descriptor grows by for each 16 terms.
  static constexpr int descriptor_step(Along contiguous) {
    return (contiguous == Along::k ? 32 : 16 * kRowBytes) / 16;
  }

  static constexpr int offset_in_piece(int row, int column) {
    return row * kRowBytes + (column * 4 ^ row % 8 * 16);
  }
};

}  // namespace warpmark::kernels
