// The tuned float32 baseline: the denominator of every speedup. Its results do not depend on the number of
// threads.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

namespace warpmark::baseline {

enum class Cell { gru, lstm, rnn_tanh, rnn_relu };

struct AdamSettings {
  double lr = 0, beta1 = 0, beta2 = 0, eps = 0;
};

struct ForecasterShape {
  Cell cell = Cell::gru;
  int series = 0;
  int hidden = 0;
  int batch = 0;
  int window = 0;
  int layers = 1, directions = 1;
};

/// Parameters come and go as one vector: weight_ih, weight_hh, bias_ih, bias_hh of each direction of each
/// layer, then the head's weight and bias, each row-major as in PyTorch. Only the constructor and the two
/// getters allocate.
class Forecaster {
 public:
  /// `table` is [time steps, series] and must outlive this.
  Forecaster(const ForecasterShape& shape, const AdamSettings& adam, std::span<const float> table,
             int threads);
  ~Forecaster();

  /// Also resets the optimiser.
  void load(std::span<const float> parameters);
  std::vector<float> parameters() const;
  std::vector<float> gradients() const;

  /// One step on `batch` rows of the table as targets. Returns the loss.
  float train(std::span<const std::int32_t> targets);

  /// At most `batch` targets; `out` is [targets, series].
  void predict(std::span<const std::int32_t> targets, std::span<float> out);

 private:
  class Impl;
  std::unique_ptr<Impl> impl_;
};

std::string eigen_version();

}  // namespace warpmark::baseline
