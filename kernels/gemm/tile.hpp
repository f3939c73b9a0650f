// The shapes of the FP32 GEMM and its index maps. They are constexpr, so tests can prove that no access to
// shared memory has a bank conflict and that loads from global memory use whole sectors.
#pragma once

#include <algorithm>
#include <cstddef>

namespace warpmark::kernels {

struct Coordinate {
  int outer;  // a row of A, or a column of B
  int k;
};

/// A block computes M x N outputs, K terms at a time. A warp's lanes form 4 rows of 8, and each holds
/// Pieces x Pieces squares of 4 x 4 outputs, so every read of shared memory is 128 bits wide. Where that
/// would take over 256 threads, each holds more rows of squares.
///
/// With Slices > 1, that many groups of warps each take a share of the K terms of the same outputs and add up
/// at the end. It keeps 256 threads busy on a small tile, as split-K would, with no second kernel.
template <int M, int N, int K, int Pieces, int Slices>
struct Tile {
  static constexpr int kM = M, kN = N, kK = K, kPieces = Pieces, kSlices = Slices;
  static constexpr int kRowPieces = std::max(Pieces, M* N* Slices / (256 * 16 * Pieces));
  static constexpr int kWarpM = 16 * kRowPieces, kWarpN = 32 * Pieces;
  static constexpr int kWarpsPerSlice = (M / kWarpM) * (N / kWarpN);
  static constexpr int kThreads = 32 * kWarpsPerSlice * Slices;
  static constexpr int kSliceK = K / Slices;
  static_assert(M % kWarpM == 0 && N % kWarpN == 0 && K % 8 == 0 && kSliceK % 2 == 0);

  /// Shared tiles are [k][outer + kPad]. The pad moves each k four banks on, for the transposing stores.
  static constexpr int kPad = 4;

  static constexpr int slice(int thread) { return thread / 32 / kWarpsPerSlice; }

  // Lanes 1 apart share their columns and lanes 2 apart their rows. The hardware serves such pairs together,
  // which halves the cost of a 128-bit read.
  static constexpr int row(int thread, int piece) {
    const int warp = thread / 32 % kWarpsPerSlice;
    return warp / (N / kWarpN) * kWarpM + piece * 16 + (thread % 32 / 16 * 2 + thread % 2) * 4;
  }
  static constexpr int column(int thread, int piece) {
    const int warp = thread / 32 % kWarpsPerSlice;
    return warp % (N / kWarpN) * kWarpN + piece * 32 + thread % 16 / 2 * 4;
  }
};

using WideTile = Tile<128, 256, 8, 2, 1>;
using LargeTile = Tile<128, 128, 8, 2, 1>;
using MediumTile = Tile<64, 64, 16, 1, 1>;
using SmallTile = Tile<32, 32, 32, 1, 4>;

struct TilePosition {
  int row, column;
};

/// Blocks walk down bands of 8 tile rows, so that those running together cover a near square of C and share
/// their operands in L2.
constexpr TilePosition tile_position(int index, int rows, int columns) {
  constexpr int kBand = 8;
  const int first_row = index / (kBand * columns) * kBand;
  const int height = rows - first_row < kBand ? rows - first_row : kBand;
  const int inside = index - first_row * columns;
  return {first_row + inside % height, inside / height};
}

/// The share of a GPU's multiply-adds that is neither idle in the last wave of tiles nor spent past an edge.
template <class T>
constexpr double utilisation(double outputs, std::size_t tiles, int sm_count) {
  const std::size_t waves = (tiles + sm_count - 1) / sm_count;
  return outputs / (static_cast<double>(waves) * sm_count * T::kM * T::kN);
}

/// Which index of an operand runs along memory.
enum class Along { k, outer };

/// Where the `index`th load of `Width` floats starts, in an operand's tile of `Extent` x K.
template <int Extent, Along Contiguous, int Width>
constexpr Coordinate load_coordinate(int index) {
  if constexpr (Contiguous == Along::outer) {
    return {index % (Extent / Width) * Width, index / (Extent / Width)};
  } else {
    // Neighbouring lanes cover one 32-byte sector of a row; any more, and their stores would share banks.
    constexpr int kLanes = 8 / Width;
    return {index / kLanes % Extent, index % kLanes * Width + index / (kLanes * Extent) * 8};
  }
}

}  // namespace warpmark::kernels
