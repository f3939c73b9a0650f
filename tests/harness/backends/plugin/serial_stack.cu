// Training of one tanh layer with no biases, in both directions and with lengths, by one thread.
#include <warpmark/plugin.cuh>

using namespace warpmark::plugin;

namespace {

constexpr int kMostHidden = 8;

/// One row in one direction. Its weight gradients are added to.
__device__ void train(const StackProblem& p, const StackTensors& t, int row, int direction) {
  const int n = p.hidden, length = t.lengths[row], state = (direction * p.batch + row) * n;
  const int ih = direction * n * p.inputs, hh = direction * n * n;
  const auto sample = [&](int step) { return (direction > 0 ? length - 1 - step : step) * p.batch + row; };
  const auto output = [&](int step) { return (sample(step) * 2 + direction) * n; };
  for (int step = 0; step < length; ++step) {
    for (int i = 0; i < n; ++i) {
      float sum = 0;
      for (int j = 0; j < p.inputs; ++j)
        sum += t.weight_ih[ih + i * p.inputs + j] * t.x[sample(step) * p.inputs + j];
      for (int j = 0; j < n && step > 0; ++j) sum += t.weight_hh[hh + i * n + j] * t.y[output(step - 1) + j];
      t.hn[state + i] = t.y[output(step) + i] = tanhf(sum);
    }
  }
  float dh[kMostHidden], d_sum[kMostHidden];
  for (int i = 0; i < n; ++i) dh[i] = t.dhn[state + i];
  for (int step = length - 1; step >= 0; --step) {
    for (int i = 0; i < n; ++i) {
      const float h = t.y[output(step) + i];
      d_sum[i] = (dh[i] + t.dy[output(step) + i]) * (1 - h * h);
      dh[i] = 0;
    }
    for (int i = 0; i < n; ++i) {
      for (int j = 0; j < p.inputs; ++j) {
        t.d_weight_ih[ih + i * p.inputs + j] += d_sum[i] * t.x[sample(step) * p.inputs + j];
        t.dx[sample(step) * p.inputs + j] += d_sum[i] * t.weight_ih[ih + i * p.inputs + j];
      }
      for (int j = 0; j < n && step > 0; ++j) {
        t.d_weight_hh[hh + i * n + j] += d_sum[i] * t.y[output(step - 1) + j];
        dh[j] += d_sum[i] * t.weight_hh[hh + i * n + j];
      }
    }
  }
}

__global__ void train_all(StackProblem p, StackTensors t) {
  const auto clear = [](float* values, int count) {
    for (int i = 0; i < count; ++i) values[i] = 0;
  };
  clear(t.y, p.steps * p.batch * 2 * p.hidden);
  clear(t.dx, p.steps * p.batch * p.inputs);
  clear(t.d_weight_ih, 2 * p.hidden * p.inputs);
  clear(t.d_weight_hh, 2 * p.hidden * p.hidden);
  for (int i = 0; i < 2 * p.batch; ++i) train(p, t, i / 2, i % 2);
}

class SerialStack final : public StackKernel {
 public:
  Refusal refuses(const StackProblem& p) const override {
    if (p.cell == Cell::rnn_tanh && p.training && p.layers == 1 && p.bidirectional && !p.bias &&
        !p.initial_state && p.hidden <= kMostHidden)
      return std::nullopt;
    return "it trains one small bidirectional tanh layer with no biases";
  }

  void run(const StackProblem& p, const StackTensors& tensors, const Queue& queue) override {
    launch("train_all", train_all, linear_grid(1, 1), queue, p, tensors);
  }
};

}  // namespace

WARPMARK_PLUGIN(SerialStack)
