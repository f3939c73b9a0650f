#include "harness/emulator/machine/launch.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cfenv>
#include <numeric>

#include "harness/emulator/machine/cluster.hpp"
#include "harness/emulator/machine/workers.hpp"

namespace warpmark::emulator {
namespace {

/// Spins with nothing else happening, after which nothing ever will.
constexpr std::uint64_t kSpinsInADeadlock = 1U << 20U;

/// The host program may have set the CPU to flush subnormals.
class DefaultArithmetic {
 public:
  DefaultArithmetic() {
    std::fegetenv(&saved_);
    std::fesetenv(FE_DFL_ENV);
  }
  DefaultArithmetic(const DefaultArithmetic&) = delete;
  DefaultArithmetic& operator=(const DefaultArithmetic&) = delete;
  ~DefaultArithmetic() { std::fesetenv(&saved_); }

 private:
  std::fenv_t saved_{};
};

std::uint64_t resident_clusters(const Grid& grid) {
  return std::max<std::uint64_t>(grid.rules.resident_blocks / volume(grid.launch.cluster_size()), 1);
}

/// A seeded order of the clusters. A GPU starts them roughly by number, and a block that waits for an earlier
/// one relies on that, so they are shuffled only within windows.
class ClusterOrder {
 public:
  explicit ClusterOrder(const Grid& grid)
      : clusters_(volume(grid.launch.grid_of_clusters())),
        window_(grid.program.blocks_interact ? std::min<std::uint64_t>(resident_clusters(grid), 8) : 1024),
        seed_(grid.rules.seed) {}

  std::uint64_t operator[](std::uint64_t position) const {
    const std::uint64_t first = position / window_ * window_;
    const std::uint64_t size = std::min(window_, clusters_ - first);
    Random random(seed_ + first);
    std::uint64_t stride =
        random.next() % size + 1;  // one that shares no factor with the size visits each once
    while (std::gcd(stride, size) != 1) ++stride;
    return first + ((position - first) * stride + random.next() % size) % size;
  }

 private:
  std::uint64_t clusters_, window_, seed_;
};

/// Runs batches on one host thread. A cluster starts when none is running, or when those that are spin.
class Runner {
 public:
  Runner(Grid& grid, Tally& tally)
      : grid_(grid),
        tally_(tally),
        journal_(grid),
        order_(grid),
        blocks_each_(volume(grid.launch.cluster_size())),
        room_(grid.program.blocks_interact ? resident_clusters(grid) : 1) {}

  void run(std::uint64_t batch, std::uint64_t first, std::uint64_t end) {
    journal_.begin(batch);
    std::optional<Abort> abort;
    try {
      run_clusters(first, end);
    } catch (Abort& thrown) {
      abort = std::move(thrown);
    } catch (const std::bad_alloc&) {
      abort = Abort{Abort::Cause::failure,
                    "the host has too little memory to check this kernel; use a smaller size"};
    }
    running_.clear();
    journal_.finish((end - first) * blocks_each_, std::move(abort));
  }

 private:
  void start_cluster(std::uint64_t position) {
    if (!spare_) spare_ = std::make_unique<Cluster>(grid_, journal_, tally_);
    spare_->start(order_[position]);
    running_.push_back(std::move(spare_));
  }

  void run_clusters(std::uint64_t first, std::uint64_t end) {
    std::uint64_t idle_spins = 0;
    for (std::uint64_t next = first; next < end || !running_.empty();) {
      journal_.keep_alive((next - first - running_.size()) * blocks_each_);
      if (next < end && running_.size() < room_ && (running_.empty() || idle_spins > 0)) {
        start_cluster(next++);
        idle_spins = 0;
      }
      for (std::unique_ptr<Cluster>& cluster : running_) {
        const Block::Round round = cluster->run_round();
        idle_spins = round.made_progress ? 0 : idle_spins + round.spins;
        if (cluster->is_finished()) spare_ = std::move(cluster);
      }
      std::erase(running_, nullptr);
      if (idle_spins < kSpinsInADeadlock) continue;
      running_.front()->report_deadlock(
          next == end || room_ == 1
              ? ""
              : fmt::format("; only {} blocks fit on the GPU at once", room_ * blocks_each_));
    }
  }

  Grid& grid_;
  Tally& tally_;
  Journal journal_;
  ClusterOrder order_;
  std::uint64_t blocks_each_, room_;
  std::vector<std::unique_ptr<Cluster>> running_;
  std::unique_ptr<Cluster> spare_;
};

}  // namespace

Outcome execute(const Launch& launch, Memory& memory, const Rules& rules, Counter& counter) {
  constexpr std::uint64_t kLargestBatch = 32;
  Grid grid(launch, memory, rules);
  const std::uint64_t clusters = volume(launch.grid_of_clusters());
  const std::uint64_t batch_size =
      grid.program.blocks_interact
          ? clusters
          : std::clamp<std::uint64_t>(clusters / (16 * worker_count()), 1, kLargestBatch);
  const std::uint64_t batches = (clusters - 1) / batch_size + 1;

  const std::uint64_t workers = std::min<std::uint64_t>(batches, worker_count());
  while (counter.tallies.size() < workers) counter.tallies.emplace_back(grid.program);
  KernelCounts& launched = counter.launched;
  launched.arch = rules.arch;
  ++launched.launches;
  launched.threads = std::max(launched.threads, static_cast<unsigned>(volume(launch.block)));
  launched.dynamic_shared_bytes = std::max(launched.dynamic_shared_bytes, launch.dynamic_shared_bytes);

  std::atomic<std::uint64_t> next = 0;
  in_parallel(workers, [&](std::uint64_t worker) {
    const DefaultArithmetic arithmetic;
    Runner runner(grid, counter.tallies[worker]);
    for (std::uint64_t batch = 0; !grid.has_ended() && (batch = next++) < batches;)
      runner.run(batch, batch * batch_size, std::min(clusters, (batch + 1) * batch_size));
  });
  return std::move(grid).outcome();
}

}  // namespace warpmark::emulator
