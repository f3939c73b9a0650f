#pragma once

#include <memory>

#include "harness/backends/gpu/gpu.hpp"
#include "kernels/train/train.hpp"

namespace warpmark::cuda {

/// The model's part of a training step. The trainer does the rest (batches, Adam, graphs, copies), so that
/// backends which differ only in the model are compared on nothing else.
class Network {
 public:
  virtual ~Network() = default;

  /// Device memory that the trainer owns.
  struct Buffers {
    const float* weights;
    float* gradients;
    const float* inputs;  // [window, batch, input_stride()]
    float* predictions;   // [batch, output_stride()]
  };

  /// Row lengths on the device, both multiples of 4. The padding is zero.
  virtual int input_stride() const = 0;
  virtual int output_stride() const = 0;
  virtual std::vector<float> pack_table(const TrainingProblem& problem) const = 0;

  /// Parameters in the device's layout, whose length is a multiple of 4.
  virtual std::size_t packed_size() const = 0;
  virtual std::vector<float> pack(std::span<const float> parameters) const = 0;
  virtual std::vector<float> unpack(std::span<const float> packed) const = 0;

  virtual void enqueue_predictions(const Buffers& buffers) = 0;
  virtual void enqueue_gradients(const Buffers& buffers, const kernels::Loss& loss) = 0;

  struct Step {
    kernels::Gather gather;
    kernels::Loss loss;
    kernels::Adam adam;
  };
  /// The gather, enqueue_gradients() and Adam, unless the network can fold them together.
  virtual void enqueue_step(const Buffers& buffers, const Step& step, const kernels::Queue& queue);

  virtual Facts facts() const = 0;
};

std::unique_ptr<Trainer> make_trainer(const Gpu& gpu, const TrainingProblem& problem, Mode mode,
                                      std::unique_ptr<Network> network);

}  // namespace warpmark::cuda
