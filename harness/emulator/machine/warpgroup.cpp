#include "harness/emulator/machine/warpgroup.hpp"

#include <fmt/core.h>

#include <ranges>

#include "harness/emulator/machine/block.hpp"

namespace warpmark::emulator {

Warpgroup& warpgroup_of(const Warp& warp) { return warp.block.warpgroups[warp.index / Warpgroup::kWarps]; }

Warpgroup::Warpgroup(Block& block, unsigned first_warp) : block_(block), first_warp_(first_warp) {
  for (Member& each : members_) each.registers.resize(block.grid.program.slots);
}

void Warpgroup::fence(const Warp& warp) { ++member(warp).fences; }

void Warpgroup::commit(const Warp& warp) { member(warp).groups.push_back(member(warp).started); }

void Warpgroup::check_fence(Warp& warp, const Instruction& at) {
  const Member& own = member(warp);
  Findings& findings = block_.journal.findings;
  if (own.fences == 0) {
    findings.add(Finding::Kind::async_hazard, at, nullptr,
                 [&] { return warp.who(0) + " starts a wgmma with no wgmma.fence before it"; });
    return;
  }
  for (unsigned i = 0; i < at.borrows; ++i) {
    const Touch& touch = own.registers[at.inputs()[i].slot];
    if (touch.at == nullptr || touch.fences != own.fences) continue;
    // Products of one shape may follow one another into the same accumulators, and may share an A.
    if (touch.until != 0 && (i < at.results ? touch.at->results == at.results : !touch.writes)) continue;
    findings.add(Finding::Kind::async_hazard, at, touch.at, [&] {
      return fmt::format("{} gives wgmma a register that it used at {}, with no wgmma.fence between them",
                         warp.who(0), place_of(*touch.at));
    });
    return;
  }
}

std::shared_ptr<Transit> Warpgroup::start(Warp& warp, const Instruction& at, Descriptors descriptors) {
  check_fence(warp, at);
  Member& own = member(warp);
  if (own.started == forgotten_ + operations_.size())
    operations_.push_back(
        {descriptors, std::make_shared<Transit>(at, Use::read, kMaxThreadsPerBlock + first_warp_)});
  const Operation operation = operations_[own.started++ - forgotten_];
  if (&operation.reads->at != &at || operation.descriptors != descriptors) {
    block_.stop(Finding::Kind::divergent_barrier, at,
                fmt::format("{} starts a wgmma that is not the one which its warpgroup started at {}, or has "
                            "other descriptors",
                            warp.who(0), place_of(operation.reads->at)));
  }
  for (unsigned i = 0; i < at.borrows; ++i)
    own.registers[at.inputs()[i].slot] = {&at, i < at.results, own.fences, own.started};

  block_.note_progress();
  for (unsigned i = first_warp_; i < std::min<std::size_t>(first_warp_ + kWarps, block_.warps.size()); ++i)
    resume_if_done(block_.warps[i]);
  return operation.reads;
}

void Warpgroup::wait(Warp& warp, const Op& op, Mask lanes) {
  warp.divert(lanes, &op, Path::Wait::warpgroup);
  resume_if_done(warp);
}

void Warpgroup::resume_if_done(Warp& warp) {
  Mask waiting = 0;
  std::size_t may_stay = 0;
  for (const Path& path : warp.paths()) {
    if (path.wait != Path::Wait::warpgroup) continue;
    waiting |= path.lanes;
    may_stay = path.op->at->count;
  }
  if (waiting != kAllLanes) return;

  Member& own = member(warp);
  const std::size_t due = own.groups.size() - std::min(own.groups.size(), may_stay);
  const std::uint64_t end = due > 0 ? own.groups[due - 1] : own.finished;
  if (std::ranges::min(members_ | std::views::transform(&Member::started)) < end) return;
  for (; own.finished < end; ++own.finished)
    operations_[own.finished - forgotten_].reads->note_wait(warp.view, kAllLanes);
  own.groups.erase(own.groups.begin(), own.groups.begin() + static_cast<std::ptrdiff_t>(due));
  for (; forgotten_ < std::ranges::min(members_ | std::views::transform(&Member::finished)); ++forgotten_)
    operations_.pop_front();
  for (const Path& path : warp.take_waiting(kAllLanes, Path::Wait::warpgroup))
    warp.divert(path.lanes, path.op + 1);
}

void Warpgroup::note_use(Warp& warp, const Instruction& at, Mask lanes) {
  Member& own = member(warp);
  for (unsigned i = 0; i < at.operands.size(); ++i) {
    Touch& touch = own.registers[at.operands[i].slot];
    if (touch.until > own.finished) {
      block_.journal.findings.add(Finding::Kind::async_hazard, at, touch.at, [&] {
        return fmt::format("{} {} a register of the wgmma at {}, before that has been waited for",
                           warp.who(first_lane(lanes)), i < at.results ? "writes" : "reads",
                           place_of(*touch.at));
      });
    } else {
      touch = {&at, i < at.results, own.fences};
    }
  }
}

/// A move is no access: ptxas leaves it out, or puts it where it is safe. What was read is not in the copy.
void Warpgroup::note_move(const Warp& warp, Slot to, Slot from) {
  std::vector<Touch>& registers = member(warp).registers;
  registers[to] = registers[from].writes ? registers[from] : Touch{};
}

}  // namespace warpmark::emulator
