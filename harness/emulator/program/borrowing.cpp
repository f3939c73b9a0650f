#include "harness/emulator/program/borrowing.hpp"

#include <map>

#include "harness/emulator/instructions/instructions.hpp"
#include "harness/emulator/machine/block.hpp"
#include "harness/emulator/program/registers.hpp"

namespace warpmark::emulator {
namespace {

const Op* watched_move(Warp& warp, const Op& op, Mask lanes) {
  warpgroup_of(warp).note_move(warp, op.slot[0], op.slot[1]);
  return op.at->unwatched(warp, op, lanes);
}

const Op* watched(Warp& warp, const Op& op, Mask lanes) {
  warpgroup_of(warp).note_use(warp, *op.at, lanes);
  return op.at->unwatched(warp, op, lanes);
}

bool is_move(const Instruction& at) { return at.handler == copying() || at.handler == watched_move; }

}  // namespace

std::set<Slot> borrowed_registers(const std::vector<Instruction>& code) {
  std::vector<Slot> open;
  for (const Instruction& at : code) {
    for (const Register& lent : at.inputs().first(at.borrows)) open.push_back(lent.slot);
  }
  if (open.empty()) return {};
  std::multimap<Slot, Slot> moves;
  for (const Instruction& at : code) {
    if (is_move(at))
      moves.insert({{at.operands[0].slot, at.operands[1].slot}, {at.operands[1].slot, at.operands[0].slot}});
  }
  std::set<Slot> found;
  while (!open.empty()) {
    const Slot slot = open.back();
    open.pop_back();
    if (slot < kFirstVirtual || !found.insert(slot).second) continue;
    for (auto [move, end] = moves.equal_range(slot); move != end; ++move) open.push_back(move->second);
  }
  return found;
}

void watch_borrowed_registers(std::vector<Instruction>& code) {
  const std::set<Slot> borrowed = borrowed_registers(code);
  const auto is_borrowed = [&](const Register& operand) { return borrowed.contains(operand.slot); };
  for (Instruction& at : code) {
    if (at.borrows == 0 && std::ranges::any_of(at.operands, is_borrowed))
      at.unwatched = std::exchange(at.handler, is_move(at) ? watched_move : watched);
  }
}

}  // namespace warpmark::emulator
