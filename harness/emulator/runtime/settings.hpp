#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "harness/emulator/checks/findings.hpp"

namespace warpmark::emulator {

/// What WARPMARK_EMULATOR says.
struct Settings {
  std::uint64_t arch = 89;  // whose PTX, limits and tensor cores apply
  std::uint64_t sms = 58;   // launchers choose tiles by it; 58 is an RTX 4080 Laptop
  std::uint64_t seed = 1;   // orders blocks, warps and atomics
  std::uint64_t memory_mib = 12288;

  // Faults to inject, at the Nth call counted from 1; 0 is never.
  std::uint64_t fail_allocation = 0;
  std::uint64_t fail_launch = 0;  // with error 719, reported at the next wait
  std::uint64_t crash_launch = 0;
  std::uint64_t hang_launch = 0;
  std::uint64_t cooperative_blocks =
      UINT64_MAX;  // a larger cooperative grid is refused, as MPS may refuse it

  std::vector<Suppression> suppressions;
  std::string ptx_file;  // its kernels run in place of the program's that have the same names

  /// Reads "arch=86,seed=7,suppress=race:my_kernel". Throws std::invalid_argument.
  static Settings parse(std::string_view text);
};

}  // namespace warpmark::emulator
