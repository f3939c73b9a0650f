// A wgmma borrows its accumulators, and A if that is in registers, until it is waited for. Only the
// instructions that name such a register are watched for it, so the others cost nothing.
#pragma once

#include <set>

#include "harness/emulator/program/instruction.hpp"

namespace warpmark::emulator {

/// The virtual registers that a wgmma may borrow, and those that are moved to or from them: ptxas makes one
/// register of both ends of a move.
std::set<Slot> borrowed_registers(const std::vector<Instruction>& code);

/// Has each other instruction that names one of them report to its warpgroup first.
void watch_borrowed_registers(std::vector<Instruction>& code);

}  // namespace warpmark::emulator
