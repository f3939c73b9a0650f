#include "harness/emulator/runtime/clusters.hpp"

#include <fmt/core.h>

#include "harness/emulator/machine/limits.hpp"

namespace warpmark::emulator {

std::uint64_t most_cluster_blocks(const Kernel& kernel) {
  const unsigned allowed = kernel.allows_large_clusters ? kMostClusterBlocks : kPortableClusterBlocks;
  const unsigned declared = kernel.program->kernel->most_cluster_blocks;
  return declared != 0 ? std::min(declared, allowed) : allowed;
}

std::optional<Fault> fault_in_clusters(const Launch& launch, const Kernel& kernel, std::uint64_t arch,
                                       std::uint64_t resident_blocks) {
  const ptx::Function& function = *kernel.program->kernel;
  const auto fault = [](std::string detail) { return Fault{cudaErrorInvalidClusterSize, std::move(detail)}; };
  if (!launch.cluster) {
    if (function.requires_clusters)
      return fault("it must be launched in clusters, and is given no size for them");
    return std::nullopt;
  }
  const Extent& size = *launch.cluster;
  if (arch < 90) return fault(fmt::format("sm_{} has no clusters", arch));
  if (function.required_cluster && *function.required_cluster != size) {
    return fault(fmt::format("a cluster has {} blocks, and its __cluster_dims__ require {}", text_of(size),
                             text_of(*function.required_cluster)));
  }
  for (std::size_t axis = 0; axis < size.size(); ++axis) {
    if (size[axis] == 0 || launch.grid[axis] % size[axis] != 0) {
      return fault(fmt::format("a grid of {} blocks is not made of whole clusters of {}",
                               text_of(launch.grid), text_of(size)));
    }
  }
  const std::uint64_t most = std::min(most_cluster_blocks(kernel), resident_blocks);
  if (volume(size) > most)
    return fault(fmt::format("a cluster has {} blocks, and may have {}", volume(size), most));
  return std::nullopt;
}

}  // namespace warpmark::emulator
