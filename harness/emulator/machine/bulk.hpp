// Bulk copies between their start and their wait. Each takes its source at once and poisons its target, so a
// missing wait changes the result even where its finding is suppressed.
#pragma once

#include <deque>

#include "harness/emulator/machine/memory.hpp"
#include "harness/emulator/machine/tensor_map.hpp"

namespace warpmark::emulator {

class SharedMemory;
class Warp;

/// The bytes of a Box, not swizzled.
struct Cargo {
  explicit Cargo(std::size_t bytes) : values(bytes), states(bytes, kWritten) {}

  std::vector<std::byte> values;
  std::vector<State> states;
};

/// A copy into one block's shared memory. It belongs to the mbarrier that it reports to.
struct BulkLoad {
  void land(SharedMemory& shared) const;

  std::shared_ptr<const Cargo> cargo;  // the blocks of a multicast share it
  std::uint32_t to = 0;
  unsigned swizzle_bytes = kChunkBytes;
  std::vector<std::shared_ptr<Transit>> transits;  // its write, and its read if that is of shared memory
  Knowledge knowledge;                             // of its thread, at the start
};

/// One thread's copies to global memory.
class BulkGroups {
 public:
  void start(Box box, std::vector<std::byte> values, std::shared_ptr<Transit> read);
  void commit() { ++committed_; }

  /// For all but the latest `may_stay` groups: until they have read their sources, or until they have ended.
  void wait(Warp& warp, unsigned lane, std::uint64_t may_stay, bool only_for_reads);

  /// At the end of the block. No thread has seen these writes end, so none may rely on them.
  void land_the_rest(Memory& memory);

 private:
  struct Store {
    void land(Memory& memory) const;

    Box box;
    std::vector<std::byte> values;
    std::shared_ptr<Transit> read;
    std::uint64_t group;
  };

  std::deque<Store> stores_;
  std::size_t have_read_ = 0;  // so many of the first
  std::uint64_t committed_ = 0;
};

/// Hands the rows of a box to the race check of global memory.
void record_rows(Warp& warp, unsigned lane, const Instruction& at, const Box& box, Use use,
                 Access::Bulk stage);

}  // namespace warpmark::emulator
