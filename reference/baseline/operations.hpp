// The baseline for single operations. Matrices are row-major, and nothing allocates after construction.
#pragma once

#include <memory>
#include <span>

#include "reference/baseline/model.hpp"

namespace warpmark::baseline {

/// C = alpha op(A) op(B) + beta C. With beta = 0, C is not read.
class Gemm {
 public:
  struct Shape {
    int m, n, k;
    bool transpose_a, transpose_b;
    int lda, ldb, ldc;
    float alpha, beta;
  };
  Gemm(const Shape& shape, int threads);
  ~Gemm();

  void run(const float* a, const float* b, float* c);

 private:
  struct Impl;
  std::unique_ptr<Impl> impl_;
};

/// Recurrent layers over time-major sequences, in PyTorch's layouts. Weights and their gradients stay packed
/// between runs. No work is spent past the length of a row.
class Layer {
 public:
  struct Shape {
    Cell cell;
    int inputs, hidden, steps, layers, directions;
    std::vector<int> lengths;  // of each row of the batch
    bool training;
  };
  /// An empty input is zero, and an empty output is skipped.
  struct Tensors {
    std::span<const float> x, h0, c0, dy, dhn, dcn;
    std::span<float> y, hn, cn, dx, dh0, dc0;
  };
  Layer(const Shape& shape, int threads);
  ~Layer();

  /// Both are weight_ih, weight_hh, bias_ih and bias_hh of each direction of each layer.
  void load(std::span<const float> parameters);
  std::vector<float> gradients() const;

  void run(const Tensors& tensors);

 private:
  struct Impl;
  std::unique_ptr<Impl> impl_;
};

void add(std::span<const float> a, std::span<const float> b, std::span<float> sum);
void copy(std::span<const float> from, std::span<float> to, int threads);

/// out = in + rounds, by one multiply-add a round with nothing else in the loop. The size is a multiple
/// of 16.
void peak_arithmetic(std::span<const float> in, std::span<float> out, int rounds, int threads);

}  // namespace warpmark::baseline
