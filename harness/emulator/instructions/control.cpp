// Branches, and the ways in which a thread ends.
#include <fmt/core.h>

#include "harness/emulator/instructions/instructions.hpp"
#include "harness/emulator/machine/block.hpp"

namespace warpmark::emulator {
namespace {

const Op* branch(Warp& warp, const Op& op, Mask lanes);

const Op* go_to(Warp& warp, const Op& op, Mask lanes, const Op* target) {
  if (lanes != warp.active()) warp.block.tally.add_divergence(*op.at);
  if (target <= &op) {
    if (target->run == branch && target->guard == Op::kNoGuard && warp.op_at(target->at->targets[0]) == &op)
      warp.block.stop(Finding::Kind::deadlock, *op.at,
                      warp.who(first_lane(lanes)) + " is in an empty loop with no end");
    if (warp.should_yield()) {
      warp.divert(lanes, target, Path::Wait::next_turn);
      return &op + 1;
    }
  }
  if (lanes == warp.active()) return target;
  warp.divert(lanes, target);
  return &op + 1;
}

const Op* branch(Warp& warp, const Op& op, Mask lanes) {
  return go_to(warp, op, lanes, warp.op_at(op.at->targets[0]));
}

const Op* branch_by_index(Warp& warp, const Op& op, Mask lanes) {
  const Instruction& at = *op.at;
  warp.require_initialised(at, at.operands[0], lanes, "branches on");
  Mask like_first = 0;
  for (const unsigned lane : LanesOf(lanes))
    like_first |=
        warp.get(at.operands[0], lane) == warp.get(at.operands[0], first_lane(lanes)) ? bit(lane) : 0;
  if (like_first != warp.active()) warp.block.tally.add_divergence(at);
  for (const unsigned lane : LanesOf(lanes)) {
    const std::uint64_t index = warp.get(at.operands[0], lane);
    if (index >= at.targets.size()) {
      warp.block.stop(Finding::Kind::out_of_bounds, at,
                      fmt::format("{} jumps to case {} of {}", warp.who(lane), index, at.targets.size()));
    }
    warp.divert(bit(lane), warp.op_at(at.targets[index]));
  }
  return &op + 1;
}

void decode_branch(Decoder& d) {
  d.take("uni");
  d.at.handler = branch;
  if (d.opcode() == "brx") {
    d.require({"idx"});
    d.input(Type::u32);
    d.at.handler = branch_by_index;
  }
  d.at.targets = d.names().targets(d.next().name, d.scope());
  if (d.at.targets.empty() || (d.opcode() == "bra" && d.at.targets.size() > 1)) d.refuse();
  d.at.falls_through = false;
}

void decode_exit(Decoder& d) {
  d.at.falls_through = false;
  d.at.handler = [](Warp& warp, const Op& op, Mask lanes) {
    warp.exit(lanes);
    return &op + 1;
  };
}

void decode_trap(Decoder& d) {
  d.at.falls_through = false;
  d.at.handler = [](Warp& warp, const Op& op, Mask lanes) -> const Op* {
    throw Abort{Abort::Cause::failure,
                fmt::format("{} of kernel {} executed {} at {}", warp.who(first_lane(lanes)),
                            warp.program.name, op.at->opcode, place_of(*op.at))};
  };
}

}  // namespace

Instruction jump_to(std::uint32_t target, SourceLine source) {
  return {.handler = branch, .targets = {target}, .falls_through = false, .opcode = "bra", .source = source};
}

Opcodes control_opcodes() {
  return {
      {"bra", decode_branch},
      {"brx", decode_branch},
      {"exit", decode_exit},
      {"trap", decode_trap},
      {"brkpt", decode_trap},
      {"nanosleep",  // it may sleep for any time from zero up
       [](Decoder& d) {
         d.input(d.type({Type::u32}));
         d.at.handler = go_on;
       }},
      {"griddepcontrol",  // kernels never overlap here, so the one before has ended
       [](Decoder& d) {
         d.needs_arch(90);
         d.require({"wait", "launch_dependents"});
         d.at.handler = go_on;
       }},
  };
}

}  // namespace warpmark::emulator
