// The weights that a warp of the resident kernel holds, and their product with a tile of rows: with FMAs in
// FP32, and on the tensor cores otherwise. Warp w holds pieces w, w + 8 and so on, as far as there are any.
//
// A block's sums are its columns, gate after gate, and eight neighbouring columns are an octet. Each piece
// leaves its share of the sums in shared memory, where share() finds it.
#pragma once

#include "kernels/device/narrow.cuh"
#include "kernels/device/reduce.cuh"
#include "kernels/device/tensor.cuh"
#include "kernels/rnn/residency.hpp"

namespace warpmark::kernels {

/// A block's weights in global memory, with a row of terms for each column.
struct BlockWeights {
  const char* data;
  int stride_bytes, term_bytes;
  int hidden, first_unit, units, gates;

  /// Past an edge the last unit or gate is repeated, for sums that nobody takes.
  __device__ __forceinline__ const char* row(int column) const {
    const int index = min(column / units, gates - 1) * hidden + min(first_unit + column % units, hidden - 1);
    return data + std::ptrdiff_t{index} * stride_bytes;
  }

  template <class Vector>
  __device__ __forceinline__ Vector terms(const char* row, int offset) const {
    return offset < term_bytes ? *reinterpret_cast<const Vector*>(row + offset) : Vector{};
  }
};

template <class T>
__device__ __forceinline__ T& shared_at(int byte) {
  return *reinterpret_cast<T*>(&dynamic_shared<char>() + byte);
}

/// What follows from this value is computed here and now. The weights leave too few registers for the
/// compiler to keep every address of a time step from one step to the next.
__device__ __forceinline__ int not_hoisted(int value) {
  asm volatile("" : "+r"(value));
  return value;
}

/// Calls work(i, piece, slice) for the pieces of this warp, with i known at compile time.
template <int PerWarp, class Work>
__device__ __forceinline__ void for_own_pieces(const Residency& plan, Work work) {
  const int warp = thread_in_block<Residency::kThreads>() / kWarpSize;
  int slice = not_hoisted(warp % plan.slices);
#pragma unroll
  for (int i = 0; i < PerWarp; ++i) {
    const int piece = i * Residency::kWarps + warp;
    if (piece < plan.pieces) work(i, piece, slice);
    slice += plan.slice_step;
    if (slice >= plan.slices) slice -= plan.slices;
  }
}

/// A lane has four columns and 16 terms, so each 128-bit read feeds 16 FMAs. Lanes 1 apart have the same
/// terms, which shared memory serves together.
///
/// A lane keeps its columns in an order of its own, such that what it hands to a partner is always in the
/// same register. Adding across lanes then takes three shuffles and no selects, and leaves four shares of a
/// sum.
class FmaPieces {
 public:
  __device__ __forceinline__ FmaPieces(const Residency& plan, const BlockWeights& from, Format /*format*/) {
    for_own_pieces<kPieces>(plan, [&](int i, int piece, int slice) {
    // Loaded in plain order, so that neighbours share sectors, and then put in the lane's own.
#pragma unroll
      for (int v = 0; v < kVectors; ++v) {
        Float4 own[4];
#pragma unroll
        for (int slot = 0; slot < 4; ++slot) {
          const char* row = from.row(piece / plan.slices * kFmaPiece.columns + lane() % 2 * 4 + slot);
          own[slot] = from.terms<Float4>(row, offset(slice, v));
        }
        trade(own[0], own[1], 2);
        trade(own[2], own[3], 2);
        trade(own[0], own[2], 4);
        trade(own[1], own[3], 4);
#pragma unroll
        for (int slot = 0; slot < 4; ++slot) weights_[i][slot][v] = own[slot];
      }
    });
  }

  __device__ __forceinline__ void multiply(const Residency& plan, int tile, int rows,
                                           Format /*format*/) const {
    for_own_pieces<kPieces>(plan, [&](int i, int piece, int slice) {
      int terms = tile + offset(slice, 0);
      int share = piece * plan.share_bytes + first_column() * 16 + lane() / 8 * 4;
#pragma unroll 2
      for (int row = 0; row < rows; ++row, terms += plan.row_bytes, share += 128) {
        float sums[4] = {};
#pragma unroll
        for (int v = 0; v < kVectors; ++v) {
          const Float4 values = shared_at<Float4>(terms + v * kVectorStride);
#pragma unroll
          for (int slot = 0; slot < 4; ++slot) sums[slot] = dot(weights_[i][slot][v], values, sums[slot]);
        }
        sums[0] += shuffle_xor(sums[2], 4);
        sums[1] += shuffle_xor(sums[3], 4);
        shared_at<float>(share) = sums[0] + shuffle_xor(sums[1], 2);
      }
    });
  }

  /// `place` is 8 row + column, within the octet.
  __device__ __forceinline__ static float share(const Residency& plan, int octet, int slice, int place) {
    const Float4 four = shared_at<Float4>((octet * plan.slices + slice) * plan.share_bytes + place * 16);
    return (four[0] + four[1]) + (four[2] + four[3]);
  }

 private:
  static constexpr int kPieces = kFmaPiece.per_warp, kVectorStride = 256;
  static constexpr int kVectors = kFmaPiece.slice_bytes / kVectorStride;

  __device__ __forceinline__ static int lane() { return thread_in_block<Residency::kThreads>() % kWarpSize; }
  __device__ __forceinline__ static int first_column() { return lane() % 2 * 4 + lane() / 2 % 4; }
  __device__ __forceinline__ static void trade(Float4& a, Float4& b, int lane_bit) {
    const bool swaps = (lane() & lane_bit) != 0;
#pragma unroll
    for (int j = 0; j < 4; ++j) {
      const float first = a[j];
      a[j] = swaps ? b[j] : first;
      b[j] = swaps ? first : b[j];
    }
  }
  __device__ __forceinline__ static int offset(int slice, int vector) {
    return slice * kFmaPiece.slice_bytes + vector * kVectorStride + lane() / 2 * 16;
  }

  Float4 weights_[kPieces][4][kVectors];
};

/// The weights are mma.sync's 16-row operand, and the tile its 8-column one, so a tile needs only 8 rows. As
/// in tensor_steps.cuh, a lane takes 16 neighbouring bytes of each, which reorders the terms of both alike.
class TensorPieces {
 public:
  __device__ __forceinline__ TensorPieces(const Residency& plan, const BlockWeights& from, Format format) {
    for_own_pieces<kPieces>(plan, [&](int i, int piece, int slice) {
#pragma unroll
      for (int half = 0; half < 2; ++half) {
        const char* row = from.row(piece / plan.slices * kTensorPiece.columns + 8 * half + lane() / 4);
#pragma unroll
        for (int v = 0; v < kVectors; ++v) {
          const Words terms = from.terms<Words>(row, offset(slice, v));
#pragma unroll
          for (int j = 0; j < 4; ++j) {
            weights_[i][v][j / 2][j % 2 * 2 + half] =
                format == Format::tf32 ? round_to_tf32(terms.word[j]) : terms.word[j];
          }
        }
      }
    });
  }

  __device__ __forceinline__ void multiply(const Residency& plan, int tile, int rows, Format format) const {
    // A lane is given the sums of columns 2 n and 2 n + 1. They stand for rows n and n + 4, so that each
    // store of the shares has 32 banks. A row that the tile lacks is replaced by one that costs no conflict.
    const int low = lane() / 8, row = low + lane() / 4 % 2 * 4;
    tile += (row < rows ? row : low < rows ? low : 0) * plan.row_bytes;
    if (format == Format::fp16) return multiply_as<Format::fp16>(plan, tile);
    if (format == Format::bf16) return multiply_as<Format::bf16>(plan, tile);
    multiply_as<Format::tf32>(plan, tile);
  }

  __device__ __forceinline__ static float share(const Residency& plan, int octet, int slice, int place) {
    return shared_at<float>((octet / 2 * plan.slices + slice) * kShareBytes + octet % 2 * 256 + place * 4);
  }

 private:
  static constexpr int kPieces = kTensorPiece.per_warp, kVectorStride = 64, kShareBytes = 512;
  static constexpr int kVectors = kTensorPiece.slice_bytes / kVectorStride;

  template <Format F>
  __device__ __forceinline__ void multiply_as(const Residency& plan, int own_row) const {
    for_own_pieces<kPieces>(plan, [&](int i, int piece, int slice) {
      Float4 sums[2] = {};  // two chains, since each mma waits for the one before
#pragma unroll
      for (int v = 0; v < kVectors; ++v) {
        Words terms = shared_at<Words>(own_row + offset(slice, v));
#pragma unroll
        for (std::uint32_t& word : terms.word) word = F == Format::tf32 ? round_to_tf32(word) : word;
#pragma unroll
        for (int j = 0; j < 2; ++j)
          mma<F>(sums[j], weights_[i][v][j], terms.word[2 * j], terms.word[2 * j + 1]);
      }
      const int share = piece * kShareBytes + (lane() % 4 * 8 + lane() / 4) * 4;
#pragma unroll
      for (int j = 0; j < 4; ++j) shared_at<float>(share + j * 128) = sums[0][j] + sums[1][j];
    });
  }

  __device__ __forceinline__ static int lane() { return thread_in_block<Residency::kThreads>() % kWarpSize; }
  __device__ __forceinline__ static int offset(int slice, int vector) {
    return slice * kTensorPiece.slice_bytes + vector * kVectorStride + lane() % 4 * 16;
  }

  std::uint32_t weights_[kPieces][kVectors][2][4];
};

}  // namespace warpmark::kernels
