#include "kernels/device/launch.cuh"
#include "kernels/device/reduce.cuh"
#include "kernels/train/train.hpp"

namespace warpmark::kernels {
namespace {

/// A warp for each batch row.
__global__ void __launch_bounds__(kWarpSize) loss_kernel(Loss p, const float* predictions) {
  const int lane = thread_in_block<kWarpSize>();
  const std::size_t row = blockIdx.x;
  float squares = 0;
  for (int i = lane * 4; i < p.series; i += kWarpSize * 4) {
    Float4 error = load(predictions + row * p.series + i);
    add_scaled(error, -1, load(p.targets + row * p.target_stride + i));
    squares = dot(error, error, squares);
    Float4 gradient{};
    add_scaled(gradient, 2 * p.scale * p.loss_scale, error);
    store(p.d_predictions + row * p.series + i, gradient);
  }
  squares = sum_over_lanes(squares);
  if (lane == 0) p.row_losses[row] = squares * p.scale;
}

constexpr int kHeadThreads = 512;
constexpr int kHeadCapacity = 128;  // hidden units
constexpr int kTeamLanes = 8;
constexpr int kTeams = kHeadThreads / kTeamLanes;
constexpr int kTeamVectors = kHeadCapacity / 4 / kTeamLanes;

struct alignas(16) HeadShares {
  float d_state[kTeams][kHeadCapacity];
  float squares[kTeams];
};

/// A block for each batch row, and in it a team of eight lanes for each series in turn. A series' gradient
/// depends on its own prediction alone, so the row of weights that made the prediction is still in registers
/// when the backward product needs it: the weights are read once.
__global__ void __launch_bounds__(kHeadThreads) head_and_loss_kernel(Head head, Loss p) {
  const int thread = thread_in_block<kHeadThreads>();
  const int team = thread / kTeamLanes;
  const int lane = thread % kTeamLanes;
  const std::size_t row = blockIdx.x;
  const auto unit = [&](int vector) { return (vector * kTeamLanes + lane) * 4; };
  const auto load_share = [&](const float* from, Float4(&to)[kTeamVectors]) {
#pragma unroll
    for (int v = 0; v < kTeamVectors; ++v) to[v] = unit(v) < head.hidden ? load(from + unit(v)) : Float4{};
  };

  Float4 state[kTeamVectors];
  load_share(head.state + row * head.stride, state);
  Float4 d_state[kTeamVectors] = {};
  float squares = 0;
  for (int first = 0; first < p.series; first += kTeams) {  // every lane takes every turn, for the shuffles
    const bool exists = first + team < p.series;
    const std::size_t series = exists ? first + team : 0;
    Float4 weights[kTeamVectors];
    load_share(head.weights + series * head.stride, weights);
    const float bias = head.weights[series * head.stride + head.hidden];
    const float target = p.targets[row * p.target_stride + series];

    float share = 0;
#pragma unroll
    for (int v = 0; v < kTeamVectors; ++v) share = dot(weights[v], state[v], share);
    const float prediction = sum_over_lanes<kTeamLanes>(share) + bias;
    if (!exists) continue;

    const float error = prediction - target;
    const float gradient = 2 * p.scale * p.loss_scale * error;
    squares = fmaf(error, error, squares);
    if (lane == 0) p.d_predictions[row * p.series + series] = gradient;
#pragma unroll
    for (int v = 0; v < kTeamVectors; ++v) add_scaled(d_state[v], gradient, weights[v]);
  }

  __shared__ HeadShares shares;
#pragma unroll
  for (int v = 0; v < kTeamVectors; ++v) store(&shares.d_state[team][unit(v)], d_state[v]);
  if (lane == 0) shares.squares[team] = squares;
  __syncthreads();

  float sum = 0;
  if (thread < head.hidden) {
    for (const auto& share : shares.d_state) sum += share[thread];
    head.d_state[row * head.hidden + thread] = sum;
  } else if (thread == kHeadThreads - 1) {
    for (const float share : shares.squares) sum += share;
    p.row_losses[row] = sum * p.scale;
  }
}

}  // namespace

void loss(const Loss& problem, const float* predictions, const Queue& queue) {
  launch("loss", loss_kernel, linear_grid(problem.batch, kWarpSize), queue, problem, predictions);
}

bool can_fuse_head(const Head& head, const Loss& problem, int sm_count) {
  // Every block reads all the weights. That beats three launches only while an SM has few turns to take.
  constexpr std::size_t kMostTurns = 16;
  const std::size_t turns = ceil_div<std::size_t>(problem.series, kTeams) * ceil_div(problem.batch, sm_count);
  return head.hidden <= kHeadCapacity && turns <= kMostTurns;
}

void head_and_loss(const Head& head, const Loss& problem, const Queue& queue) {
  if (head.hidden > kHeadCapacity) throw std::invalid_argument("head_and_loss: ask can_fuse_head() first");
  launch("head_and_loss", head_and_loss_kernel, linear_grid(problem.batch, kHeadThreads), queue, head,
         problem);
}

}  // namespace warpmark::kernels
