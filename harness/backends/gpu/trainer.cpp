#include "harness/backends/gpu/trainer.hpp"

#include <algorithm>

#include "harness/backends/gpu/replay.hpp"
#include "harness/backends/gpu/rows.hpp"

namespace warpmark::cuda {
namespace {

class GpuTrainer final : public Trainer {
 public:
  GpuTrainer(const Gpu& gpu, const TrainingProblem& problem, Mode mode, std::unique_ptr<Network> network)
      : problem_(problem),
        queue_(gpu.queue(mode)),
        network_(std::move(network)),
        table_(network_->pack_table(problem), gpu.stream()),
        schedule_(problem.schedule, gpu.stream()),
        queried_(problem.batch, gpu.stream()),
        clock_(1, gpu.stream()),
        weights_(floats(network_->packed_size())),
        gradients_(floats(weights_.size())),
        mean_(floats(weights_.size())),
        mean_square_(floats(weights_.size())),
        samples_(floats(rows(problem.window + 1) * network_->input_stride())),
        predictions_(floats(rows(1) * network_->output_stride())),
        d_predictions_(floats(predictions_.size())),
        row_losses_(floats(problem.batch)),
        loss_log_(floats(problem.steps())),
        step_(gpu, mode, [this] { enqueue_step(); }) {}

  void restart(std::span<const float> weights) override {
    for (Buffer<float>* buffer : {&mean_, &mean_square_}) buffer->fill_bytes(0);
    for (Buffer<float>* buffer : {&gradients_, &loss_log_}) buffer->fill_bytes(kNanBytes);
    clock_.fill_bytes(0);
    weights_.upload(network_->pack(weights));
  }

  std::optional<double> run(std::size_t count) override { return step_.run(count); }
  Measurement measure(std::size_t count, Method method) override { return step_.measure(count, method); }
  std::vector<KernelCounts> counts() const override { return step_.counts(); }
  std::vector<float> weights() override { return network_->unpack(weights_.download()); }
  std::vector<float> gradients() override {
    std::vector<float> values = network_->unpack(gradients_.download());
    for (float& value : values) value /= problem_.loss_scale();
    return values;
  }
  std::vector<float> losses() override { return loss_log_.download(); }

  std::vector<float> predict(std::span<const std::int32_t> targets) override {
    const int series = problem_.model.series;
    std::vector<float> out(targets.size() * series);
    std::vector<std::int32_t> batch(queried_.size());
    for (std::size_t first = 0; first < targets.size(); first += batch.size()) {
      // A short last batch repeats its last target, and copy_rows() drops the repeats.
      for (std::size_t i = 0; i < batch.size(); ++i)
        batch[i] = targets[std::min(first + i, targets.size() - 1)];
      queried_.upload(batch);
      kernels::gather(gather_of(queried_), queue_);
      network_->enqueue_predictions(buffers());
      copy_rows(predictions_.download(), network_->output_stride(), std::span(out).subspan(first * series),
                series, series);
    }
    return out;
  }

  std::optional<std::uint64_t> device_memory_bytes() const override {
    std::size_t free = 0, total = 0;
    check(cudaMemGetInfo(&free, &total), "reading the free memory");
    return total - free;
  }

  Facts facts() const override {
    Facts all = network_->facts();
    all.insert(step_.facts().begin(), step_.facts().end());
    return all;
  }

 private:
  std::size_t rows(int time_steps) const { return static_cast<std::size_t>(time_steps) * problem_.batch; }
  Buffer<float> floats(std::size_t size) const { return {size, queue_.stream}; }

  Network::Buffers buffers() const {
    return {weights_.data(), gradients_.data(), samples_.data(), predictions_.data()};
  }

  kernels::Gather gather_of(const Buffer<std::int32_t>& targets) const {
    return {.table = table_.data(),
            .targets = targets.data(),
            .schedule_steps = static_cast<unsigned>(targets.size() / problem_.batch),
            .clock = clock_.data(),
            .window = problem_.window,
            .batch = problem_.batch,
            .width = network_->input_stride(),
            .out = samples_.data()};
  }

  void enqueue_step() {
    const kernels::Loss loss{.batch = problem_.batch,
                             .series = network_->output_stride(),
                             .targets = samples_.data() + rows(problem_.window) * network_->input_stride(),
                             .target_stride = network_->input_stride(),
                             .scale = static_cast<float>(1.0 / problem_.batch / problem_.model.series),
                             .loss_scale = problem_.loss_scale(),
                             .d_predictions = d_predictions_.data(),
                             .row_losses = row_losses_.data()};
    const AdamSettings& settings = problem_.adam;
    const kernels::Adam adam{
        .rates = kernels::AdamRates::from(settings.lr, settings.beta1, settings.beta2, settings.eps),
        .count = weights_.size(),
        .gradients = gradients_.data(),
        .unscale = 1 / problem_.loss_scale(),
        .weights = weights_.data(),
        .mean = mean_.data(),
        .mean_square = mean_square_.data(),
        .clock = clock_.data(),
        .batch = problem_.batch,
        .row_losses = row_losses_.data(),
        .log_size = static_cast<unsigned>(loss_log_.size()),
        .loss_log = loss_log_.data()};
    network_->enqueue_step(buffers(), {gather_of(schedule_), loss, adam}, queue_);
  }

  const TrainingProblem& problem_;
  kernels::Queue queue_;
  std::unique_ptr<Network> network_;
  Buffer<float> table_;
  Buffer<std::int32_t> schedule_, queried_;
  Buffer<kernels::StepClock> clock_;
  Buffer<float> weights_, gradients_, mean_, mean_square_;
  Buffer<float> samples_;  // [window + 1, batch, input stride]: the inputs, then the targets
  Buffer<float> predictions_, d_predictions_, row_losses_, loss_log_;
  Replay step_;  // last, since it may capture a step at once
};

}  // namespace

void Network::enqueue_step(const Buffers& buffers, const Step& step, const kernels::Queue& queue) {
  kernels::gather(step.gather, queue);
  enqueue_gradients(buffers, step.loss);
  kernels::adam(step.adam, queue);
}

std::unique_ptr<Trainer> make_trainer(const Gpu& gpu, const TrainingProblem& problem, Mode mode,
                                      std::unique_ptr<Network> network) {
  return std::make_unique<GpuTrainer>(gpu, problem, mode, std::move(network));
}

}  // namespace warpmark::cuda
