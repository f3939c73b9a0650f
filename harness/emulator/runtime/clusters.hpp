// The rules that a launch's clusters must keep.
#pragma once

#include "harness/emulator/machine/launch.hpp"
#include "harness/emulator/runtime/binaries.hpp"
#include "harness/emulator/runtime/fault.hpp"

namespace warpmark::emulator {

std::uint64_t most_cluster_blocks(const Kernel& kernel);

/// `resident_blocks` is how many of the launch's blocks the GPU holds at once.
std::optional<Fault> fault_in_clusters(const Launch& launch, const Kernel& kernel, std::uint64_t arch,
                                       std::uint64_t resident_blocks);

}  // namespace warpmark::emulator
