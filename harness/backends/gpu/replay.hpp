#pragma once

#include <functional>

#include "harness/backends/gpu/stopwatch.hpp"

namespace warpmark::cuda {

/// Repeats some work in the way that a mode asks: by queueing it again, or by replaying it as a graph.
class Replay {
 public:
  /// `enqueue` puts the work on the GPU's stream. In the graph modes it is called once, here, under capture.
  Replay(const Gpu& gpu, Mode mode, std::function<void()> enqueue);

  /// As Runnable::run().
  std::optional<double> run(std::size_t count);

  /// As Runnable::measure().
  Measurement measure(std::size_t count, Method method);

  /// As Runnable::counts().
  const std::vector<KernelCounts>& counts() const { return counts_; }

  /// For a graph, "graph_kernels" and "graph_other_nodes". Under the emulator, which can count them,
  /// also "launches_per_step" and "copied_bytes_per_step" of the latest run.
  const Facts& facts() const { return facts_; }

 private:
  void capture();
  void enqueue_one() const;

  const Gpu& gpu_;
  std::function<void()> enqueue_;
  Owned<cudaGraphExec_t, cudaGraphExecDestroy> graph_;
  Event start_ = make_event(), end_ = make_event();
  std::optional<Stopwatch> stopwatch_;
  Facts facts_;
  std::vector<KernelCounts> counts_;
};

}  // namespace warpmark::cuda
