#pragma once

#include "harness/emulator/machine/block.hpp"
#include "harness/emulator/machine/cluster_barrier.hpp"

namespace warpmark::emulator {

/// Blocks that run together and can reach one another's shared memory. A launch without clusters has one for
/// each block. The object serves cluster after cluster of a launch.
class Cluster {
 public:
  Cluster(Grid& grid, Journal& journal, Tally& tally);
  Cluster(const Cluster&) = delete;
  Cluster& operator=(const Cluster&) = delete;

  void start(std::uint64_t cluster_number);

  /// Gives each block a round, in a seeded order.
  Block::Round run_round();

  bool is_finished() const { return running_.empty(); }
  [[noreturn]] void report_deadlock(std::string_view remark = {}) {
    running_.front()->report_deadlock(remark);
  }

  bool has_several_blocks() const { return blocks.size() > 1; }

  /// The block in whose window a shared address lies, or null.
  Block* owner_of(std::uint64_t address) const {
    return address / kSharedWindowBytes < blocks.size() ? blocks[address / kSharedWindowBytes].get()
                                                        : nullptr;
  }

  /// `lanes` access the shared memory of `host`. If that is another block, it must be known to have started,
  /// and must not exit before it knows of the access.
  void note_visit(const Warp& warp, Mask lanes, const Instruction& at, const Block& host);

  std::uint64_t number = 0;
  std::vector<std::unique_ptr<Block>> blocks;  // by rank
  ClusterBarrier barrier{*this};
  Signals signals;

 private:
  struct Visit {
    Stamp stamp;
    std::uint64_t before_round;  // of the barrier
  };

  void finish();
  void check_visits();

  Grid& grid_;
  std::vector<Block*> running_;
  std::map<std::array<unsigned, 3>, Visit> visits_;  // the latest, by host, visiting block and thread
};

}  // namespace warpmark::emulator
