// A batch's windows and targets, time-major, as rows of the table.
#pragma once

#include "kernels/device/intrinsics.cuh"
#include "kernels/train/train.hpp"

namespace warpmark::kernels {

/// Every thread of the grid makes the call. Returns the step's number.
__device__ __forceinline__ unsigned begin_step(const Gather& p) {
  const unsigned step = p.clock->finished;
  if (global_thread() == 0) p.clock->running = step;
  return step;
}

__device__ __forceinline__ int table_row(const Gather& p, unsigned step, unsigned out_row) {
  const int target = p.targets[std::size_t{step % p.schedule_steps} * p.batch + out_row % p.batch];
  return target - p.window + static_cast<int>(out_row / p.batch);
}

constexpr std::size_t gathered_rows(const Gather& p) {
  return static_cast<std::size_t>(p.window + 1) * p.batch;
}

/// The work of the `block`th of the blocks that copy, in which a warp takes one row.
template <int Threads>
__device__ __forceinline__ void gather_rows(const Gather& p, unsigned step, unsigned block) {
  const int thread = thread_in_block<Threads>();
  const unsigned out_row = block * (Threads / kWarpSize) + thread / kWarpSize;
  if (out_row >= gathered_rows(p)) return;
  const float* from = p.table + static_cast<std::size_t>(table_row(p, step, out_row)) * p.width;
  float* to = p.out + std::size_t{out_row} * p.width;
  for (int i = thread % kWarpSize * 4; i < p.width; i += kWarpSize * 4) store(to + i, load(from + i));
}

}  // namespace warpmark::kernels
