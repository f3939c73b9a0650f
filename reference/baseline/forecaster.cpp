#include <algorithm>
#include "reference/baseline/model.hpp"
#include "reference/baseline/stack.hpp"
#include "reference/baseline/team.hpp"

namespace warpmark::baseline {

class Forecaster::Impl {
 public:
  Impl(const ForecasterShape& shape, const AdamSettings& adam, std::span<const float> table, int threads)
      : shape_(shape),
        adam_(adam),
        table_(table),
        threads_(threads),
        stack_({shape.cell, shape.series, shape.hidden, shape.window, shape.layers, shape.directions,
                std::vector(static_cast<std::size_t>(shape.batch), shape.window), true, false}),
        head_({width(), width(), 1, shape.series, true}),
        features_(Matrix::with_ones(shape.batch, width())),
        d_features_(shape.batch, width()),
        predictions_(shape.batch, shape.series),
        row_losses_(shape.batch) {}

  void load(std::span<const float> parameters) {
    stack_.load(parameters);
    head_.load(parameters.subspan(stack_.parameter_count()), parameters.last(head_.bias_count()));
    steps_ = 0;
  }

  std::vector<float> store(Linear::Part part) const {
    std::vector<float> values(stack_.parameter_count() + head_.weight_count() + head_.bias_count());
    const std::span all(values);
    stack_.store(part, all);
    head_.store(part, all.subspan(stack_.parameter_count()), all.last(head_.bias_count()));
    return values;
  }

  /// Threads first divide the batch, then the weights. Neither phase needs a reduction between them.
  float train(std::span<const std::int32_t> targets) {
    const float scale = 1 / (static_cast<float>(shape_.batch) * static_cast<float>(shape_.series));
    for_batch_slices(threads_, shape_.batch, [&](Range rows) {
      forward(targets, rows);
      for (Index row = rows.first; row < rows.end(); ++row) {
        Eigen::Map<Eigen::ArrayXf> values(predictions_.rows()[row], shape_.series);
        values -= Eigen::Map<const Eigen::ArrayXf>(table_row(targets[row]), shape_.series);
        row_losses_[row] = values.square().sum();
        values *= 2 * scale;
      }
      head_.backward(predictions_.rows().slice(rows), d_features_.rows().slice(rows));
      backward(rows);
    });

    const AdamStep adam(adam_, ++steps_);
    in_parallel(threads_, threads_, [&](Index part) {
      for (Recurrence& each : stack_.parts()) {
        each.compute_gradient(part, threads_);
        each.update(adam, part, threads_);
      }
      const Range samples{0, shape_.batch};
      const Range panels = head_.panels().share(part, threads_);
      head_.compute_gradient(features_.rows(), predictions_.rows(), {&samples, 1}, panels);
      head_.update(adam, panels);
    });
    return row_losses_.sum() * scale;
  }

  void predict(std::span<const std::int32_t> targets, std::span<float> out) {
    for_batch_slices(threads_, std::ssize(targets), [&](Range rows) {
      forward(targets, rows);
      for (Index row = rows.first; row < rows.end(); ++row) {
        std::copy_n(predictions_.rows()[row], shape_.series, &out[row * shape_.series]);
      }
    });
  }

 private:
  const float* table_row(Index step) const { return &table_[step * shape_.series]; }

  Index width() const { return Index{shape_.directions} * shape_.hidden; }
  std::span<Recurrence> top_layer() {
    return stack_.parts().last(static_cast<std::size_t>(shape_.directions));
  }

  void forward(std::span<const std::int32_t> targets, Range rows) {
    for (Index row = rows.first; row < rows.end(); ++row) {
      for (Index time = 0; time < shape_.window; ++time)
        stack_.set_input(row, time, table_row(targets[row] - shape_.window + time));
      for (Recurrence& part : stack_.parts()) std::fill_n(part.carry.rows()[row], part.padded_hidden(), 0.0F);
    }
    stack_.forward(rows);
    for (Index row = rows.first; row < rows.end(); ++row) {
      for (float* next = features_.rows()[row]; Recurrence & part : top_layer())
        next = std::copy_n(part.last.rows()[row], shape_.hidden, next);
    }
    head_.forward(features_.rows().slice(rows), predictions_.rows().slice(rows));
  }

  void backward(Range rows) {
    for (Index row = rows.first; row < rows.end(); ++row) {
      for (Recurrence& part : stack_.parts()) {
        std::fill_n(part.dh.rows()[row], part.padded_hidden(), 0.0F);
        std::fill_n(part.carry.rows()[row], part.padded_hidden(), 0.0F);
      }
      for (Index i = 0; Recurrence & part : top_layer())
        std::copy_n(d_features_.rows()[row] + shape_.hidden * i++, shape_.hidden, part.dh.rows()[row]);
    }
    stack_.backward(rows);
  }

  ForecasterShape shape_;
  AdamSettings adam_;
  std::span<const float> table_;
  int threads_;
  long steps_ = 0;
  Stack stack_;
  Linear head_;
  Matrix features_, d_features_;  // the head's input, and its gradient
  Matrix predictions_;            // in training, soon their gradient
  Eigen::ArrayXf row_losses_;
};

Forecaster::Forecaster(const ForecasterShape& shape, const AdamSettings& adam, std::span<const float> table,
                       int threads)
    : impl_(std::make_unique<Impl>(shape, adam, table, threads)) {}

Forecaster::~Forecaster() = default;

void Forecaster::load(std::span<const float> parameters) { impl_->load(parameters); }
std::vector<float> Forecaster::parameters() const { return impl_->store(Linear::Part::values); }
std::vector<float> Forecaster::gradients() const { return impl_->store(Linear::Part::gradients); }
float Forecaster::train(std::span<const std::int32_t> targets) { return impl_->train(targets); }
void Forecaster::predict(std::span<const std::int32_t> targets, std::span<float> out) {
  impl_->predict(targets, out);
}

std::string eigen_version() {
  return std::to_string(EIGEN_WORLD_VERSION) + '.' + std::to_string(EIGEN_MAJOR_VERSION) + '.' +
         std::to_string(EIGEN_MINOR_VERSION);
}

}  // namespace warpmark::baseline
