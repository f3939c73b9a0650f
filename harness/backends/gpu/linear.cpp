#include "harness/backends/gpu/linear.hpp"

#include <algorithm>

namespace warpmark::cuda {

std::vector<float> pack_inputs(std::span<const float> values, std::size_t rows, int width, Format format) {
  const int stride = with_bias(width, format);
  std::vector<float> packed(rows * stride);
  copy_rows(values, width, packed, stride, width);
  for (std::size_t row = 0; row < rows; ++row) packed[row * stride + padded(width, format)] = 1;
  return packed;
}

std::size_t PackedLinear::start_of(std::size_t row) const {
  return offset + (row / group_size * padded(group_size, format) + row % group_size) * stride();
}

PackedLinear PackedLinear::part(int index, int count) const {
  return {groups / count, group_size, inputs, offset + (end() - offset) / count * index, format};
}

void PackedLinear::pack(std::span<const float> weight, std::span<const float> bias,
                        std::span<float> packed) const {
  for (std::size_t row = 0; row < bias.size(); ++row) {
    std::copy_n(&weight[row * inputs], inputs, &packed[start_of(row)]);
    packed[start_of(row) + padded(inputs, format)] = bias[row];
  }
}

void PackedLinear::unpack(std::span<const float> packed, std::span<float> weight,
                          std::span<float> bias) const {
  for (std::size_t row = 0; row < bias.size(); ++row) {
    std::copy_n(&packed[start_of(row)], inputs, &weight[row * inputs]);
    bias[row] = packed[start_of(row) + padded(inputs, format)];
  }
}

kernels::Gemm<void> PackedLinear::forward(const void* weights, const void* x, int samples, float* y) const {
  return {samples, rows(), stride(), x, stride(), false, own(weights), stride(), true, y, rows()};
}

kernels::Gemm<void> PackedLinear::backward(const void* weights, const void* dy, int samples,
                                           float* dx) const {
  return {samples,      padded(inputs), rows(), dy, rows(),        false,
          own(weights), stride(),       false,  dx, padded(inputs)};
}

kernels::Gemm<void> PackedLinear::gradient(const void* dy, const void* x, int samples,
                                           float* gradients) const {
  return {rows(), stride(), samples, dy, rows(), true, x, stride(), false, gradients + offset, stride()};
}

}  // namespace warpmark::cuda
