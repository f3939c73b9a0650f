// What asynchronous copies need of the mbarriers that they report to.
#pragma once

#include "harness/emulator/machine/block.hpp"
#include "harness/emulator/program/decoder.hpp"

namespace warpmark::emulator {

/// The mbarrier that `lanes` name, at an address in the cluster's shared memory. Throws Abort if there is
/// none.
Mbarrier& mbarrier_at(Warp& warp, const Instruction& at, Mask lanes, std::uint64_t address);

/// Lands the copies of the oldest promise, and makes its arrivals.
void keep_promise(Warp& warp, Mbarrier& barrier);

/// cp.async.mbarrier.arrive
void decode_promise(Decoder& decoder);

}  // namespace warpmark::emulator
