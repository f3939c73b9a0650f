#include "harness/emulator/machine/warp.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "harness/emulator/instructions/lanewise.hpp"
#include "harness/emulator/machine/cluster.hpp"
#include "harness/emulator/machine/meeting.hpp"

namespace warpmark::emulator {

Warp::Warp(Block& owner, unsigned number)
    : block(owner),
      program(owner.grid.program),
      index(number),
      taint(program.slots),
      registers_(program.slots) {
  for (const Program::Literal& literal : program.literals)
    set_all(literal.where, kAllLanes,
            literal.value + (literal.is_shared_address ? block.shared.window() : 0));
  for (const auto& [which, slot] : program.specials) {
    for (unsigned lane = 0; lane < kLanes; ++lane) set({slot}, lane, special_value(which, lane));
  }
}

std::uint32_t Warp::special_value(Special which, unsigned lane) const {
  using enum Special;
  const Grid& grid = block.grid;
  const auto axis = [&](Special x) { return static_cast<std::size_t>(which) - static_cast<std::size_t>(x); };
  if (which <= tid_z) return coordinates(index * kLanes + lane, grid.launch.block).at(axis(tid_x));
  if (which <= ntid_z) return grid.launch.block.at(axis(ntid_x));
  if (which <= ctaid_z) return coordinates(block.number, grid.launch.grid).at(axis(ctaid_x));
  if (which <= nctaid_z) return grid.launch.grid.at(axis(nctaid_x));
  if (which >= clusterid_x) return cluster_value(which);
  const Mask below = bit(lane) - 1;
  const std::array<std::uint64_t, 14> rest{lane,
                                           index,
                                           kLanes,
                                           block.number % grid.rules.sms,
                                           grid.rules.sms,
                                           bit(lane),
                                           below,
                                           below | bit(lane),
                                           ~(below | bit(lane)),
                                           ~below,
                                           grid.launch.workspace >> 32U,
                                           grid.launch.workspace,
                                           grid.launch.dynamic_shared_bytes,
                                           program.static_shared_bytes + grid.launch.dynamic_shared_bytes};
  return rest.at(axis(laneid));
}

std::uint32_t Warp::cluster_value(Special which) const {
  const Launch& launch = block.grid.launch;
  const Extent size = launch.cluster_size();
  const Extent scalars{block.rank, static_cast<std::uint32_t>(volume(size)), launch.cluster ? kAllLanes : 0};
  const std::array all{coordinates(block.cluster.number, launch.grid_of_clusters()),
                       launch.grid_of_clusters(), coordinates(block.rank, size), size, scalars};
  const auto place = static_cast<std::size_t>(which) - static_cast<std::size_t>(Special::clusterid_x);
  return all.at(place / 3).at(place % 3);
}

void Warp::start() {
  const std::uint64_t threads =
      std::min<std::uint64_t>(volume(block.grid.launch.block) - index * kLanes, kLanes);
  alive = static_cast<Mask>((std::uint64_t{1} << threads) - 1);
  for (const auto& [which, slot] : program.specials) {
    if ((which >= Special::ctaid_x && which <= Special::ctaid_z) || which == Special::smid ||
        (which >= Special::clusterid_x && which <= Special::clusterid_z))
      set_all({slot}, kAllLanes, special_value(which, 0));
  }
  const Routine& kernel = program.routines.back();
  set_all({kernel.frame, Width::double_word}, kAllLanes, 0);
  for (const Register& unwritten : kernel.read_before_written) set_all(unwritten, kAllLanes, ~0ULL);
  for (unsigned lane = 0; lane < kLanes && (kernel.frame_bytes > 0 || !program.calls.empty()); ++lane) {
    stacks[lane].frames.clear();
    stacks[lane].resize(0);
    stacks[lane].resize(kernel.frame_bytes);
  }
  paths_ = {{op_at(kernel.entry), alive}};
  taint.clear();
  view = {.block = static_cast<std::uint32_t>(block.number), .warp = index};
  if (std::exchange(has_fenced, false)) fenced_in_block = fenced = {};
  glimpsed.reset();
  carries = 0;
  copies.clear();
  committed_groups = {};
  last_store = nullptr;
  polled_ = 0;
  polled_before_ = {};
}

void Warp::set_all(Register target, Mask lanes, std::uint64_t value) {
  if (target.width == Width::predicate) {
    predicate(target.slot) = (predicate(target.slot) & ~lanes) | ((value & 1U) != 0 ? lanes : 0);
  } else if (target.width == Width::word) {
    put<std::uint32_t>(*this, target.slot, lanes, [=](unsigned) { return value; });
  } else {
    put<std::uint64_t>(*this, target.slot, lanes, [=](unsigned) { return value; });
  }
}

bool Warp::can_run() const {
  return std::ranges::any_of(paths_, [](const Path& path) { return path.wait <= Path::Wait::next_turn; });
}

void Warp::take_turn() {
  constexpr unsigned kLoopsPerTurn = 1U << 14U;
  loops_left_ = kLoopsPerTurn;
  for (Path& path : paths_) {
    if (path.wait == Path::Wait::next_turn) path.wait = Path::Wait::nothing;
  }
  while (const Op* op = resume()) run(op);
}

/// Makes the path that is furthest behind the running one. Null if all wait.
const Op* Warp::resume() {
  const auto lowest = [this] {
    const Op* op = program.ops.data() + program.ops.size();
    for (const Path& path : paths_) op = path.wait == Path::Wait::nothing ? std::min(op, path.op) : op;
    return op;
  };
  const Op* op = lowest();
  std::erase_if(paths_, [&](const Path& path) {
    const bool joins = path.wait == Path::Wait::nothing && path.op == op;
    active_ |= joins ? path.lanes : 0;
    return joins;
  });
  limit_ = lowest();
  return active_ != 0 ? op : nullptr;
}

void Warp::run(const Op* op) {
  const Op* const first = program.ops.data();
  std::uint64_t* const executed = block.tally.executed.data();
  while (op < limit_) {
    ++executed[op - first];
    Mask lanes = active_;
    if (op->guard != Op::kNoGuard)
      lanes &= op->guard_is_negated ? ~predicate(op->guard) : predicate(op->guard);
    if (taint.any()) [[unlikely]]
      spread_taint(*op, lanes);
    op = lanes != 0 ? op->run(*this, *op, lanes) : op + 1;
  }
  if (active_ != 0) paths_.push_back({op, std::exchange(active_, 0)});
}

void Warp::spread_taint(const Op& op, Mask lanes) {
  if (op.guard != Op::kNoGuard)
    require_initialised(*op.at, {op.guard, Width::predicate}, active_, "branches on");
  taint.spread(*this, *op.at, lanes);
}

void Warp::divert(Mask lanes, const Op* op, Path::Wait wait) {
  if (lanes == 0) return;
  active_ &= ~lanes;
  paths_.push_back({op, lanes, wait});
  if (active_ == 0) {
    limit_ = program.ops.data();
  } else if (wait == Path::Wait::nothing) {
    limit_ = std::min(limit_, op);
  }
}

std::vector<Path> Warp::take_waiting(Mask lanes, Path::Wait wait) {
  std::vector<Path> taken;
  for (Path& path : paths_) {
    if (path.wait != wait || (path.lanes & lanes) == 0) continue;
    taken.push_back({path.op, path.lanes & lanes});
    path.lanes &= ~lanes;
  }
  std::erase_if(paths_, [](const Path& path) { return path.lanes == 0; });
  return taken;
}

void Warp::exit(Mask lanes) {
  alive &= ~lanes;
  active_ &= ~lanes;
  if (active_ == 0) limit_ = program.ops.data();
  block.note_progress();
  hold_meetings(*this);
  block.barriers.note_exit(*this, lanes);
  block.cluster.barrier.note_exit();
}

bool Warp::should_yield() {
  if (polled_ != 0) {
    const std::uint64_t seen = std::exchange(polled_, 0);
    if (std::exchange(polled_before_[seen >> 58U], seen) == seen) {
      block.note_spin();
      return true;
    }
  }
  if (loops_left_ > 0) --loops_left_;
  if (loops_left_ == 0) block.note_progress();
  return loops_left_ == 0;
}

std::string Warp::who(unsigned lane) const { return block.grid.who(block.number, index * kLanes + lane); }

void Warp::report_uninitialised(const Instruction& at, Register source, Mask lanes, const char* used_as) {
  const Origin origin = taint.origin(source.slot);
  const auto kind = origin.was_in_flight ? Finding::Kind::async_hazard : Finding::Kind::uninitialised;
  Finding& finding = block.journal.findings.add(kind, at, origin.at, [&] {
    const std::string use = fmt::format("{} {} a value", who(first_lane(taint.of(source) & lanes)), used_as);
    if (origin.space == Space::reg)
      return fmt::format("{} that was shuffled at {} from a lane that took no part", use,
                         place_of(*origin.at));
    return fmt::format(
        "{} that was read at {} from {}, {}", use, place_of(*origin.at),
        block.describe(origin.space, origin.address),
        origin.was_in_flight ? "before the cp.async to it was waited for" : "which is uninitialised");
  });
  finding.rests_on_block_order = origin.space == Space::global;
  taint.set(source, lanes, 0, origin);  // said once is enough
}

}  // namespace warpmark::emulator
