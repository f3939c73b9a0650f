// One block's tile of an FP32 matrix product. sgemm is this with a plain store at the end; the recurrent step
// kernels end it with a cell's gates.
//
// Tiles in shared memory and fragments in registers are both double-buffered: one barrier for each K terms,
// and every load is issued a whole round of multiply-adds before it is needed. The main loop has no guards.
// Rows past an edge repeat the last row, for outputs that are never stored, and the K remainder goes first.
#pragma once

#include <type_traits>

#include "kernels/device/reduce.cuh"
#include "kernels/gemm/tile.hpp"

namespace warpmark::kernels {

/// Carries one operand's tiles from global memory, through registers, to shared memory.
template <class T, int Extent, Along Contiguous, int Width>
class TileLoader {
 public:
  using Stage = float[T::kK][Extent + T::kPad];

  /// `source(i)` is the row or column of the operand that the tile's ith stands for. It must exist.
  template <class Source>
  __device__ __forceinline__ TileLoader(const float* data, int ld, Source source) : ld_(ld) {
#pragma unroll
    for (int i = 0; i < kLoads; ++i) {
      const Coordinate at = coordinate(i);
      const std::ptrdiff_t outer = source(at.outer);
      next_[i] = data + (Contiguous == Along::k ? outer * ld : outer) + stride(at.k);
    }
  }

  /// Takes `terms` <= K terms and pads them with zeros.
  __device__ __forceinline__ void fetch_partial(int terms) {
#pragma unroll
    for (int i = 0; i < kLoads; ++i) {
      held_[i] = coordinate(i).k < terms ? load<Width>(next_[i]) : Floats<Width>{};
      next_[i] += stride(terms);
    }
  }

  __device__ __forceinline__ void fetch() {
#pragma unroll
    for (int i = 0; i < kLoads; ++i) {
      held_[i] = load<Width>(next_[i]);
      next_[i] += stride(T::kK);
    }
  }

  __device__ __forceinline__ void commit(Stage& stage) const {
#pragma unroll
    for (int i = 0; i < kLoads; ++i) {
      const Coordinate at = coordinate(i);
      if constexpr (Contiguous == Along::outer) {
        store(&stage[at.k][at.outer], held_[i]);
      } else {
#pragma unroll
        for (int j = 0; j < Width; ++j) stage[at.k + j][at.outer] = held_[i][j];
      }
    }
  }

 private:
  static constexpr int kLoads = Extent * T::kK / Width / T::kThreads;
  static_assert(kLoads * Width * T::kThreads == Extent * T::kK);

  __device__ __forceinline__ static Coordinate coordinate(int i) {
    return load_coordinate<Extent, Contiguous, Width>(thread_in_block<T::kThreads>() + i * T::kThreads);
  }
  __device__ __forceinline__ std::ptrdiff_t stride(int terms) const {
    return Contiguous == Along::k ? terms : static_cast<std::ptrdiff_t>(terms) * ld_;
  }

  const float* next_[kLoads];
  Floats<Width> held_[kLoads];
  int ld_;
};

/// The usual `source` of a TileLoader: from `first` on, and no further than `last`.
struct Clamped {
  int first, last;
  __device__ __forceinline__ int operator()(int i) const { return i < last - first ? first + i : last; }
};

template <class T>
union alignas(16) ProductStorage {
  struct Stage {
    float a[T::kK][T::kM + T::kPad];
    float b[T::kK][T::kN + T::kPad];
  } stages[2];
  float shares[T::kSlices][T::kSlices > 1 ? T::kM : 1][T::kN + T::kPad];
};

/// A thread's outputs, and the two sets of fragments that feed them.
template <class T>
struct Accumulator {
  Float4 sums[T::kRowPieces * 4][T::kPieces] = {};
  Float4 a[2][T::kRowPieces], b[2][T::kPieces];

  /// Reads term `k` of this thread's slice.
  __device__ __forceinline__ void read(const typename ProductStorage<T>::Stage& stage, int k, int thread) {
    const float* a_terms = &stage.a[T::slice(thread) * T::kSliceK][T::row(thread, 0)];
    const float* b_terms = &stage.b[T::slice(thread) * T::kSliceK][T::column(thread, 0)];
#pragma unroll
    for (int piece = 0; piece < T::kRowPieces; ++piece) {
      a[k % 2][piece] = load(a_terms + k * (T::kM + T::kPad) + T::row(0, piece));
      if (piece < T::kPieces) b[k % 2][piece] = load(b_terms + k * (T::kN + T::kPad) + T::column(0, piece));
    }
  }

  /// Rows are walked there and back, so that each multiply-add shares a factor with the one before. That
  /// factor comes from the operand reuse cache, and the register file's two banks can supply the other two
  /// operands.
  __device__ __forceinline__ void multiply(int k) {
#pragma unroll
    for (int i = 0; i < T::kRowPieces * 4; ++i) {
#pragma unroll
      for (int step = 0; step < T::kPieces * 4; ++step) {
        const int j = i % 2 == 0 ? step : T::kPieces * 4 - 1 - step;
        sums[i][j / 4][j % 4] = fmaf(a[k % 2][i / 4][i % 4], b[k % 2][j / 4][j % 4], sums[i][j / 4][j % 4]);
      }
    }
  }

  /// Calls visit(row, column, four sums) for all of this thread's outputs.
  template <class Visit>
  __device__ __forceinline__ void for_each(int thread, Visit visit) const {
#pragma unroll
    for (int i = 0; i < T::kRowPieces * 4; ++i) {
#pragma unroll
      for (int j = 0; j < T::kPieces; ++j)
        visit(T::row(thread, i / 4) + i % 4, T::column(thread, j), sums[i][j]);
    }
  }
};

/// Sums `terms` products for each output of the tile, then calls finish(row, column, sums) once for every
/// four neighbouring columns, with coordinates inside the tile. A block calls it once.
template <class T, class LoaderA, class LoaderB, class Finish>
__device__ __forceinline__ void block_product(LoaderA a, LoaderB b, int terms, Finish finish) {
  auto& storage = shared<ProductStorage<T>>();  // one for all the products that a kernel may choose between
  auto& stages = storage.stages;
  const int thread = thread_in_block<T::kThreads>();
  const int full_tiles = (terms - 1) / T::kK;  // after the first
  Accumulator<T> accumulator;

  // ptxas saves registers by moving a round's loads down to some 300 instructions before their use. With 16
  // warps on an SM that covers DRAM's latency. The wide tile has 8, so it loads at the end of the round
  // before, from where nothing can move them.
  constexpr bool kFetchesAhead = std::is_same_v<T, WideTile>;
  const auto turn_over = [&](int stage, bool has_more) {
    a.commit(stages[stage].a);
    b.commit(stages[stage].b);
    if (kFetchesAhead && has_more) {
      a.fetch();
      b.fetch();
    }
    __syncthreads();
  };

  a.fetch_partial(terms - full_tiles * T::kK);
  b.fetch_partial(terms - full_tiles * T::kK);
  int stage = 0;
  turn_over(stage, full_tiles > 0);
  accumulator.read(stages[stage], 0, thread);

#pragma unroll 1
  for (int left = full_tiles; left > 0; --left) {
    if constexpr (!kFetchesAhead) {
      a.fetch();
      b.fetch();
    }
#pragma unroll
    for (int k = 0; k < T::kSliceK; ++k) {
      if (k == T::kSliceK - 1) {  // the last term is in registers, and its multiply-adds cover the next read
        stage ^= 1;
        turn_over(stage, left > 1);
      }
      accumulator.read(stages[stage], (k + 1) % T::kSliceK, thread);
      accumulator.multiply(k);
    }
  }
#pragma unroll
  for (int k = 0; k < T::kSliceK; ++k) {
    if (k + 1 < T::kSliceK) accumulator.read(stages[stage], k + 1, thread);
    accumulator.multiply(k);
  }

  if constexpr (T::kSlices == 1) {
    accumulator.for_each(thread, finish);
  } else {
    static_assert(T::kM * T::kN == 4 * T::kThreads, "each thread finishes four outputs");
    __syncthreads();  // the shares overwrite the stages
    accumulator.for_each(thread, [&](int row, int column, const Float4& sums) {
      store(&storage.shares[T::slice(thread)][row][column], sums);
    });
    __syncthreads();
    const int row = thread / (T::kN / 4);
    const int column = thread % (T::kN / 4) * 4;
    Float4 total{};
#pragma unroll
    for (int slice = 0; slice < T::kSlices; ++slice)
      add_scaled(total, 1, load(&storage.shares[slice][row][column]));
    finish(row, column, total);
  }
}

}  // namespace warpmark::kernels
