#pragma once

#include "harness/core/random.hpp"
#include "harness/emulator/machine/barriers.hpp"
#include "harness/emulator/machine/bulk.hpp"
#include "harness/emulator/machine/grid.hpp"
#include "harness/emulator/machine/shared_memory.hpp"
#include "harness/emulator/machine/warpgroup.hpp"

namespace warpmark::emulator {

class Cluster;

/// A barrier object in shared memory. Its own eight bytes are opaque, and stay unused.
struct Mbarrier {
  std::int64_t expected = 0, pending = 0;
  std::int64_t pending_bytes = 0;  // expected less delivered; a phase ends when this too is zero
  std::uint64_t phase = 0;
  Knowledge arriving, completed;

  Stamp initialised;
  std::optional<std::uint64_t> announced_in;  // the round of the cluster's barrier after fence.mbarrier_init

  /// Arrivals that wait for cp.async copies. They happen only when some thread finds the phase unfinished.
  struct Promise {
    std::vector<AsyncCopy> copies;
    Knowledge knowledge;
    int arrivals = 0;
  };
  std::deque<Promise> promises;

  /// Bulk copies that report here. They too land only when a thread waits for nothing else.
  std::deque<BulkLoad> loads;
  std::vector<std::shared_ptr<Transit>> landing, landed;  // in this phase, and in the one before
};

/// The threads of one block. The object serves block after block of a launch.
class Block {
 public:
  Block(Cluster& cluster, unsigned rank, Grid& grid, Journal& journal, Tally& tally);
  Block(const Block&) = delete;
  Block& operator=(const Block&) = delete;

  void start(std::uint64_t block_number);

  struct Round {
    bool made_progress = false;  // something happened that could end a spin
    std::uint64_t spins = 0;
  };

  /// Gives each warp a turn, in a seeded order. A warp runs as far ahead of the others as barriers allow.
  Round run_round();

  bool is_finished() const;
  bool can_run() const;

  /// Throws Abort, with what its threads wait for.
  [[noreturn]] void report_deadlock(std::string_view remark = {});

  /// Records a finding that the kernel cannot go on from, and throws Abort.
  [[noreturn]] void stop(Finding::Kind kind, const Instruction& at, const std::string& message);

  std::string describe(Space space, std::uint64_t address) const;

  void note_progress() { round_.made_progress = true; }
  void note_spin() { ++round_.spins; }

  Cluster& cluster;
  const unsigned rank;
  Grid& grid;
  Journal& journal;
  Tally& tally;
  std::uint64_t number = 0;
  Random random{0};

  SharedMemory shared;
  std::vector<Warp> warps;
  std::vector<Warpgroup> warpgroups;           // none unless the kernel has wgmma
  std::map<unsigned, BulkGroups> bulk_groups;  // by thread
  Barriers barriers{*this};
  std::unordered_map<std::uint64_t, Mbarrier> mbarriers;
  Signals signals;
  std::uint64_t clock = 0;

 private:
  /// An address in this block's shared memory, as the block `reader` would speak of it.
  std::string describe_for(std::uint64_t reader, std::uint64_t address) const;
  void report(const Hazard& hazard);

  std::vector<unsigned> order_;
  Round round_;
};

}  // namespace warpmark::emulator
