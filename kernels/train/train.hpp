// The parts of a training step around the model. All rows are whole, aligned 16-byte vectors.
#pragma once

#include <cstddef>

#include "kernels/device/queue.hpp"

namespace warpmark::kernels {

/// The step number lives on the device, since a graph would freeze an argument. A kernel cannot both read a
/// count and advance it without a race between its blocks, so there are two: gather reads `finished` and sets
/// `running`; Adam reads `running` and sets `finished`.
struct StepClock {
  unsigned finished;
  unsigned running;
};

struct Gather {
  const float* table;  // [time steps, width]
  const int* targets;  // [schedule_steps, batch] rows of the table
  unsigned schedule_steps;
  StepClock* clock;  // chooses the row of `targets`, going round
  int window, batch, width;
  float* out;  // [window + 1, batch, width]: the inputs, then the targets
};
void gather(const Gather& problem, const Queue& queue);

/// Squared error. `scale` is 1 / the number of values that the mean is over.
struct Loss {
  int batch, series;
  const float* targets;  // [batch, target_stride]
  int target_stride;
  float scale;
  float loss_scale;      // multiplies every gradient; see TrainingProblem::loss_scale()
  float* d_predictions;  // [batch, series]: out
  float* row_losses;     // [batch]: out; they add up to the mean
};
void loss(const Loss& problem, const float* predictions, const Queue& queue);

/// A linear layer from a hidden state to the predictions.
struct Head {
  int hidden, stride;
  const float* weights;  // [series, stride], with the bias in column `hidden`
  const float* state;    // [batch, stride]
  float* d_state;        // [batch, hidden]: out
};

/// Whether head_and_loss() takes this shape, and should beat two GEMMs and loss() at it.
bool can_fuse_head(const Head& head, const Loss& problem, int sm_count);

/// The head's forward pass, the loss, and the gradient of the state, in one kernel.
void head_and_loss(const Head& head, const Loss& problem, const Queue& queue);

struct AdamRates {
  float lr, eps;
  float one_minus_beta1, one_minus_beta2;  // subtracted in double: 1 - 0.999F is wrong in its fifth digit
  float log_beta1, log_beta2;

  static AdamRates from(double lr, double beta1, double beta2, double eps);
};

/// PyTorch's Adam over one flat vector. It also ends the step: it logs the loss and advances the clock.
struct Adam {
  AdamRates rates;
  std::size_t count;
  const float* gradients;
  float unscale;  // 1 / Loss::loss_scale
  float* weights;
  float* mean;
  float* mean_square;
  StepClock* clock;
  int batch;
  const float* row_losses;  // [batch]
  unsigned log_size;
  float* loss_log;  // [log_size], indexed by the step, going round
};
void adam(const Adam& problem, const Queue& queue);

}  // namespace warpmark::kernels
