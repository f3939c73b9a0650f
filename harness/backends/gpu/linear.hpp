// Between PyTorch's layouts and the device's, where every width is whole vectors and a bias is a column of
// its weights. Padded units and series have zero weights and get zero gradients, so they change nothing.
#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "harness/backends/gpu/rows.hpp"
#include "kernels/gemm/sgemm.hpp"
#include "kernels/rnn/layer.hpp"

namespace warpmark::cuda {

/// The row length of a matrix that feeds a linear layer, and of that layer's weights.
constexpr int with_bias(int width, Format format = Format::fp32) {
  return kernels::stride_with_bias(padded(width, format), format);
}

/// [rows, with_bias(width)] from [rows, width]. Empty `values` stand for zeros.
std::vector<float> pack_inputs(std::span<const float> values, std::size_t rows, int width,
                               Format format = Format::fp32);

/// A linear layer whose outputs come in `groups`, the gates, each padded by itself. Its parameters
/// are floats, laid out so that a copy in `format` can be multiplied.
struct PackedLinear {
  int groups, group_size, inputs;
  std::size_t offset;  // in the packed parameters
  Format format = Format::fp32;

  int rows() const { return groups * padded(group_size, format); }
  int stride() const { return with_bias(inputs, format); }
  std::size_t end() const { return offset + static_cast<std::size_t>(rows()) * stride(); }

  /// The `index`th of `count` layers that lie one below the other.
  PackedLinear part(int index, int count) const;

  const void* own(const void* weights) const {
    return advanced(weights, static_cast<std::ptrdiff_t>(offset), format);
  }

  void pack(std::span<const float> weight, std::span<const float> bias, std::span<float> packed) const;
  void unpack(std::span<const float> packed, std::span<float> weight, std::span<float> bias) const;

  // Its three products over `samples` rows. x is [samples, stride()], y is [samples, rows()], and dx is
  // [samples, padded(inputs)]. The operands are in `format`.
  kernels::Gemm<void> forward(const void* weights, const void* x, int samples, float* y) const;
  kernels::Gemm<void> backward(const void* weights, const void* dy, int samples, float* dx) const;
  kernels::Gemm<void> gradient(const void* dy, const void* x, int samples, float* gradients) const;

 private:
  std::size_t start_of(std::size_t row) const;
};

}  // namespace warpmark::cuda
