// Finds accesses to shared memory that clash with a bulk copy or a wgmma.
//
// Such an operation belongs to no thread's program order. All that a thread can know is that it has ended:
// by waiting for it, or by synchronising with a thread that has. Until then it may still be at work.
#pragma once

#include "harness/emulator/checks/shadow.hpp"

namespace warpmark::emulator {

/// These operations move whole aligned chunks.
inline constexpr unsigned kChunkBytes = 16;

/// What one asynchronous operation does to one block's shared memory.
class Transit {
 public:
  static constexpr unsigned kNoQueue = ~0U;

  /// Operations of one queue end in the order of their starts.
  Transit(const Instruction& started_at, Use how, unsigned queue = kNoQueue)
      : at(started_at), use(how), queue_(queue) {}

  /// `lanes` have just waited for it.
  void note_wait(const Viewpoint& view, Mask lanes);

  bool was_awaited() const { return !waits_.empty(); }
  bool is_over_for(const Viewpoint& view, unsigned lane) const;

  const char* name() const { return at.borrows > 0 ? "wgmma" : "bulk copy"; }

  const Instruction& at;
  const Use use;

 private:
  friend class Ledger;

  struct Wait {
    std::uint32_t block, warp;
    Time time;
    Mask lanes;
  };

  std::vector<Wait> waits_;
  unsigned queue_;
  std::uint64_t number_ = 0;  // in its ledger, from 1
};

struct Hazard {
  const Instruction* at;
  Stamp later;
  Use use;
  std::uint64_t address;
  const Transit* earlier;
};

/// For each chunk of a block's shared memory, the latest such operation to write it and those that read it
/// since.
class Ledger {
 public:
  using Report = std::function<void(const Hazard&)>;

  /// With no bytes, it checks nothing.
  Ledger(std::uint32_t first_address, std::size_t bytes, Report report);
  void clear();

  /// An access that threads make themselves.
  void check(const Viewpoint& view, const Access& access) const;

  /// `lane` starts an operation on `chunks`. Each warp of a warpgroup enters the same wgmma.
  void enter(const Viewpoint& view, unsigned lane, const std::shared_ptr<Transit>& transit,
             std::span<const std::uint32_t> chunks);

  /// Calls visit(operation, one of its addresses) for each that is still remembered.
  void for_each(const std::function<void(const Transit&, std::uint32_t)>& visit) const;

 private:
  struct Chunk {
    std::shared_ptr<Transit> writer;
    std::vector<std::shared_ptr<Transit>> readers;  // the latest of each queue
  };
  class Inspector;

  std::uint32_t first_address_;
  std::vector<Chunk> chunks_;
  std::uint64_t entered_ = 0;
  Report report_;
};

}  // namespace warpmark::emulator
