#pragma once

#include <Eigen/Core>
#include <algorithm>

#if defined(__x86_64__)
#include <pmmintrin.h>
#endif

namespace warpmark::baseline {

using Eigen::Index;

/// One vector register.
inline constexpr Index kLanes = std::max<Index>(4, EIGEN_MAX_STATIC_ALIGN_BYTES / sizeof(float));
using Vector = Eigen::Array<float, kLanes, 1>;

inline Eigen::Map<Vector> vector_at(float* address) { return Eigen::Map<Vector>(address); }
inline Vector vector_at(const float* address) { return Eigen::Map<const Vector>(address); }

constexpr Index round_up(Index value, Index multiple) { return (value + multiple - 1) / multiple * multiple; }

struct Range {
  Index first = 0, count = 0;

  Index end() const { return first + count; }

  /// The `part`th of `parts` nearly equal pieces.
  Range share(Index part, Index parts) const {
    const Index start = count * part / parts;
    return {first + start, count * (part + 1) / parts - start};
  }
};

template <class Visit>
void in_blocks(Range all, Index most, Visit visit) {
  for (Index first = all.first; first < all.end(); first += most)
    visit(Range{first, std::min(most, all.end() - first)});
}

/// Rows of a matrix that someone else owns.
struct Rows {
  float* data = nullptr;
  Index stride = 0;
  Index count = 0;

  float* operator[](Index row) const { return data + row * stride; }
  Rows slice(Range range) const { return {(*this)[range.first], stride, range.count}; }
  /// Rows first, first + period, ...
  Rows every(Index period, Index first) const { return {(*this)[first], stride * period, count / period}; }
};

/// A zeroed matrix with room for whole panels in each row. Rows are an odd number of cache lines apart, so
/// that walking down a column uses every set of the cache.
class Matrix {
 public:
  Matrix(Index rows, Index columns)
      : stride_(round_up(columns, 32) + 16),
        rows_(rows),
        values_(Eigen::ArrayXf::Zero(rows * stride_ + 16)) {}

  /// For the input of a Linear: the column after the last holds 1, which multiplies the bias.
  static Matrix with_ones(Index rows, Index columns) {
    Matrix matrix(rows, columns + 1);
    for (Index row = 0; row < rows; ++row) matrix.rows()[row][columns] = 1;
    return matrix;
  }

  Rows rows() {
    const auto misalignment = static_cast<Index>(reinterpret_cast<std::uintptr_t>(values_.data()) % 64 / 4);
    return {values_.data() + (16 - misalignment) % 16, stride_, rows_};
  }

 private:
  Index stride_, rows_;
  Eigen::ArrayXf values_;
};

/// Treats denormals as zero on this thread while it lives. Gradients vanish over a long window, and some CPUs
/// take a hundred cycles over each denormal: a baseline slowed that way would inflate every speedup.
class FlushDenormals {
#if defined(__x86_64__)
 public:
  FlushDenormals() { _mm_setcsr(saved_ | _MM_FLUSH_ZERO_ON | _MM_DENORMALS_ZERO_ON); }
  ~FlushDenormals() { _mm_setcsr(saved_); }

 private:
  unsigned saved_ = _mm_getcsr();
#endif
};

}  // namespace warpmark::baseline
