// What one warp's access costs, from its addresses alone.
#pragma once

#include "harness/emulator/program/instruction.hpp"

namespace warpmark::emulator {

struct Cost {
  unsigned taken = 0;
  unsigned least = 0;  // that the same amount of data could take
};

/// The 32-byte sectors that it touches. Each lane's address is a multiple of `bytes`.
Cost global_sectors(const PerLane<std::uint64_t>& addresses, Mask lanes, unsigned bytes);

/// The same for the rows of a bulk copy, which are in rising order and `bytes` long.
Cost row_sectors(std::span<const std::uint64_t> rows, unsigned bytes);

/// The passes over the 32 banks of 4 bytes. Lanes that want different words of one bank take turns. An access
/// of 8 bytes a lane is served by half warps, and one of 16 by quarters. If it `may_merge`, two such phases
/// become one when every lane has the address of lane ^ 1, or every lane that of lane ^ 2.
Cost shared_wavefronts(const PerLane<std::uint64_t>& addresses, Mask lanes, unsigned bytes, bool may_merge);

}  // namespace warpmark::emulator
