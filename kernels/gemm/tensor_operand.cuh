// One operand of the tensor-core GEMM, on its way from global memory through shared memory to fragments.
//
// The main loop has no guards. Rows and columns past an edge repeat the last, for outputs that are never
// stored, and the last stage of terms, which alone may be short, goes first.
#pragma once

#include <type_traits>

#include "kernels/device/tensor.cuh"
#include "kernels/gemm/tensor_tile.hpp"

namespace warpmark::kernels {

template <Format F>
using BitsOf = std::conditional_t<bytes_of(F) == 4, std::uint32_t,
                                  std::conditional_t<bytes_of(F) == 2, std::uint16_t, std::uint8_t>>;

/// A warp's rows of A or columns of B, sixteen to a fragment, for one step of terms.
template <int Extent>
using Fragments = std::uint32_t[Extent / 16][4];

template <class T, Format F, Along Contiguous, bool IsB>
class TensorOperand {
  using Layout = TensorLayout<IsB ? T::kN : T::kM, Contiguous, bytes_of(F)>;
  static constexpr int kWarpExtent = IsB ? T::kWarpN : T::kWarpM;
  static constexpr bool kAlongK = Contiguous == Along::k;
  static constexpr int kChunk = Layout::kChunkElements;
  static constexpr int kLinesAtOnce = T::kThreads / Layout::kChunksPerLine;
  static constexpr int kCopies = Layout::kLines / kLinesAtOnce;
  static constexpr int kPlaceInStage = IsB ? T::kM * kStageTermBytes : 0;

 public:
  /// The tile starts at row (or column) `first` of `extent`, and this warp's part `warp_first` further on.
  __device__ __forceinline__ TensorOperand(const BitsOf<F>* data, int ld, int first, int extent,
                                           int warp_first)
      : ld_(ld) {
    const int lane = thread_in_block<T::kThreads>() % kWarpSize;
    write_offset_ = Layout::chunk_offset(line(0), chunk());
    read_offset_ =
        Layout::fragment_offset(warp_first, 0, Layout::kUsesLdmatrix ? quarter_in(lane / 8) : 0, lane);
    const int start =
        kAlongK ? chunk() * kChunk : min(first + chunk() * kChunk, (extent - 1) / kChunk * kChunk);
    outer_left_ = extent - start;
#pragma unroll
    for (int i = 0; i < kCopies; ++i)
      next_[i] = data + std::ptrdiff_t{kAlongK ? min(first + line(i), extent - 1) : line(i)} * ld + start;
  }

  /// Starts to copy the terms from `first` to `end`, and pads them with zeros. It reads nothing that is not
  /// the operand's, where fetch() may finish a chunk in the gap before the next line.
  __device__ __forceinline__ void fetch_last(SharedAddress stage, int first, int end) const {
#pragma unroll
    for (int i = 0; i < kCopies; ++i) {
      const int left = kAlongK ? end - first - chunk() * kChunk : line(i) < end - first ? outer_left_ : 0;
      copy_async(destination(stage, i), next_[i] + stride(first), max(min(left, kChunk), 0) * bytes_of(F));
    }
  }

  /// Starts to copy the next whole stage of terms, if there is one.
  __device__ __forceinline__ void fetch(SharedAddress stage, bool exists) {
#pragma unroll
    for (int i = 0; i < kCopies; ++i) {
      copy_async_if(exists, destination(stage, i), next_[i]);
      next_[i] += stride(Layout::kTerms);
    }
  }

  __device__ __forceinline__ void read(Fragments<kWarpExtent>& fragments, SharedAddress stage,
                                       int step) const {
#pragma unroll
    for (int i = 0; i < kWarpExtent / 16; ++i) {
      const auto address = [&](int reg) {
        return stage + kPlaceInStage +
               displace(read_offset_, Layout::fragment_offset(16 * i, step, quarter_in(reg), 0));
      };
      if constexpr (Layout::kUsesLdmatrix) load_matrices<!kAlongK>(fragments[i], address(0));
#pragma unroll
      for (int reg = 0; reg < 4; ++reg) {
        std::uint32_t& value = fragments[i][reg];
        if constexpr (!Layout::kUsesLdmatrix) value = load_word(address(reg));
        if constexpr (F == Format::tf32) value = round_to_tf32(value);
      }
    }
  }

 private:
  /// Which quarter of a fragment goes to a register. mma.sync wants each 8 columns of B in neighbouring ones.
  static constexpr int quarter_in(int reg) { return IsB ? reg / 2 + reg % 2 * 2 : reg; }

  // Where this thread's copies lie in a stage.
  __device__ __forceinline__ static int line(int copy) {
    return thread_in_block<T::kThreads>() / Layout::kChunksPerLine + copy * kLinesAtOnce;
  }
  __device__ __forceinline__ static int chunk() {
    return thread_in_block<T::kThreads>() % Layout::kChunksPerLine;
  }
  __device__ __forceinline__ SharedAddress destination(SharedAddress stage, int copy) const {
    return stage + kPlaceInStage + displace(write_offset_, Layout::chunk_offset(copy * kLinesAtOnce, 0));
  }

  __device__ __forceinline__ std::ptrdiff_t stride(int terms) const {
    return kAlongK ? terms : std::ptrdiff_t{terms} * ld_;
  }

  const BitsOf<F>* next_[kCopies];
  int ld_;
  int outer_left_;  // from this thread's chunk to the end of a line, where lines run across k
  int write_offset_, read_offset_;
};

}  // namespace warpmark::kernels
