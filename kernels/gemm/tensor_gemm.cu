// GEMM on the tensor cores with FP32 sums. cp.async keeps two stages in flight behind the one being read, and
// fragments are double-buffered across the barrier, so the tensor cores wait for neither memory. Edges cost
// no branch: cp.async fills what lies past them with zeros.
#include "kernels/gemm/tensor_gemm.hpp"

#include "kernels/device/launch.cuh"
#include "kernels/device/tensor.cuh"
#include "kernels/gemm/tensor_tile.hpp"

namespace warpmark::kernels {
namespace {

using T = TensorTile;
constexpr int kFragments = T::kWarpSize / 16;

template <Format F>
using Element = std::conditional_t<bytes_of(F) == 4, std::uint32_t, std::uint16_t>;
using Fragments = std::uint32_t[kFragments][4];

struct alignas(128) Stages {
  char bytes[T::kStages][2][T::kOperandBytes];
};
constexpr int kStageBytes = 2 * T::kOperandBytes;

/// One operand's way from global memory to fragments.
template <Format F, Along Contiguous, bool IsB>
class Operand {
  using Layout = TensorLayout<Contiguous, bytes_of(F)>;
  static constexpr bool kAlongK = Contiguous == Along::k;
  static constexpr int kLinesAtOnce = T::kThreads / Layout::kChunksPerLine;

 public:
  /// The tile starts at row (or column) `first` of `extent`, and this warp's part `warp_first` further on.
  __device__ __forceinline__ Operand(const Element<F>* data, int ld, int first, int extent, int terms,
                                     int warp_first) {
    const int thread = thread_in_block<T::kThreads>();
    const int lane = thread % kWarpSize;
    const int line = thread / Layout::kChunksPerLine;
    const int chunk = thread % Layout::kChunksPerLine;
    write_offset_ = Layout::chunk_offset(line, chunk);
    read_offset_ =
        Layout::fragment_offset(warp_first, 0, Layout::kUsesLdmatrix ? quarter_in(lane / 8) : 0, lane);
    lines_left_ = (kAlongK ? extent - first : terms) - line;
    elements_left_ = (kAlongK ? terms : extent - first) - chunk * Layout::kChunkElements;
    next_ = data + std::ptrdiff_t{kAlongK ? first + line : line} * ld + (kAlongK ? 0 : first) +
            chunk * Layout::kChunkElements;
    stride_ = std::ptrdiff_t{kLinesAtOnce} * ld;
  }

  /// Starts to copy the next terms. Past the last, that writes zeros and reads nothing.
  __device__ __forceinline__ void fetch(SharedAddress stage) {
    const int elements = elements_left_ < Layout::kChunkElements ? elements_left_ : Layout::kChunkElements;
    const int bytes = elements > 0 ? elements * bytes_of(F) : 0;
    const Element<F>* from = next_;
#pragma unroll
    for (int i = 0; i < Layout::kLines; i += kLinesAtOnce, from += stride_) {
      copy_async(stage + displace(write_offset_, Layout::chunk_offset(i, 0)), from,
                 i < lines_left_ ? bytes : 0);
    }
    (kAlongK ? elements_left_ : lines_left_) -= Layout::kTerms;
    next_ = kAlongK ? next_ + Layout::kTerms : from;
  }

  __device__ __forceinline__ void read(Fragments& fragments, SharedAddress stage, int step) const {
#pragma unroll
    for (int i = 0; i < kFragments; ++i) {
      const auto address = [&](int reg) {
        return stage + displace(read_offset_, Layout::fragment_offset(16 * i, step, quarter_in(reg), 0));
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

  const Element<F>* next_;
  std::ptrdiff_t stride_;
  int lines_left_, elements_left_;
  int write_offset_, read_offset_;
};

using Sums = Float4[kFragments][2 * kFragments];  // of 16 x 8 outputs each

template <Format F>
__device__ __forceinline__ void multiply(Sums& sums, const Fragments& a, const Fragments& b) {
#pragma unroll
  for (int i = 0; i < kFragments; ++i) {
#pragma unroll
    for (int j = 0; j < 2 * kFragments; ++j)
      mma<F>(sums[i][j], a[i], b[j / 2][j % 2 * 2], b[j / 2][j % 2 * 2 + 1]);
  }
}

/// A lane holds pairs of columns, and four lanes' pairs make up a sector.
template <class E>
__device__ __forceinline__ void store_sums(const Sums& sums, const Gemm<E>& p, int first_row,
                                           int first_column) {
  const bool pairs_are_aligned = p.ldc % 2 == 0 && reinterpret_cast<std::uintptr_t>(p.c) % 8 == 0;
#pragma unroll
  for (int i = 0; i < 2 * kFragments; ++i) {
    if (8 * i >= p.m - first_row) return;
    float* row = p.c + std::ptrdiff_t{first_row + 8 * i} * p.ldc + first_column;
#pragma unroll
    for (int j = 0; j < 2 * kFragments; ++j) {
      const int left = p.n - first_column - 8 * j;
      float* c = row + 8 * j;
      Floats<2> out{{p.alpha * sums[i / 2][j][i % 2 * 2], p.alpha * sums[i / 2][j][i % 2 * 2 + 1]}};
      if (p.beta != 0 && left > 0) out[0] = fmaf(p.beta, c[0], out[0]);
      if (p.beta != 0 && left > 1) out[1] = fmaf(p.beta, c[1], out[1]);
      if (pairs_are_aligned && left > 1) {
        store(c, out);
      } else {
        if (left > 0) c[0] = out[0];
        if (left > 1) c[1] = out[1];
      }
    }
  }
}

template <Format F, Along A, Along B>
__global__ void __launch_bounds__(T::kThreads, 2)
    tensor_gemm_kernel(Gemm<Element<F>> whole, Split split, Batch batch) {
  const Gemm<Element<F>> p =
      split.part_of(batch.member(whole, static_cast<int>(blockIdx.z)), static_cast<int>(blockIdx.y));
  const TilePosition tile =
      tile_position(static_cast<int>(blockIdx.x), ceil_div(p.m, T::kSize), ceil_div(p.n, T::kSize));
  const int thread = thread_in_block<T::kThreads>();
  const int warp_row = thread / kWarpSize / 2 * T::kWarpSize;
  const int warp_column = thread / kWarpSize % 2 * T::kWarpSize;

  __shared__ Stages storage;
  const SharedAddress stages = shared_address(&storage);
  Operand<F, A, false> a(p.a, p.lda, tile.row * T::kSize, p.m, p.k, warp_row);
  Operand<F, B, true> b(p.b, p.ldb, tile.column * T::kSize, p.n, p.k, warp_column);
  Fragments a_fragments[2], b_fragments[2];
  const auto fetch = [&](int stage) {
    a.fetch(stages + stage * kStageBytes);
    b.fetch(stages + stage * kStageBytes + T::kOperandBytes);
    commit_copies();
  };
  const auto read = [&](int stage, int step) {
    a.read(a_fragments[step], stages + stage * kStageBytes, step);
    b.read(b_fragments[step], stages + stage * kStageBytes + T::kOperandBytes, step);
  };

  fetch(0);
  fetch(1);
  wait_for_copies<1>();
  __syncthreads();
  read(0, 0);

  Sums sums = {};
  int stage = 0;
  int free_stage = 2;  // last read before the latest barrier
#pragma unroll 1
  for (int left = p.k; left > 0; left -= T::kTermBytes / bytes_of(F)) {
    read(stage, 1);
    fetch(free_stage);
    multiply<F>(sums, a_fragments[0], b_fragments[0]);
    wait_for_copies<1>();
    __syncthreads();
    free_stage = stage;
    stage = stage == T::kStages - 1 ? 0 : stage + 1;
    read(stage, 0);
    multiply<F>(sums, a_fragments[1], b_fragments[1]);
  }
  wait_for_copies<0>();  // none may land after the block has handed its shared memory on

  const int lane = thread % kWarpSize;
  store_sums(sums, p, tile.row * T::kSize + warp_row + lane / 4,
             tile.column * T::kSize + warp_column + lane % 4 * 2);
}

template <Format F>
void launch_tensor_gemm(const Gemm<void>& p, const Queue& queue, Split split, Batch batch) {
  using enum Along;
  const auto kernel =
      p.transpose_a ? (p.transpose_b ? tensor_gemm_kernel<F, outer, k> : tensor_gemm_kernel<F, outer, outer>)
                    : (p.transpose_b ? tensor_gemm_kernel<F, k, k> : tensor_gemm_kernel<F, k, outer>);
  Grid grid =
      linear_grid(ceil_div<std::size_t>(p.m, T::kSize) * ceil_div<std::size_t>(p.n, T::kSize), T::kThreads);
  grid.blocks.y = split.count(p.k);
  grid.blocks.z = batch.count;
  launch("tensor_gemm", kernel, grid, queue, p.as<Element<F>>(), split, batch);
}

}  // namespace

bool tensor_gemm_is_available() {
  return has_tensor_instructions(tensor_gemm_kernel<Format::fp16, Along::k, Along::k>);
}

void tensor_gemm(Format format, const Gemm<void>& problem, const Queue& queue, Split split, Batch batch) {
  switch (format) {
    case Format::tf32:
      return launch_tensor_gemm<Format::tf32>(problem, queue, split, batch);
    case Format::fp16:
      return launch_tensor_gemm<Format::fp16>(problem, queue, split, batch);
    case Format::bf16:
      return launch_tensor_gemm<Format::bf16>(problem, queue, split, batch);
    case Format::fp32:
      throw std::invalid_argument("the tensor cores have no FP32");
  }
}

}  // namespace warpmark::kernels
