#pragma once

#include <algorithm>
#include <cstring>

#include "harness/emulator/machine/launch.hpp"
#include "harness/emulator/machine/tensor_map.hpp"
#include "harness/emulator/program/image.hpp"

namespace warpmark::emulator {

struct PtxRun {
  Outcome outcome;
  std::uint64_t first_word = 0;  // of the buffer
};

/// Runs the first kernel of `text`, with each 8 bytes of its parameters pointing to one zeroed buffer. A
/// kernel that goes on for long is cancelled. With a cluster the GPU is an sm_90, and the buffer ends in a
/// tensor map of its start. Throws Refusal.
inline PtxRun run_ptx(std::string text, Extent grid, Extent block,
                      const std::vector<Suppression>& suppressions = {}, std::optional<Extent> cluster = {}) {
  Memory memory(1U << 24U);
  const Image image({std::move(text)}, memory);
  const auto& functions = image.modules().front().functions;
  const auto kernel =
      std::ranges::find_if(functions, [](const auto& f) { return f.is_kernel && !f.body.empty(); });
  Allocation* buffer = memory.allocate(1U << 14U, Allocation::Kind::device);
  if (kernel == functions.end() || buffer == nullptr) throw Refusal("there is no kernel, or no room");
  buffer->fill(0, buffer->bytes, 0);

  const int arch = cluster ? 90 : 89;
  if (cluster) {
    const TensorMap map{.address = buffer->address,
                        .element_bytes = 4,
                        .rank = 2,
                        .swizzle_bytes = 128,
                        .dimensions = {{{4, 31, 32}, {128, 63, 8}}}};
    std::memcpy(buffer->data + buffer->bytes - 128, &map, sizeof map);
  }
  const auto program = build_program(image, *kernel, arch);
  Launch launch{program.get(), grid, block, 256, std::vector<std::byte>(program->parameter_bytes)};
  launch.cluster = cluster;
  for (std::size_t at = 0; at + 8 <= launch.parameters.size(); at += 8)
    std::memcpy(&launch.parameters[at], &buffer->address, 8);
  const auto carry_on = [rounds = 0](std::uint64_t) mutable { return ++rounds < 12; };
  Counter counter;
  PtxRun run{execute(launch, memory,
                     {.arch = arch, .resident_blocks = 2, .suppressions = suppressions, .carry_on = carry_on},
                     counter)};
  std::memcpy(&run.first_word, buffer->data, 8);
  return run;
}

}  // namespace warpmark::emulator
