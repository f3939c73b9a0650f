#include "kernels/gemm/repack.hpp"

#include <cstdint>

#include "kernels/device/launch.cuh"

namespace warpmark::kernels {
namespace {

constexpr int kThreads = 256;
constexpr int kSide = 64;  // of the square of bytes that a block transposes

/// A matrix as it lies in memory, in bytes.
struct Lines {
  const std::uint8_t* data;
  std::size_t count, length, stride;
};

template <class Unit>
__global__ void __launch_bounds__(kThreads) align_lines(Lines from, std::uint8_t* to, std::size_t to_stride) {
  const std::size_t line = global_thread() * sizeof(Unit) / from.length;
  const std::size_t i = global_thread() * sizeof(Unit) % from.length;
  if (line >= from.count) return;
  *reinterpret_cast<Unit*>(to + line * to_stride + i) =
      *reinterpret_cast<const Unit*>(from.data + line * from.stride + i);
}

__global__ void __launch_bounds__(kThreads)
    transpose_bytes(Lines from, std::uint8_t* to, std::size_t to_stride) {
  __shared__ std::uint8_t square[kSide][kSide + 4];  // the pad moves each row one bank on
  const std::size_t across = ceil_div<std::size_t>(from.length, kSide);
  const std::size_t line = blockIdx.x / across * kSide;
  const std::size_t byte = blockIdx.x % across * kSide;
  const int x = thread_in_block<kThreads>() % kSide;
  const int first_y = thread_in_block<kThreads>() / kSide;
#pragma unroll
  for (int i = 0; i < kSide; i += kThreads / kSide) {
    const int y = first_y + i;
    if (line + y < from.count && byte + x < from.length)
      square[y][x] = from.data[(line + y) * from.stride + byte + x];
  }
  __syncthreads();
#pragma unroll
  for (int i = 0; i < kSide; i += kThreads / kSide) {
    const int y = first_y + i;
    if (line + x < from.count && byte + y < from.length) to[(byte + y) * to_stride + line + x] = square[x][y];
  }
}

/// What one operand needs.
class Copy {
 public:
  /// It has `extent` rows, if it is A, or columns.
  Copy(Format format, const void* data, int ld, int extent, int terms, bool terms_are_adjacent)
      : size_(bytes_of(format)),
        from_{static_cast<const std::uint8_t*>(data),
              static_cast<std::size_t>(terms_are_adjacent ? extent : terms),
              size_ * (terms_are_adjacent ? terms : extent), size_ * ld},
        transposes_(format == Format::fp8 && !terms_are_adjacent) {}

  std::size_t bytes() const {
    const bool is_aligned = reinterpret_cast<std::uintptr_t>(from_.data) % 16 == 0 && from_.stride % 16 == 0;
    if (is_aligned && !transposes_) return 0;
    return ceil_div<std::size_t>((transposes_ ? from_.length : from_.count) * stride(), 256) * 256;
  }

  /// Makes it at `to`, if it is needed, and describes it in the three arguments that follow.
  void make(std::uint8_t* to, const void*& data, int& ld, bool& is_transposed, const Queue& queue) const {
    if (bytes() == 0) return;
    if (transposes_) {
      const std::size_t squares =
          ceil_div<std::size_t>(from_.count, kSide) * ceil_div<std::size_t>(from_.length, kSide);
      launch("transpose_bytes", transpose_bytes, linear_grid(squares, kThreads), queue, from_, to, stride());
    } else {
      const std::size_t units = from_.count * from_.length / (size_ == 1 ? 1 : 2);
      launch("align_lines", size_ == 1 ? align_lines<std::uint8_t> : align_lines<std::uint16_t>,
             linear_grid(ceil_div<std::size_t>(units, kThreads), kThreads), queue, from_, to, stride());
    }
    data = to;
    ld = static_cast<int>(stride() / size_);
    is_transposed = is_transposed != transposes_;
  }

 private:
  /// Whole sectors.
  std::size_t stride() const {
    return ceil_div<std::size_t>(transposes_ ? from_.count : from_.length, 32) * 32;
  }

  std::size_t size_;  // of an element
  Lines from_;
  bool transposes_;
};

Copy copy_of_a(Format format, const Gemm<void>& p) { return {format, p.a, p.lda, p.m, p.k, !p.transpose_a}; }
Copy copy_of_b(Format format, const Gemm<void>& p) { return {format, p.b, p.ldb, p.n, p.k, p.transpose_b}; }

}  // namespace

std::size_t repacked_bytes(Format format, const Gemm<void>& problem) {
  return copy_of_a(format, problem).bytes() + copy_of_b(format, problem).bytes();
}

Gemm<void> repack(Format format, Gemm<void> problem, void* workspace, const Queue& queue) {
  const Copy a = copy_of_a(format, problem), b = copy_of_b(format, problem);
  auto* space = static_cast<std::uint8_t*>(workspace);
  a.make(space, problem.a, problem.lda, problem.transpose_a, queue);
  b.make(space + a.bytes(), problem.b, problem.ldb, problem.transpose_b, queue);
  return problem;
}

}  // namespace warpmark::kernels
