#include "harness/emulator/instructions/async_copy.hpp"

#include "harness/emulator/instructions/instructions.hpp"
#include "harness/emulator/instructions/load_store.hpp"
#include "harness/emulator/instructions/mbarrier.hpp"

namespace warpmark::emulator {
namespace {

Access target_of(const AsyncCopy& copy, Mask lanes) {
  return {copy.at, Use::write, lanes, copy.at->count, copy.to};
}

/// Reads the first `bytes` of each of `lanes`' sources.
void fetch(Warp& warp, AsyncCopy& copy, Mask lanes, unsigned bytes) {
  const Instruction& at = *copy.at;
  Located source(warp, Space::global,
                 access_at(warp, at, at.operands[1], at.offsets[1], Use::read, lanes, bytes), at.count);
  source.count();
  Transfer got;
  const bool is_written = source.read(got.values.data(), got.states.data());
  for (const unsigned lane : LanesOf(lanes)) {
    std::memcpy(&copy.values[lane * at.count], &got.values[lane * bytes], bytes);
    if (!is_written) std::memcpy(&copy.states[lane * at.count], &got.states[lane * bytes], bytes);
  }
}

/// Operands: target, source, and how much of it to read, or whether to read none. Zeros fill the rest.
const Op* start_copy(Warp& warp, const Op& op, Mask lanes) {
  const Instruction& at = *op.at;
  const Register limit = at.operands[2];
  warp.require_initialised(at, limit, lanes, "takes a size from");
  const Access access = access_at(warp, at, at.operands[0], at.offsets[0], Use::write, lanes, at.count);
  Located target(warp, Space::shared, access);
  target.count();
  AsyncCopy& copy =
      warp.copies.emplace_back(AsyncCopy{&at, target.lanes(), access.address, warp.committed_groups, {}, {}});
  copy.states.fill(kWritten);

  std::array<Mask, AsyncCopy::kMostBytes + 1> by_size{};
  for (const unsigned lane : LanesOf(copy.lanes)) {
    const std::uint64_t given = warp.get(limit, lane);
    const std::uint64_t size = limit.width == Width::predicate ? (1 - given) * at.count : given;
    if (size > at.count)
      warp.block.stop(Finding::Kind::out_of_bounds, at,
                      warp.who(lane) + " gives cp.async a source larger than its target");
    by_size[size] |= bit(lane);
  }
  for (unsigned size = 1; size <= at.count; ++size) {
    if (by_size[size] != 0) fetch(warp, copy, by_size[size], size);
  }

  target.refuse_copies_in_flight();
  target.check_races(copy.values.data());
  for (const unsigned lane : LanesOf(copy.lanes)) {
    std::memset(target.data(lane), kPoison, at.count);
    std::memset(target.states(lane), kInFlight, at.count);
  }
  return &op + 1;
}

const Op* commit(Warp& warp, const Op& op, Mask lanes) {
  for (const unsigned lane : LanesOf(lanes)) ++warp.committed_groups[lane];
  return &op + 1;
}

/// Lands all but the latest `mode` groups.
const Op* wait_for_groups(Warp& warp, const Op& op, Mask lanes) {
  const auto may_stay = static_cast<std::uint32_t>(op.at->mode);
  for (AsyncCopy& copy : warp.copies) {
    Mask due = 0;
    for (const unsigned lane : LanesOf(copy.lanes & lanes))
      due |= warp.committed_groups[lane] - copy.group[lane] > may_stay ? bit(lane) : 0;
    if (due == 0) continue;
    // It counts as written now, so other threads need a barrier after the wait.
    Located(warp, Space::shared, target_of(copy, due)).check_races(copy.values.data());
    land(warp, copy, due);
    copy.lanes &= ~due;
  }
  while (!warp.copies.empty() && warp.copies.front().lanes == 0) warp.copies.pop_front();
  for (auto& [address, barrier] :
       warp.block.mbarriers) {  // they hold copies whose groups are no longer known
    while (!barrier.promises.empty()) keep_promise(warp, barrier);
  }
  return &op + 1;
}

const Op* wait_for_all(Warp& warp, const Op& op, Mask lanes) {
  commit(warp, op, lanes);
  return wait_for_groups(warp, op, lanes);
}

void decode_copy(Decoder& d) {
  Instruction& at = d.at;
  d.require({"async"});
  if (d.take("bulk")) return decode_bulk_copy(d);
  d.needs_arch(80);
  d.linker().program.copies_asynchronously = true;
  at.spread = Spread::own;
  if (d.take("mbarrier")) return decode_promise(d);
  if (const int which = d.choose({"commit_group", "wait_group", "wait_all"}); which >= 0) {
    at.handler = std::array{commit, wait_for_groups, wait_for_all}.at(which);
    at.mode = which == 1 ? static_cast<std::uint16_t>(d.immediate()) : 0;
    return;
  }
  d.require({"ca", "cg"});
  d.require({"shared", "shared::cta"});
  d.require({"global"});
  d.address(Space::shared);
  d.address(Space::global);
  at.count = d.immediate();
  if (at.count != 4 && at.count != 8 && at.count != 16) d.refuse();
  const bool has_policy = d.take("L2::cache_hint");
  if (d.operands_left() > (has_policy ? 1 : 0)) {
    const std::vector<Register> named = d.names().registers(d.peek().name, d.scope());
    d.input(!named.empty() && named[0].width == Width::predicate ? Type::pred : Type::u32);
  } else {
    d.add_input(d.literal(at.count));
  }
  if (has_policy) d.next();
  take_cache_hints(d);
  at.space = Space::shared;
  at.agent = Agent::cp_async;
  at.handler = start_copy;
}

}  // namespace

void land(Warp& warp, const AsyncCopy& copy, Mask lanes) {
  const unsigned bytes = copy.at->count;
  SharedMemory& shared = warp.block.shared;
  for (const unsigned lane : LanesOf(lanes)) {
    std::memcpy(shared.data(copy.to[lane]), &copy.values[lane * bytes], bytes);
    std::memcpy(shared.states(copy.to[lane]), &copy.states[lane * bytes], bytes);
  }
}

Opcodes async_copy_opcodes() { return {{"cp", decode_copy}}; }

}  // namespace warpmark::emulator
