// What the threads of a warp or a block do together: shuffles, votes, reductions and barriers.
#include "harness/emulator/instructions/instructions.hpp"
#include "harness/emulator/instructions/lanewise.hpp"
#include "harness/emulator/machine/block.hpp"
#include "harness/emulator/machine/meeting.hpp"

namespace warpmark::emulator {
namespace {

using enum Type;
using Bits = std::uint64_t;

void shuffle(Meeting& meeting) {
  enum Direction { kUp, kDown, kButterfly, kIndex };
  const int direction = meeting.at().mode;
  const PerLane<Bits> values = meeting.gather(0);
  const PerLane<Bits> amounts = meeting.gather(1);
  const PerLane<Bits> shapes = meeting.gather(2);
  const Mask tainted = meeting.tainted(0);
  PerLane<Bits> results{};
  PerLane<Bits> in_range{};
  Mask undefined = meeting.tainted(1);
  for (const unsigned lane : LanesOf(meeting.lanes)) {
    const auto self = static_cast<int>(lane);
    const auto amount = static_cast<int>(amounts[lane] % kLanes);
    const auto segment = static_cast<int>(shapes[lane] >> 8U & 31U);
    const int bound = (self & segment) | (static_cast<int>(shapes[lane] % kLanes) & ~segment);
    const std::array sources{self - amount, self + amount, self ^ amount,
                             (self & segment) | (amount & ~segment)};
    in_range[lane] = (direction == kUp ? sources[kUp] >= bound : sources.at(direction) <= bound) ? 1 : 0;
    const unsigned source = in_range[lane] != 0 ? sources.at(direction) : lane;
    const bool is_there = has(meeting.members(lane), source);
    results[lane] = is_there ? values[source] : ~0ULL;
    undefined |= !is_there || has(tainted, source) ? bit(lane) : 0;
  }
  meeting.set_taint(0, undefined, 0);
  meeting.set_taint(1, 0, 0);
  meeting.scatter(0, results);
  meeting.scatter(1, in_range);
}

/// Gives each lane `combine(values, its members, lane)`. The result is uninitialised if a member's value is.
template <class Combine>
void combine_members(Meeting& meeting, Combine combine) {
  const PerLane<Bits> values = meeting.gather(0);
  const Mask tainted = meeting.tainted(0);
  PerLane<Bits> results{};
  Mask undefined = 0;
  for (const unsigned lane : LanesOf(meeting.lanes)) {
    results[lane] = combine(values, meeting.members(lane), lane);
    undefined |= (meeting.members(lane) & tainted) != 0 ? bit(lane) : 0;
  }
  meeting.set_taint(0, undefined, 0);
  meeting.scatter(0, results);
}

Mask lanes_with(const PerLane<Bits>& values, Bits wanted) {
  Mask found = 0;
  for (unsigned lane = 0; lane < kLanes; ++lane) found |= values[lane] == wanted ? bit(lane) : 0;
  return found;
}

void vote(Meeting& meeting) {
  combine_members(
      meeting, [mode = meeting.at().mode](const PerLane<Bits>& values, Mask members, unsigned) -> Bits {
        const Mask ballot = lanes_with(values, 1) & members;
        const std::array verdicts{ballot == members, ballot != 0, ballot == members || ballot == 0};
        return mode == 3 ? ballot : static_cast<Bits>(verdicts.at(mode));
      });
}

void match(Meeting& meeting) {
  PerLane<Bits> all_agree{};
  combine_members(meeting, [&](const PerLane<Bits>& values, Mask members, unsigned lane) -> Bits {
    const Mask same = lanes_with(values, values[lane]) & members;
    all_agree[lane] = same == members ? 1 : 0;
    return meeting.at().mode == 0 || same == members ? same : 0;
  });
  meeting.set_taint(1, 0, 0);
  meeting.scatter(1, all_agree);
}

void reduce(Meeting& meeting) {
  combine_members(meeting, [&at = meeting.at()](const PerLane<Bits>& values, Mask members, unsigned) {
    const auto value = [&](unsigned lane) {
      return static_cast<std::int64_t>(extended(values[lane], at.type));
    };
    std::int64_t total = value(first_lane(members));
    for (const unsigned lane : LanesOf(members & (members - 1))) {
      const std::int64_t x = value(lane);
      total =
          std::array{total + x, std::min(total, x), std::max(total, x), total & x, total | x, total ^ x}.at(
              at.mode);
    }
    return static_cast<Bits>(total);
  });
}

void elect(Meeting& meeting) {
  PerLane<Bits> leaders{};
  PerLane<Bits> leads{};
  for (const unsigned lane : LanesOf(meeting.lanes)) {
    leaders[lane] = first_lane(meeting.members(lane));
    leads[lane] = leaders[lane] == lane ? 1 : 0;
  }
  meeting.set_taint(0, 0, 0);
  meeting.set_taint(1, 0, 0);
  meeting.scatter(0, leaders);
  meeting.scatter(1, leads);
}

/// The rest of an instruction that ends in the mask of its members.
void take_members(Decoder& d, void (*together)(Meeting&)) {
  d.require({"sync"});
  d.input(b32);
  d.at.names_members = true;
  d.at.together = together;
  d.at.spread = Spread::own;
  d.at.handler = meet;
}

void decode_shuffle(Decoder& d) {
  d.at.mode = d.require({"up", "down", "bfly", "idx"});
  d.result_pair(d.type({b32}));
  d.inputs(b32, 3);
  take_members(d, shuffle);
}

void decode_vote(Decoder& d) {
  d.at.mode = d.require({"all", "any", "uni", "ballot"});
  d.result(d.type({pred, b32}));
  d.input(pred);
  take_members(d, vote);
}

void decode_match(Decoder& d) {
  d.at.mode = d.require({"any", "all"});
  d.result_pair(b32);
  d.input(d.at.type = d.type({b32, b64}));
  take_members(d, match);
}

void decode_reduction(Decoder& d) {
  d.needs_arch(80);
  d.at.mode = d.require({"add", "min", "max", "and", "or", "xor"});
  d.result(d.at.type = d.type({b32, u32, s32}));
  d.input(d.at.type);
  take_members(d, reduce);
}

void decode_election(Decoder& d) {
  d.needs_arch(90);
  d.result_pair(b32);
  take_members(d, elect);
}

void decode_active_mask(Decoder& d) {
  d.result(d.type({b32}));
  d.at.handler = [](Warp& warp, const Op& op, Mask lanes) {
    warp.set_all(op.at->operands[0], lanes, lanes);
    return &op + 1;
  };
}

/// Inputs: the barrier's number, how many threads take part, and a vote.
const Op* arrive(Warp& warp, const Op& op, Mask lanes) {
  const std::span<const Register> in = op.at->inputs();
  for (const Register& input : in) warp.require_initialised(*op.at, input, lanes, "brings to a barrier");
  if (op.at->results > 0) warp.taint.set(op.at->operands[0], lanes, 0, {});
  const unsigned lane = first_lane(lanes);
  warp.block.barriers.arrive(warp, op, lanes, warp.get(in[0], lane), warp.get(in[1], lane),
                             warp.predicate(in[2].slot));
  return &op + 1;
}

void decode_barrier(Decoder& d) {
  if (d.take("cluster")) return decode_cluster_barrier(d);
  if (d.take("warp"))
    return take_members(d, [](Meeting& meeting) {
      for (Mask left = meeting.lanes; left != 0; left &= ~meeting.members(first_lane(left)))
        order_lanes(meeting.warp, meeting.members(first_lane(left)));
    });
  d.take("cta");
  int mode = d.require({"sync", "arrive", "red"});
  const bool votes = mode == Barriers::count_true;
  if (votes) {
    mode += d.require({"popc", "and", "or"});
    d.result(d.type({u32, pred}));
  }
  d.input(u32);
  d.add_input(d.operands_left() > (votes ? 1 : 0) ? d.value(d.next(), u32) : d.literal(0));
  d.add_input(votes ? d.value(d.next(), pred) : d.literal(0, pred));
  d.at.mode = mode + (d.take("aligned") || d.opcode() == "bar" ? Barriers::kAligned : 0);
  d.at.spread = Spread::own;
  d.at.handler = arrive;
}

}  // namespace

Opcodes collective_opcodes() {
  return {{"shfl", decode_shuffle},    {"vote", decode_vote},      {"match", decode_match},
          {"redux", decode_reduction}, {"elect", decode_election}, {"activemask", decode_active_mask},
          {"bar", decode_barrier},     {"barrier", decode_barrier}};
}

}  // namespace warpmark::emulator
