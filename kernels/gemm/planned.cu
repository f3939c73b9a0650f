#include "kernels/gemm/planned.hpp"

#include <algorithm>

#include "kernels/device/launch.cuh"
#include "kernels/gemm/repack.hpp"
#include "kernels/gemm/wgmma_layout.hpp"

namespace warpmark::kernels {
namespace {

constexpr int kThreads = 256;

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

Split split_into(int parts, int k) { return {parts > 1 ? ceil_div(ceil_div(k, parts), 32) * 32 : 0}; }

// For each kind of kernel: its names, and how it is launched.

const char* name_of(SgemmTile tile) {
  constexpr const char* kNames[] = {"large", "medium", "small", "unaligned", "wide"};
  return kNames[static_cast<int>(tile)];
}
const char* name_of(TensorTile tile) {
  constexpr const char* kNames[] = {"tensor-large", "tensor", "tensor-small"};
  return kNames[static_cast<int>(tile)];
}
const char* name_of(WgmmaTile tile) { return tile == WgmmaTile::pair ? "wgmma-pair" : "wgmma"; }

void run(SgemmTile tile, Format /*format*/, const Gemm<void>& p, const Queue& queue, Split split,
         Batch batch) {
  sgemm(p.as<float>(), tile, queue, split, batch);
}
void run(TensorTile tile, Format format, const Gemm<void>& p, const Queue& queue, Split split, Batch batch) {
  tensor_gemm(format, tile, p, queue, split, batch);
}
void run(WgmmaTile tile, Format format, const Gemm<void>& p, const Queue& queue, Split /*split*/,
         Batch /*batch*/) {
  wgmma_gemm(format, tile, p, queue);
}

void run(const GemmPlan& plan, const Gemm<void>& p, const Queue& queue, Batch batch = {}) {
  std::visit([&](auto tile) { run(tile, plan.format, p, queue, plan.split, batch); }, plan.tile);
}

GemmTile tile_by_shape(Format format, const Gemm<void>& p, int sm_count, int copies) {
  if (format == Format::fp32) return choose_tile(p.as<float>(), sm_count, copies);
  return choose_tensor_tile(format, p, sm_count, copies);
}

/// Those that can take the problem. A tile of 256 columns cannot win where one of 128 covers them.
std::vector<GemmTile> tiles_for(Format format, const Gemm<void>& p) {
  const bool is_wide = p.n > 128;
  if (format != Format::fp32) {
    if (is_wide && has_large_tile(format)) return {TensorTile::large, TensorTile::medium, TensorTile::small};
    return {TensorTile::medium, TensorTile::small};
  }
  using enum SgemmTile;
  if (!is_aligned(p.as<float>())) return {unaligned};
  if (is_wide) return {wide, large, medium, small};
  return {large, medium, small};
}

/// The likelier winner first. They take no split and no batch.
std::vector<GemmPlan> hopper_plans(Format format, const Gemm<void>& p, int sm_count) {
  if (bytes_of(format) != 2 || !wgmma_gemm_is_available()) return {};
  if (p.m <= WgmmaLayout::kM || sm_count < 2) return {{format, WgmmaTile::single, {}}};
  return {{format, WgmmaTile::pair, {}}, {format, WgmmaTile::single, {}}};
}

std::size_t copy_bytes(const GemmPlan& plan, const Gemm<void>& p) {
  return plan.format == Format::fp32 ? 0 : repacked_bytes(plan.format, p);
}

}  // namespace

std::string GemmPlan::name(int k) const {
  const std::string kernel = std::visit([](auto each) { return name_of(each); }, tile);
  return split.count(k) > 1 ? kernel + "+split" + std::to_string(split.count(k)) : kernel;
}

std::vector<GemmPlan> gemm_plans(Format format, const Gemm<void>& problem, int sm_count) {
  // Split until tiles of 128 x 128 would give each SM two blocks, while a part still has 256 terms to pay for
  // its sum.
  const std::size_t tiles = ceil_div<std::size_t>(problem.m, 128) * ceil_div<std::size_t>(problem.n, 128);
  const int most = std::clamp(
      std::min(static_cast<int>(2 * static_cast<std::size_t>(sm_count) / tiles), problem.k / 256), 1, 64);
  const int first_choice = tiles >= static_cast<std::size_t>(sm_count) ? 1 : most;

  std::vector<GemmPlan> plans{
      {format, tile_by_shape(format, problem, sm_count, first_choice), split_into(first_choice, problem.k)}};
  for (const GemmTile& tile : tiles_for(format, problem)) {
    for (const int parts : {1, most / 4, most}) {
      const GemmPlan plan{format, tile, split_into(parts, problem.k)};
      const auto same = [&](const GemmPlan& known) { return known.name(problem.k) == plan.name(problem.k); };
      if (std::none_of(plans.begin(), plans.end(), same)) plans.push_back(plan);
    }
  }
  const std::vector<GemmPlan> hopper = hopper_plans(format, problem, sm_count);
  const bool fills_the_gpu = tiles >= static_cast<std::size_t>(sm_count) && problem.n > 128;
  plans.insert(fills_the_gpu ? plans.begin() : plans.end(), hopper.begin(), hopper.end());
  return plans;
}

std::size_t workspace_bytes(const GemmPlan& plan, const Gemm<void>& problem) {
  const std::size_t parts = plan.split.count(problem.k);
  return copy_bytes(plan, problem) + (parts > 1 ? parts * problem.m * problem.n * sizeof(float) : 0);
}

void gemm(const GemmPlan& plan, const Gemm<void>& problem, void* workspace, const Queue& queue) {
  const std::size_t copied = copy_bytes(plan, problem);
  Gemm<void> product = copied > 0 ? repack(plan.format, problem, workspace, queue) : problem;
  const int parts = plan.split.count(problem.k);
  if (parts == 1) return run(plan, product, queue);

  product.c = reinterpret_cast<float*>(static_cast<char*>(workspace) + copied);
  product.ldc = problem.n;
  product.alpha = 1;
  product.beta = 0;
  run(plan, product, queue);
  const std::size_t outputs = static_cast<std::size_t>(problem.m) * problem.n;
  launch("add_parts", add_parts, linear_grid(ceil_div<std::size_t>(outputs, kThreads), kThreads), queue,
         problem, product.c, parts);
}

void multiply(Format format, const Gemm<void>& problem, const Queue& queue, Batch batch) {
  run({format, tile_by_shape(format, problem, queue.sm_count, batch.count)}, problem, queue, batch);
}

}  // namespace warpmark::kernels
