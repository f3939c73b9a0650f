#pragma once

#include "harness/emulator/checks/shadow.hpp"
#include "harness/emulator/checks/transit.hpp"
#include "harness/emulator/machine/launch.hpp"
#include "harness/emulator/machine/limits.hpp"
#include "harness/emulator/machine/memory.hpp"
#include "harness/emulator/program/program.hpp"

namespace warpmark::emulator {

/// One block's shared arrays, and their race check.
class SharedMemory {
 public:
  SharedMemory(const Launch& launch, unsigned rank, Shadow::Report report_race, Ledger::Report report_hazard);
  void reset();

  /// Where this block's addresses start among its cluster's.
  std::uint32_t window() const { return window_; }

  const SharedArray* array_at(std::uint64_t address) const;
  std::byte* data(std::uint64_t address) { return &data_[address % kSharedWindowBytes]; }
  State* states(std::uint64_t address) { return &states_[address % kSharedWindowBytes]; }
  std::string describe(std::uint64_t address) const;

  /// Inactive lanes must repeat the address of an active one.
  void check_races(const Viewpoint& view, const Access& access, const std::byte* values);

  /// `lane` starts an asynchronous operation on the 16 bytes at each of `chunks`, which lie in this memory.
  void begin(const Viewpoint& view, unsigned lane, const std::shared_ptr<Transit>& transit,
             std::span<const std::uint32_t> chunks);
  const Ledger& ledger() const { return ledger_; }

  /// All of the block's threads have synchronised.
  void note_barrier();

 private:
  /// A bit for each 16 bytes.
  class Footprint {
   public:
    explicit Footprint(std::size_t bytes) : words_(bytes / 1024 + 1) {}
    bool touches(std::uint32_t first, std::uint32_t last) const;
    void add(std::uint32_t first, std::uint32_t last);
    void clear();

   private:
    std::vector<std::uint64_t> words_;
  };

  void check_postponed_reads();

  std::uint32_t window_;
  std::vector<SharedArray> arrays_;
  std::vector<std::byte> data_;
  std::vector<State> states_;
  Shadow shadow_;
  Ledger ledger_;

  // Most reads are of a tile that nobody writes until after the next barrier. Those are only listed, and
  // reach the shadow if somebody does. That rests on a barrier stopping everything that can write here.
  bool barriers_stop_all_;
  Footprint written_, postponed_footprint_;
  std::vector<std::pair<Viewpoint, Access>> postponed_;
};

}  // namespace warpmark::emulator
