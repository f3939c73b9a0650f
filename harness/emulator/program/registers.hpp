#pragma once

#include <vector>

#include "harness/emulator/program/instruction.hpp"

namespace warpmark::emulator {

/// While a function is decoded, its registers are numbered from here. Lower slots are final.
inline constexpr Slot kFirstVirtual = 1U << 24U;

struct Allotment {
  std::vector<Slot> slots;  // of each virtual register
  std::vector<Register> read_before_written;
  Slot end = 0;
};

/// Gives registers slots from `first` on, sharing a slot between those that are never live together. PTX
/// names thousands, and a warp that kept them apart would not fit in the CPU's cache. The first `pinned`
/// share with none, and nor do those that a wgmma may borrow, which it uses for longer than `code` shows.
Allotment allot_registers(const std::vector<Instruction>& code, const std::vector<Width>& widths,
                          std::size_t pinned, Slot first);

}  // namespace warpmark::emulator
