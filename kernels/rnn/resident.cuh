// The fused path for wide layers: one cooperative launch a pass, with the recurrent weights in the registers
// of many SMs. A barrier between blocks costs about as much as a launch in a graph, so the gain is that no
// step loads the weights again. residency.hpp has the layout.
//
// A block has every term of its units' sums, so the cell is local and no atomics add floats. The blocks of a
// team exchange only what the pass stores anyway: h going forward, and the gates' gradients going back. Each
// step has a place of its own for those, so one barrier a step is enough.
#pragma once

#include "kernels/device/blocks.cuh"
#include "kernels/rnn/pieces.cuh"
#include "kernels/rnn/unit.cuh"

namespace warpmark::kernels {

/// One pass as a product with a cell at its end: forward, h times the weights gives each gate of a unit;
/// back, the next step's gate gradients times the transposed weights give its dh.
template <class Cell, Pass P>
struct PassProduct {
  static constexpr bool kForward = P == Pass::forward;
  static constexpr int kSums = kForward ? Cell::kGates : 1;

  const Layer& layer;

  __device__ __forceinline__ int term_bytes() const {
    return (kForward ? 1 : Cell::kGates) * layer.hidden * bytes_of(layer.format);
  }
  /// Of the weights, and of what they multiply.
  __device__ __forceinline__ int stride_bytes() const {
    return kForward ? layer.state_stride * bytes_of(layer.format) : term_bytes();
  }
  __device__ __forceinline__ const char* weights() const {
    return static_cast<const char*>(kForward ? layer.weights : layer.transposed_weights) +
           std::ptrdiff_t{Unit<Cell>::direction() * kSums * layer.hidden} * stride_bytes();
  }
  __device__ __forceinline__ const char* terms(int step, int row) const {
    return static_cast<const char*>(kForward ? layer.states : layer.d_state_gates) +
           layer.line(kForward ? step : step + 1, row, Unit<Cell>::direction()) * stride_bytes();
  }
  __device__ __forceinline__ float bias(int sum, int index) const {
    if (!kForward) return 0;
    const char* row = weights() + std::ptrdiff_t{sum * layer.hidden + index} * stride_bytes();
    return rounded(load_as(layer.format, row, layer.hidden), layer.format);
  }

  /// Starts to copy rows to a tile in shared memory, and pads them with zeros.
  __device__ __forceinline__ void fetch(const Residency& plan, int step, int first, int end, int tile) const {
    const int thread = not_hoisted(thread_in_block<Residency::kThreads>()),
              copiers = kWarpSize << plan.fetch_shift;
    const int row = thread / kWarpSize >> plan.fetch_shift;
    if (row < plan.tile_rows && first + row < end) {
      const char* from = terms(step, first + row);
      const SharedAddress to = shared_address(&shared_at<char>(tile + row * plan.row_bytes));
#pragma unroll 1
      for (int byte = (thread & (copiers - 1)) * 16; byte < plan.row_bytes / 32 * 32; byte += copiers * 16) {
        const bool exists = byte < term_bytes();
        copy_async(to + byte, from + (exists ? byte : 0), exists ? 16 : 0);
      }
    }
    commit_copies();
  }
};

template <class Cell, Pass P, class Pieces>
__device__ __forceinline__ void resident_pass(const Layer& layer, const Residency& plan) {
  using R = Residency;
  using Product = PassProduct<Cell, P>;
  if (layer.steps == 0) return;  // the launch only asks whether the driver will take it

  const Product product{layer};
  const int team = static_cast<int>(blockIdx.x) / plan.team_size;
  const int first_unit = static_cast<int>(blockIdx.x) % plan.team_size * plan.units;
  const int first_row = team * plan.team_rows, end_row = min(first_row + plan.team_rows, layer.batch);
  const TeamBarrier barrier(layer.counters + (Unit<Cell>::direction() * plan.teams + team) * kCounterStride,
                            plan.team_size, layer.steps);
  const Pieces pieces(plan,
                      {product.weights(), product.stride_bytes(), product.term_bytes(), layer.hidden,
                       first_unit, plan.units, Product::kSums},
                      layer.format);

  // This thread's unit, and its place among a tile's rows and an octet's columns.
  const int thread = thread_in_block<R::kThreads>(), octets = plan.units / R::kWarpUnits;
  const int octet = thread / kWarpSize % octets;
  const int place = thread / kWarpSize / octets * kWarpSize + thread % kWarpSize;
  const int index = first_unit + octet * R::kWarpUnits + place % R::kWarpUnits;
  const int own_rows = index < layer.hidden ? plan.tile_rows : 0;
  float bias[Product::kSums];
#pragma unroll
  for (int i = 0; i < Product::kSums; ++i) bias[i] = product.bias(i, min(index, layer.hidden - 1));

#pragma unroll 1
  for (int round = 0; round < layer.steps; ++round) {
    const int step = Product::kForward ? round : layer.steps - 1 - round;
    const bool has_product = Product::kForward || round > 0;
    int tile = plan.first_tile();
#pragma unroll 1
    for (int first = first_row; first < end_row; first += plan.tile_rows) {
      const bool is_active = place / R::kWarpUnits < min(own_rows, end_row - first);
      const Unit<Cell> unit(layer, is_active ? first + place / R::kWarpUnits : first, index);
      typename Unit<Cell>::template Inputs<P> inputs{};
      if (is_active) unit.read_inputs(step, inputs);  // they land during the wait, or the product

      if (has_product) {
        if (first == first_row) {
          barrier.wait(round);
          product.fetch(plan, step, first, end_row, tile);
        }
        wait_for_copies<0>();
        __syncthreads();
        const int other_tile = 2 * plan.first_tile() + plan.tile_bytes() - tile;
        product.fetch(plan, step, first + plan.tile_rows, end_row, other_tile);
        pieces.multiply(plan, tile, min(plan.tile_rows, end_row - first), layer.format);
        tile = other_tile;
        __syncthreads();
      }
      if (!is_active) continue;

      float sums[Product::kSums];
#pragma unroll
      for (int i = 0; i < Product::kSums; ++i) sums[i] = bias[i];
#pragma unroll(Product::kSums == 1 ? 4 : 1)
      for (int slice = 0; slice < (has_product ? plan.slices : 0); ++slice) {
#pragma unroll
        for (int i = 0; i < Product::kSums; ++i)
          sums[i] += Pieces::share(plan, i * octets + octet, slice, place);
      }
      unit.apply(step, inputs, sums);
    }
    barrier.arrive();
  }
}

template <class Cell, class Pieces>
__global__ void __launch_bounds__(Residency::kThreads, 1) resident_forward(Layer layer, Residency plan) {
  resident_pass<Cell, Pass::forward, Pieces>(layer, plan);
}

template <class Cell, class Pieces>
__global__ void __launch_bounds__(Residency::kThreads, 1) resident_backward(Layer layer, Residency plan) {
  resident_pass<Cell, Pass::backward, Pieces>(layer, plan);
}

template <class Cell>
auto resident_kernel(Pass pass, Format format) {
  const bool is_fma = format == Format::fp32;
  if (pass == Pass::forward)
    return is_fma ? resident_forward<Cell, FmaPieces> : resident_forward<Cell, TensorPieces>;
  return is_fma ? resident_backward<Cell, FmaPieces> : resident_backward<Cell, TensorPieces>;
}

template <class Cell>
void resident(Pass pass, const Layer& layer, const Residency& plan, const Queue& queue) {
  const auto kernel = resident_kernel<Cell>(pass, layer.format);
  allow_dynamic_shared(kernel, queue.shared_bytes);  // enough for any plan that a graph still holds
  Grid grid = in_both_directions(layer, std::size_t{1} * plan.teams * plan.team_size, Residency::kThreads);
  grid.dynamic_shared_bytes = plan.shared_bytes();
  grid.is_cooperative = true;
  launch(pass == Pass::forward ? "resident_forward" : "resident_backward", kernel, grid, queue, layer, plan);
}

/// A refusal under capture would spoil the graph, and MPS can refuse a grid that the device's properties
/// allow. So the driver is asked beforehand, by a launch that has no steps.
template <class Cell>
std::optional<std::string> refuses_residency(Layer layer, Pass pass, Path path, const Queue& queue) {
  if (!has_tensor_instructions(resident_kernel<Cell>(pass, layer.format))) return "it needs sm_80 or later";
  const std::optional<Residency> plan = plan_residency(layer, Cell::kGates, pass, path, queue);
  if (!plan) return "the weights do not fit the GPU's registers";
  layer.steps = 0;
  try {
    resident<Cell>(pass, layer, *plan, queue);
  } catch (const CudaError& error) {
    if (error.status() != cudaErrorCooperativeLaunchTooLarge && error.status() != cudaErrorNotSupported)
      throw;
    static_cast<void>(cudaGetLastError());  // it is that same status, and reading it clears it
    return "a cooperative launch was refused with CUDA error " + std::to_string(error.status());
  }
  return std::nullopt;
}

}  // namespace warpmark::kernels
