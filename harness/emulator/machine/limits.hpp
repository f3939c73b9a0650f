#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

namespace warpmark::emulator {

inline constexpr unsigned kMaxThreadsPerBlock = 1024;
inline constexpr std::array<unsigned, 3> kMaxBlockSize{1024, 1024, 64};
inline constexpr std::array<unsigned, 3> kMaxGridSize{0x7FFFFFFF, 65535, 65535};
inline constexpr std::size_t kSharedWithoutOptIn = 48 << 10;
inline constexpr std::size_t kMostParameterBytes = 32764;
inline constexpr std::size_t kMostLocalBytes = 512 << 10;  // of one thread
inline constexpr std::size_t kFrameAlignment = 128;

/// From sm_80 on, shared memory below the first array is the toolkit's.
inline constexpr std::uint32_t kReservedSharedAddress = 512;

/// As on a GPU, a shared address has its block's rank in the cluster from bit 24 up.
inline constexpr std::uint32_t kSharedWindowBytes = 1U << 24U;
inline constexpr unsigned kPortableClusterBlocks = 8, kMostClusterBlocks = 16;

constexpr std::uint64_t round_up(std::uint64_t value, std::uint64_t multiple) {
  return (value + multiple - 1) / multiple * multiple;
}

/// The most shared memory that a block can opt in to, or 0 for an architecture that is not modelled.
constexpr std::size_t shared_bytes_limit(std::uint64_t arch) {
  switch (arch) {
    case 75:
      return 64 << 10;
    case 80:
      return 163 << 10;
    case 86:
    case 89:
    case 120:
      return 99 << 10;
    case 90:
    case 100:
      return 227 << 10;
    default:
      return 0;
  }
}

}  // namespace warpmark::emulator
