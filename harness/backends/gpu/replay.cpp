#include "harness/backends/gpu/replay.hpp"

#include <algorithm>
#include <cmath>

#include "harness/core/emulator.hpp"

namespace warpmark::cuda {
namespace {

using Graph = Owned<cudaGraph_t, cudaGraphDestroy>;

Graph record(cudaStream_t stream, const std::function<void()>& enqueue) {
  check(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal), "starting a capture");
  cudaGraph_t graph = nullptr;
  try {
    enqueue();
  } catch (...) {  // the stream is of no use until the capture ends
    if (cudaStreamEndCapture(stream, &graph) == cudaSuccess) Graph{graph}.reset();
    throw;
  }
  check(cudaStreamEndCapture(stream, &graph), "ending a capture");
  return Graph(graph);
}

Facts count_nodes(cudaGraph_t graph) {
  std::size_t count = 0;
  check(cudaGraphGetNodes(graph, nullptr, &count), "counting a graph's nodes");
  std::vector<cudaGraphNode_t> nodes(count);
  check(cudaGraphGetNodes(graph, nodes.data(), &count), "listing a graph's nodes");
  std::size_t kernels = 0;
  for (cudaGraphNode_t node : nodes) {
    cudaGraphNodeType type{};
    check(cudaGraphNodeGetType(node, &type), "reading a graph's node");
    kernels += type == cudaGraphNodeTypeKernel ? 1 : 0;
  }
  return {{"graph_kernels", std::to_string(kernels)}, {"graph_other_nodes", std::to_string(count - kernels)}};
}

void note_activity(const EmulatorHooks::Activity& activity, std::size_t steps, Facts& facts) {
  facts["launches_per_step"] = std::to_string(activity.launches / steps);
  facts["copied_bytes_per_step"] = std::to_string(activity.copied_bytes / steps);
  if (activity.stand_in_calls > 0) facts["cublas"] = EmulatorHooks::kStandIn;
  std::string& names = facts["emulated_kernels"] = "";
  for (const KernelCounts& kernel : activity.kernels) names += (names.empty() ? "" : " ") + kernel.name;
}

}  // namespace

Replay::Replay(const Gpu& gpu, Mode mode, std::function<void()> enqueue)
    : gpu_(gpu), enqueue_(std::move(enqueue)) {
  if (mode == Mode::graph || mode == Mode::fused) capture();
}

void Replay::capture() {
  const Graph graph = record(gpu_.stream(), enqueue_);
  facts_ = count_nodes(graph.get());
  cudaGraphExec_t executable = nullptr;
  check(cudaGraphInstantiateWithFlags(&executable, graph.get(), 0), "instantiating a graph");
  graph_.reset(executable);
}

void Replay::enqueue_one() const {
  if (graph_) {
    check(cudaGraphLaunch(graph_.get(), gpu_.stream()), "launching a graph");
  } else {
    enqueue_();
  }
}

std::optional<double> Replay::run(std::size_t count) {
  return gpu_.explaining([&]() -> std::optional<double> {
    EmulatorHooks* emulator = emulator_hooks();
    // Not for the stream alone: work on another must count.
    const auto wait = [] { check(cudaDeviceSynchronize(), "waiting for the device"); };
    if (emulator != nullptr) {
      wait();
      emulator->take_activity();
    }
    check(cudaEventRecord(start_.get(), gpu_.stream()), "recording an event");
    for (std::size_t i = 0; i < count; ++i) enqueue_one();
    check(cudaEventRecord(end_.get(), gpu_.stream()), "recording an event");
    wait();
    if (emulator != nullptr) {
      EmulatorHooks::Activity activity = emulator->take_activity();
      note_activity(activity, std::max<std::size_t>(count, 1), facts_);
      counts_ = std::move(activity.kernels);
      return std::nullopt;
    }
    float ms = 0;
    check(cudaEventElapsedTime(&ms, start_.get(), end_.get()), "reading the events");
    return std::isnan(ms) ? std::nullopt : std::optional<double>(ms);
  });
}

Measurement Replay::measure(std::size_t count, Method method) {
  return gpu_.explaining([&] {
    if (!stopwatch_) stopwatch_.emplace(gpu_);
    const Measurement result = stopwatch_->measure([this] { enqueue_one(); }, count, method);
    if (!stopwatch_->can_hold()) facts_["launch_cost"] = "included, since the work waits for the device";
    return result;
  });
}

}  // namespace warpmark::cuda
