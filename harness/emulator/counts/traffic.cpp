#include "harness/emulator/counts/traffic.hpp"

#include <algorithm>

namespace warpmark::emulator {
namespace {

constexpr unsigned kSectorBytes = 32, kBanks = 32, kBankBytes = 4;

/// The distinct values of address / unit, in order.
std::span<const std::uint64_t> distinct(const PerLane<std::uint64_t>& addresses, Mask lanes, unsigned unit,
                                        PerLane<std::uint64_t>& room) {
  std::size_t count = 0;
  for (const unsigned lane : LanesOf(lanes)) room[count++] = addresses[lane] / unit;
  const std::span used(room.data(), count);
  std::ranges::sort(used);
  return used.first(count - std::ranges::unique(used).size());
}

bool lanes_pair_up(const PerLane<std::uint64_t>& addresses, Mask lanes, unsigned distance) {
  for (const unsigned lane : LanesOf(lanes)) {
    if (has(lanes, lane ^ distance) && addresses[lane] != addresses[lane ^ distance]) return false;
  }
  return true;
}

}  // namespace

Cost global_sectors(const PerLane<std::uint64_t>& addresses, Mask lanes, unsigned bytes) {
  PerLane<std::uint64_t> room;
  const auto wanted = static_cast<unsigned>(distinct(addresses, lanes, 1, room).size()) * bytes;
  return {static_cast<unsigned>(distinct(addresses, lanes, kSectorBytes, room).size()),
          (wanted + kSectorBytes - 1) / kSectorBytes};
}

Cost row_sectors(std::span<const std::uint64_t> rows, unsigned bytes) {
  Cost cost;
  std::uint64_t latest = ~0ULL;
  for (const std::uint64_t row : rows) {
    const std::uint64_t first = row / kSectorBytes;
    const std::uint64_t last = (row + bytes - 1) / kSectorBytes;
    cost.taken += last - first + (first == latest ? 0 : 1);
    latest = last;
  }
  cost.least = std::min<unsigned>((rows.size() * bytes + kSectorBytes - 1) / kSectorBytes, cost.taken);
  return cost;
}

Cost shared_wavefronts(const PerLane<std::uint64_t>& addresses, Mask lanes, unsigned bytes, bool may_merge) {
  const unsigned words = std::max(bytes / kBankBytes, 1U);
  unsigned phase_lanes = kLanes / words;
  if (words > 1 && may_merge && (lanes_pair_up(addresses, lanes, 1) || lanes_pair_up(addresses, lanes, 2)))
    phase_lanes *= 2;

  Cost cost;
  for (unsigned first = 0; first < kLanes; first += phase_lanes) {
    const Mask phase = lanes & static_cast<Mask>(((std::uint64_t{1} << phase_lanes) - 1) << first);
    if (phase == 0) continue;
    // Aligned accesses of one width share all their banks or none, so the first word stands for the rest.
    PerLane<std::uint64_t> room;
    std::array<unsigned, kBanks> wanted{};
    for (const std::uint64_t word : distinct(addresses, phase, kBankBytes, room)) ++wanted[word % kBanks];
    cost.taken += std::ranges::max(wanted);
    ++cost.least;
  }
  return cost;
}

}  // namespace warpmark::emulator
