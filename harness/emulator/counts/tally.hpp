// Counts what the instructions of one kernel do, launch after launch.
#pragma once

#include <optional>

#include "harness/core/counts.hpp"
#include "harness/emulator/checks/shadow.hpp"
#include "harness/emulator/counts/traffic.hpp"

namespace warpmark::emulator {

/// The class of instruction that a statement counts as.
Count class_of(std::string_view opcode, bool is_float);

/// One host thread's part.
class Tally {
 public:
  explicit Tally(const Program& program)
      : executed(program.instructions.size()), details_(program.instructions.size()) {}

  /// `lanes` are those of the access that lie in that space.
  void add_global(const Access& access, Mask lanes);
  void add_shared(const Access& access, Mask lanes);

  /// A bulk copy is one request, for all its rows of global memory.
  void add_bulk(const Instruction& at, Use use, Cost sectors);

  void add_divergence(const Instruction& branch) { ++details_of(branch).counts[Count::divergent_branches]; }

  /// Adds what it has counted to `kernel`, and starts again from zero.
  void move_into(const Program& program, KernelCounts& kernel);

  std::vector<std::uint64_t> executed;  // by a warp, for each instruction

 private:
  /// An instruction's lanes nearly always lie as they did the last time, and then cost the same.
  struct Pattern {
    Mask lanes = 0;
    unsigned bytes = 0;
    PerLane<std::uint64_t> offsets{};
    Cost cost;

    /// Whether it differs from `access`, which it then becomes. Costs repeat every `period` bytes.
    bool changes_to(const Access& access, Mask active, std::uint64_t period);
  };
  struct Details {
    Counts counts;
    Pattern global, shared;
  };

  Details& details_of(const Instruction& at);

  std::vector<std::unique_ptr<Details>> details_;
};

/// A kernel's tallies, one for each host thread, and its launches.
struct Counter {
  std::vector<Tally> tallies;
  KernelCounts launched;  // with no lines

  /// What has been counted since this was last called; nothing if the kernel has not been launched.
  std::optional<KernelCounts> take(const Program& program);
};

}  // namespace warpmark::emulator
