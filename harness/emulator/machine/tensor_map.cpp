#include "harness/emulator/machine/tensor_map.hpp"

#include <algorithm>

#include "harness/emulator/machine/limits.hpp"

namespace warpmark::emulator {

bool TensorMap::is_valid() const {
  const unsigned row_bytes = dimensions[0].box * element_bytes;
  const auto is_sound = [](const Dimension& each) { return each.box - 1U < 256 && each.step != 0; };
  const bool is_swizzled = swizzle_bytes != kChunkBytes;
  return seal == kSeal && rank - 1U < kMostDimensions && std::ranges::all_of(dimensions, is_sound) &&
         dimensions[0].step == 1 && row_bytes != 0 && row_bytes % kChunkBytes == 0 &&
         (!is_swizzled || (row_bytes == swizzle_bytes && std::has_single_bit(row_bytes)));
}

std::uint64_t TensorMap::box_bytes() const {
  std::uint64_t bytes = element_bytes;
  for (const Dimension& each : std::span(dimensions).first(rank)) bytes *= each.taken();
  return bytes;
}

Box TensorMap::box_at(std::span<const std::int32_t> corner, Use use) const {
  Box box{box_bytes(), swizzle_bytes};
  const std::int64_t pitch = dimensions[0].box * element_bytes;
  const std::int64_t start = std::int64_t{corner[0]} * element_bytes;
  // A load stops at the tensor's last element. A GPU's store goes on to the end of that element's chunk.
  const std::uint64_t length =
      round_up((dimensions[0].last + 1ULL) * element_bytes, writes(use) ? kChunkBytes : 1);
  const std::int64_t first = std::max<std::int64_t>(start, 0);
  const std::int64_t end = std::min(start + pitch, static_cast<std::int64_t>(length));
  if (first >= end) return box;
  box.row_bytes = end - first;

  for (std::uint64_t row = 0; row < box.bytes / pitch; ++row) {
    std::uint64_t place = address + first;
    bool is_inside = true;
    for (std::uint64_t i = 1, rest = row; i < rank; rest /= dimensions.at(i++).taken()) {
      const Dimension& dimension = dimensions.at(i);
      const std::uint64_t coordinate =
          corner[i] + rest % dimension.taken() * dimension.step;  // -1 wraps round
      is_inside = is_inside && coordinate <= dimension.last;
      place += coordinate * dimension.stride;
    }
    if (!is_inside) continue;
    box.rows.push_back(place);
    box.offsets.push_back(row * pitch + (first - start));
  }
  return box;
}

}  // namespace warpmark::emulator
