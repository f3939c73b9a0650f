#include "kernels/gemm/planned.hpp"

#include <algorithm>
#include <cstdint>

#include "kernels/device/launch.cuh"
#include "kernels/gemm/tensor_gemm.hpp"

namespace warpmark::kernels {
namespace {

constexpr int kThreads = 256;

Grid thread_per(std::size_t elements) {
  return linear_grid(ceil_div<std::size_t>(elements, kThreads), kThreads);
}

/// C = alpha (the sum of the parts, in order) + beta C.
__global__ void __launch_bounds__(kThreads) add_parts(Gemm<void> p, const float* parts, int count) {
  const std::size_t size = static_cast<std::size_t>(p.m) * p.n;
  const std::size_t i = global_thread();
  if (i >= size) return;
  float sum = 0;
  for (int part = 0; part < count; ++part) sum += parts[part * size + i];
  float& c = p.c[i / p.n * p.ldc + i % p.n];
  c = p.beta == 0 ? p.alpha * sum : fmaf(p.alpha, sum, p.beta * c);
}

/// An operand as it lies in memory, in 16-bit units.
struct Lines {
  const std::uint16_t* data;
  std::size_t count, length, stride;

  bool is_aligned() const { return reinterpret_cast<std::uintptr_t>(data) % 16 == 0 && stride % 8 == 0; }
  constexpr std::size_t aligned_stride() const { return ceil_div<std::size_t>(length, 8) * 8; }
  std::size_t copy_bytes() const {
    return is_aligned() ? 0 : ceil_div<std::size_t>(count * aligned_stride(), 128) * 256;
  }
};

/// cp.async needs aligned rows. Copying an operand once costs far less than feeding the product without it.
__global__ void __launch_bounds__(kThreads) align_lines(Lines from, std::uint16_t* to) {
  const std::size_t line = global_thread() / from.length;
  const std::size_t i = global_thread() % from.length;
  if (line < from.count) to[line * from.aligned_stride() + i] = from.data[line * from.stride + i];
}

Lines lines_of(Format format, const void* data, int ld, int rows, int columns, bool transposed) {
  const std::size_t units = bytes_of(format) / 2;
  return {static_cast<const std::uint16_t*>(data), static_cast<std::size_t>(transposed ? columns : rows),
          units * (transposed ? rows : columns), units * ld};
}
Lines lines_of_a(Format format, const Gemm<void>& p) {
  return lines_of(format, p.a, p.lda, p.m, p.k, p.transpose_a);
}
Lines lines_of_b(Format format, const Gemm<void>& p) {
  return lines_of(format, p.b, p.ldb, p.k, p.n, p.transpose_b);
}

Split split_into(int parts, int k) { return {parts > 1 ? ceil_div(ceil_div(k, parts), 32) * 32 : 0}; }

}  // namespace

std::string GemmPlan::name(int k) const {
  constexpr const char* kTiles[] = {"large", "medium", "small", "unaligned"};
  const std::string kernel = format == Format::fp32 ? kTiles[static_cast<int>(tile)] : "tensor";
  return split.count(k) > 1 ? kernel + "+split" + std::to_string(split.count(k)) : kernel;
}

std::vector<GemmPlan> gemm_plans(Format format, const Gemm<void>& problem, int sm_count) {
  // Split until large tiles would give each SM two blocks, while a part still has 256 terms to pay for its
  // sum.
  const std::size_t tiles = ceil_div<std::size_t>(problem.m, 128) * ceil_div<std::size_t>(problem.n, 128);
  const int most = std::clamp(
      std::min(static_cast<int>(2 * static_cast<std::size_t>(sm_count) / tiles), problem.k / 256), 1, 64);
  const Sgemm fp32 = problem.as<float>();
  const int first_choice = tiles >= static_cast<std::size_t>(sm_count) ? 1 : most;

  std::vector<GemmPlan> plans{
      {format, choose_tile(fp32, sm_count, first_choice), split_into(first_choice, problem.k)}};
  std::vector<SgemmTile> choices{SgemmTile::unaligned};
  if (format == Format::fp32 && is_aligned(fp32))
    choices = {SgemmTile::large, SgemmTile::medium, SgemmTile::small};
  for (const SgemmTile tile : choices) {
    for (const int parts : {1, most / 4, most}) {
      const GemmPlan plan{format, tile, split_into(parts, problem.k)};
      const auto same = [&](const GemmPlan& known) { return known.name(problem.k) == plan.name(problem.k); };
      if (std::none_of(plans.begin(), plans.end(), same)) plans.push_back(plan);
    }
  }
  return plans;
}

std::size_t workspace_bytes(const GemmPlan& plan, const Gemm<void>& problem) {
  const std::size_t parts = plan.split.count(problem.k);
  const std::size_t sums = parts > 1 ? parts * problem.m * problem.n * sizeof(float) : 0;
  if (plan.format == Format::fp32) return sums;
  return lines_of_a(plan.format, problem).copy_bytes() + lines_of_b(plan.format, problem).copy_bytes() + sums;
}

void gemm(const GemmPlan& plan, const Gemm<void>& problem, void* workspace, const Queue& queue) {
  auto* free_space = static_cast<char*>(workspace);
  const auto align = [&](const Lines& lines, const void*& data, int& ld) {
    if (plan.format == Format::fp32 || lines.is_aligned()) return;
    launch("align_lines", align_lines, thread_per(lines.count * lines.length), queue, lines,
           reinterpret_cast<std::uint16_t*>(free_space));
    data = free_space;
    ld = static_cast<int>(lines.aligned_stride() * 2 / bytes_of(plan.format));
    free_space += lines.copy_bytes();
  };
  Gemm<void> product = problem;
  align(lines_of_a(plan.format, problem), product.a, product.lda);
  align(lines_of_b(plan.format, problem), product.b, product.ldb);

  const int parts = plan.split.count(problem.k);
  if (parts > 1) {
    product.c = reinterpret_cast<float*>(free_space);
    product.ldc = problem.n;
    product.alpha = 1;
    product.beta = 0;
  }
  if (plan.format == Format::fp32) {
    sgemm(product.as<float>(), plan.tile, queue, plan.split);
  } else {
    tensor_gemm(plan.format, product, queue, plan.split);
  }
  if (parts > 1) {
    launch("add_parts", add_parts, thread_per(static_cast<std::size_t>(problem.m) * problem.n), queue,
           problem, product.c, parts);
  }
}

void multiply(Format format, const Gemm<void>& problem, const Queue& queue, Batch batch) {
  if (format != Format::fp32) return tensor_gemm(format, problem, queue, {}, batch);
  const Sgemm fp32 = problem.as<float>();
  sgemm(fp32, choose_tile(fp32, queue.sm_count, batch.count), queue, {}, batch);
}

}  // namespace warpmark::kernels
