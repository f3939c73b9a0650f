#include "reference/baseline/linear.hpp"

#include <algorithm>
#include <cmath>

namespace warpmark::baseline {

AdamStep::AdamStep(const AdamSettings& settings, long step)
    : one_minus_beta1(static_cast<float>(1 - settings.beta1)),
      one_minus_beta2(static_cast<float>(1 - settings.beta2)),
      step_size(static_cast<float>(settings.lr / (1 - std::pow(settings.beta1, step)))),
      unbias(static_cast<float>(1 / std::sqrt(1 - std::pow(settings.beta2, step)))),
      eps(static_cast<float>(settings.eps)) {}

Linear::Linear(const Shape& shape) : shape_(shape) {
  for (auto* array : {&values_, &gradients_, &mean_, &mean_square_})
    array->setZero(panels().count * panel_size());
  if (shape.needs_input_gradient) transposed_.setZero(round_up(shape.padded_inputs, kPanel) * outputs());
}

template <class Weight, class Bias>
void Linear::for_each_parameter(Weight weight, Bias bias) const {
  for (Index row = 0; row < shape_.groups * shape_.group_size; ++row) {
    const Index output =
        row / shape_.group_size * round_up(shape_.group_size, kLanes) + row % shape_.group_size;
    const Index first = output / kPanel * panel_size() + output % kPanel;
    for (Index input = 0; input < shape_.inputs; ++input)
      weight(first + input * kPanel, row * shape_.inputs + input);
    bias(first + shape_.padded_inputs * kPanel, row);
  }
}

void Linear::load(std::span<const float> weight, std::span<const float> bias) {
  for (auto* array : {&values_, &gradients_, &mean_, &mean_square_}) array->setZero();
  for_each_parameter([&](Index ours, Index theirs) { values_[ours] = weight[theirs]; },
                     [&](Index ours, Index theirs) { values_[ours] = bias[theirs]; });
  for (Index panel = 0; panel < panels().count; ++panel) transpose(panel);
}

void Linear::store(Part part, std::span<float> weight, std::span<float> bias) const {
  const Eigen::ArrayXf& from = part == Part::values ? values_ : gradients_;
  for_each_parameter([&](Index ours, Index theirs) { weight[theirs] = from[ours]; },
                     [&](Index ours, Index theirs) { bias[theirs] = from[ours]; });
}

void Linear::forward(Rows x, Rows y) const { multiply_panels(x, values_.data(), terms(), panels().count, y); }

void Linear::backward(Rows dy, Rows dx) const {
  multiply_panels(dy, transposed_.data(), outputs(), round_up(shape_.padded_inputs, kPanel) / kPanel, dx);
}

void Linear::compute_gradient(Rows x, Rows dy, std::span<const Range> samples, Range panels) {
  // The terms of this product are the samples: x is read down its columns, and dy is packed as it goes.
  constexpr Index kSamples = kLanes == 16 ? 96 : 144;  // so that they stay in L1
  alignas(64) float packed[kPanelsAtOnce][kSamples * kPanel];
  for (const Range& run : samples) {
    const Index blocks = (run.count + kSamples - 1) / kSamples;
    for (Index i = 0; i < blocks; ++i) {
      const Range block = run.share(i, blocks);
      in_blocks(panels, kPanelsAtOnce, [&](Range some) {
        for (Index j = 0; j < block.count; ++j) {
          for (Index panel = 0; panel < some.count; ++panel)
            std::copy_n(dy[block.first + j] + (some.first + panel) * kPanel, kPanel,
                        packed[panel] + j * kPanel);
        }
        multiply_side_by_side({x[block.first], 1, x.stride},
                              {packed[0], block.count, some.count, kSamples * kPanel, panel_size()},
                              {gradients_.data() + some.first * panel_size(), kPanel, terms()},
                              block.first > samples.front().first);
      });
    }
  }
}

void Linear::update(const AdamStep& adam, Range panels) {
  for (Index panel = panels.first; panel < panels.end(); ++panel) {
    for (Index i = panel * panel_size(); i < (panel + 1) * panel_size(); i += kLanes) {
      const Vector g = vector_at(&gradients_[i]);
      const Vector m = vector_at(&mean_[i]) + adam.one_minus_beta1 * (g - vector_at(&mean_[i]));
      const Vector v =
          vector_at(&mean_square_[i]) + adam.one_minus_beta2 * (g * g - vector_at(&mean_square_[i]));
      vector_at(&mean_[i]) = m;
      vector_at(&mean_square_[i]) = v;
      vector_at(&values_[i]) -= adam.step_size * m / (v.sqrt() * adam.unbias + adam.eps);
    }
    transpose(panel);
  }
}

void Linear::transpose(Index panel) {
  if (!shape_.needs_input_gradient) return;
  using Square = Eigen::Matrix<float, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
  using View = Eigen::Map<Square, Eigen::Unaligned, Eigen::OuterStride<kPanel>>;
  const Index height = std::min(kPanel, outputs() - panel * kPanel);
  for (Index input = 0; input < shape_.padded_inputs; input += kPanel) {
    const Index width = std::min(kPanel, shape_.padded_inputs - input);
    View(&transposed_[input * outputs() + panel * kPanel * kPanel], height, width) =
        View(&values_[panel * panel_size() + input * kPanel], width, height).transpose();
  }
}

}  // namespace warpmark::baseline
