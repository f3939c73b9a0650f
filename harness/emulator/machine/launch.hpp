// Runs a kernel: the executor's whole interface to the runtime.
#pragma once

#include <functional>
#include <optional>

#include "harness/emulator/checks/findings.hpp"
#include "harness/emulator/counts/tally.hpp"
#include "harness/emulator/machine/memory.hpp"
#include "harness/emulator/program/program.hpp"

namespace warpmark::emulator {

using Extent = std::array<std::uint32_t, 3>;

constexpr std::uint64_t volume(const Extent& size) { return std::uint64_t{size[0]} * size[1] * size[2]; }

constexpr Extent coordinates(std::uint64_t index, const Extent& size) {
  return {static_cast<std::uint32_t>(index % size[0]), static_cast<std::uint32_t>(index / size[0] % size[1]),
          static_cast<std::uint32_t>(index / size[0] / size[1])};
}

inline std::string text_of(const Extent& size) {
  return std::to_string(size[0]) + 'x' + std::to_string(size[1]) + 'x' + std::to_string(size[2]);
}

/// A kernel with its arguments copied, as they are on a GPU at launch or capture.
struct Launch {
  const Program* program = nullptr;
  Extent grid{1, 1, 1}, block{1, 1, 1};
  std::uint32_t dynamic_shared_bytes = 0;
  std::vector<std::byte> parameters;
  bool is_cooperative = false;
  std::uint64_t workspace = 0;    // the address of a cooperative grid's barrier
  std::optional<Extent> cluster;  // in blocks; it divides the grid

  Extent cluster_size() const { return cluster.value_or(Extent{1, 1, 1}); }
  Extent grid_of_clusters() const {
    const Extent size = cluster_size();
    return {grid[0] / size[0], grid[1] / size[1], grid[2] / size[2]};
  }
};

struct Rules {
  int arch = 89;
  std::uint64_t sms = 1;
  std::uint64_t resident_blocks = 1;  // how many the GPU would hold at once
  std::uint64_t seed = 0;             // orders blocks, warps and atomics
  std::vector<Suppression> suppressions;

  /// Called often, one call at a time, with the number of blocks that are done. False ends the kernel.
  std::function<bool(std::uint64_t done)> carry_on = [](std::uint64_t) { return true; };
};

/// It depends on the launch, the memory and the rules, and not on the host's threads.
struct Outcome {
  std::vector<Finding> findings;
  std::optional<Abort> abort;
  std::string printed;
};

/// `counter` serves one program.
Outcome execute(const Launch& launch, Memory& memory, const Rules& rules, Counter& counter);

}  // namespace warpmark::emulator
