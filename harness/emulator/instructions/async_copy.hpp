// cp.async. A copy lands as late as is legal, and until then its target holds poison, so a missing wait
// changes the result.
#pragma once

#include "harness/emulator/machine/block.hpp"

namespace warpmark::emulator {

/// Puts the bytes of `lanes` in place. `warp` is any of the block's.
void land(Warp& warp, const AsyncCopy& copy, Mask lanes);

}  // namespace warpmark::emulator
