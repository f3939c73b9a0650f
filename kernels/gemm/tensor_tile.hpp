// The shapes of the tensor-core GEMM and its layout in shared memory, constexpr so that tests can prove it
// free of bank conflicts.
#pragma once

#include "kernels/gemm/tile.hpp"

namespace warpmark::kernels {

inline constexpr int kStageTermBytes = 64;  // of each row of A and column of B: two steps of mma.sync
inline constexpr int kChunkBytes = 16;      // what cp.async and each row of ldmatrix move

/// A block computes M x N outputs, and each warp WarpM x WarpN, through a ring of stages in shared memory.
template <int M, int N, int WarpM, int WarpN, int Stages>
struct MmaTile {
  static constexpr int kM = M, kN = N, kWarpM = WarpM, kWarpN = WarpN, kStages = Stages;
  static constexpr int kThreads = 32 * (M / WarpM) * (N / WarpN);
  static constexpr int kStageBytes = (M + N) * kStageTermBytes;
  static constexpr int kSharedBytes = Stages * kStageBytes;
  static constexpr int kBlocksPerSm = (96 << 10) / kSharedBytes;  // on sm_86 and sm_89, which have the least
};

// The large tile reads a quarter less from L2 than the medium one, of which two share an SM so that one
// computes while the other starts or stores. The small one gives a small product four times the blocks.
using LargeMmaTile = MmaTile<128, 256, 64, 64, 4>;
using MediumMmaTile = MmaTile<128, 128, 64, 64, 3>;
using SmallMmaTile = MmaTile<64, 64, 32, 32, 4>;

/// FP8's medium tile. With its partial sums, 64 x 64 outputs would not fit in a warp's registers.
using Fp8MmaTile = MmaTile<128, 128, 64, 32, 6>;

/// The layouts below are linear in XOR, so an offset is a thread's own part combined with a constant part.
/// Only the bits of a 128-byte row can overlap; adding the rest lets it ride in the instruction as an
/// immediate.
constexpr int displace(int own, int constant) { return (own ^ (constant & 127)) + (constant & ~127); }

/// One operand's stage, kept the way round that it has in global memory: `lines` of chunks. XOR-ing a chunk's
/// place with bits of its line spreads each column of chunks over all the banks, with no padding.
template <int Extent, Along Contiguous, int ElementBytes>
struct TensorLayout {
  static constexpr int kTerms = kStageTermBytes / ElementBytes;
  static constexpr int kLines = Contiguous == Along::k ? Extent : kTerms;
  static constexpr int kChunksPerLine = Extent * kStageTermBytes / kChunkBytes / kLines;
  static constexpr int kChunkElements = kChunkBytes / ElementBytes;

  /// ldmatrix can transpose only 16-bit values, so TF32 that is the wrong way round is read a word at a time.
  static constexpr bool kUsesLdmatrix = Contiguous == Along::k || ElementBytes == 2;
  static_assert(Contiguous == Along::k || ElementBytes > 1, "FP8 must be transposed beforehand");

  static constexpr int chunk_offset(int line, int chunk) {
    const int swizzle = Contiguous == Along::k ? line / 2 % 4 : kUsesLdmatrix ? line % 8 : line % 4 * 2;
    return (line * kChunksPerLine + (chunk ^ swizzle)) * kChunkBytes;
  }

  /// The byte that `lane` addresses for one quarter of a fragment. A fragment is 16 rows (or columns) from
  /// `outer` by 32 bytes of terms, the `step`th such; its quarters are rows 0-7 and 8-15 of the first 16
  /// bytes, then of the second. With ldmatrix, one call reads all four and the quarter is lane / 8.
  static constexpr int fragment_offset(int outer, int step, int quarter, int lane) {
    const int first_outer = outer + quarter % 2 * 8;
    const int half = step * 2 + quarter / 2;
    if constexpr (Contiguous == Along::k) {
      return chunk_offset(first_outer + lane % 8, half);
    } else if constexpr (kUsesLdmatrix) {
      return chunk_offset(half * 8 + lane % 8, first_outer / 8);
    } else {
      return chunk_offset(half * 4 + lane % 4, first_outer / 4 + lane / 16) + lane / 4 % 4 * 4;
    }
  }
};

}  // namespace warpmark::kernels
