// cp.async.bulk, the instruction of TMA: one thread copies a run of bytes, or a box of a tensor.
#include <fmt/core.h>

#include "harness/emulator/counts/traffic.hpp"
#include "harness/emulator/instructions/instructions.hpp"
#include "harness/emulator/instructions/load_store.hpp"
#include "harness/emulator/instructions/mbarrier.hpp"
#include "harness/emulator/machine/cluster.hpp"

namespace warpmark::emulator {
namespace {

/// The instruction's mode.
enum Route { kFromGlobal, kToGlobal, kBetweenBlocks, kMulticast = 4 };

/// Every form has all of these operands, with zeros for those that it lacks.
enum Operand { kTarget, kSource, kSize, kBarrier, kRanks, kCorner };

/// One thread's copy.
class Copy {
 public:
  Copy(Warp& warp, const Instruction& at, unsigned lane)
      : warp_(warp), at_(at), lane_(lane), route_(at.mode % kMulticast) {}

  /// `twins` are other lanes that start just the same store.
  void start(Mask twins) {
    for (const Register& operand : at_.operands)
      warp_.require_initialised(at_, operand, bit(lane_), "starts a bulk copy with");
    describe_box();
    // A suppressed finding drops the whole copy.
    if (route_ != kFromGlobal && !is_in_shared(kSource, Use::read)) return;
    if (route_ != kToGlobal && !is_in_shared(kTarget, Use::write)) return;
    if (route_ == kToGlobal) return store(twins);
    Cargo cargo(box_.bytes);
    std::shared_ptr<Transit> read;
    if (route_ == kFromGlobal) {
      read_rows(cargo);
    } else {
      read = read_shared(cargo, Transit::kNoQueue);
    }
    load(std::make_shared<const Cargo>(std::move(cargo)), read);
  }

 private:
  bool is_tensor() const { return at_.operands.size() > kCorner; }
  std::uint64_t value(std::size_t operand) const { return warp_.get(at_.operands[operand], lane_); }

  std::uint64_t address(Operand which) const {
    const std::uint64_t sum = value(which) + at_.offsets.at(which == kBarrier ? 2 : which);
    return at_.operands[which].width == Width::word ? static_cast<std::uint32_t>(sum) : sum;
  }

  [[noreturn]] void stop(Finding::Kind kind, const std::string& what) const {
    warp_.block.stop(kind, at_, fmt::format("{} gives a bulk copy {}", warp_.who(lane_), what));
  }

  Located locate(Space space, Use use, std::uint64_t place, unsigned bytes, unsigned alignment) const {
    Access access{&at_, use, bit(lane_), bytes};
    access.address[lane_] = place;
    return {warp_, space, access, alignment};
  }

  bool is_in_shared(Operand which, Use use) const {
    return locate(Space::shared, use, address(which), box_.bytes, is_tensor() ? 128 : kChunkBytes).lanes() !=
           0;
  }

  TensorMap read_map(std::uint64_t place) const {
    if (space_of(place) != Space::global && space_of(place) != Space::param)
      stop(Finding::Kind::out_of_bounds,
           "a tensor map in local or shared memory; pass it as a __grid_constant__");
    const Located where = locate(Space::generic, Use::read, place, sizeof(TensorMap), 64);
    TensorMap map{.seal = 0};
    if (where.lanes() != 0) std::memcpy(&map, where.data(lane_), sizeof map);
    if (!map.is_valid())
      stop(Finding::Kind::uninitialised, "a tensor map that cuTensorMapEncodeTiled did not make");
    return map;
  }

  void describe_box() {
    const std::uint64_t global = address(route_ == kToGlobal ? kTarget : kSource);
    const auto require_room = [&](std::uint64_t bytes) {
      if (bytes > shared_bytes_limit(warp_.block.grid.rules.arch))
        stop(Finding::Kind::out_of_bounds, fmt::format("{} bytes, which is more than a block has", bytes));
    };
    if (!is_tensor()) {
      const auto bytes = static_cast<unsigned>(value(kSize));
      require_room(bytes);
      if (bytes % kChunkBytes != 0)
        stop(Finding::Kind::misaligned, fmt::format("{} bytes, which is not a multiple of 16", bytes));
      if (bytes != 0) box_ = {.bytes = bytes, .row_bytes = bytes, .rows = {global}, .offsets = {0}};
      return;
    }
    const TensorMap map = read_map(global);
    std::vector<std::int32_t> corner;
    for (std::size_t i = kCorner; i < at_.operands.size(); ++i)
      corner.push_back(static_cast<std::int32_t>(value(i)));
    if (corner.size() != map.rank)
      stop(Finding::Kind::out_of_bounds,
           fmt::format("{} coordinates in a tensor of {} dimensions", corner.size(), map.rank));
    if (route_ == kToGlobal && std::ranges::min(corner) < 0)
      stop(Finding::Kind::out_of_bounds, "a negative coordinate, which only a load may have");
    if (std::int64_t{corner[0]} * map.element_bytes % kChunkBytes != 0)
      stop(Finding::Kind::misaligned,
           fmt::format("a box whose rows start at element {}, which is not at a multiple of 16 bytes",
                       corner[0]));
    require_room(map.box_bytes());
    box_ = map.box_at(corner, route_ == kToGlobal ? Use::write : Use::read);
  }

  /// Checks and counts the rows in global memory, and calls visit(data, states, offset in the box) for each.
  template <class Visit>
  void for_each_row(Use use, Visit visit) {
    std::size_t kept = 0;
    for (std::size_t i = 0; i < box_.rows.size(); ++i) {
      const Located row = locate(Space::global, use, box_.rows[i], box_.row_bytes, kChunkBytes);
      if (row.lanes() == 0) continue;
      visit(row.data(lane_), row.states(lane_), box_.offsets[i]);
      box_.rows[kept] = box_.rows[i];
      box_.offsets[kept++] = box_.offsets[i];
    }
    box_.rows.resize(kept);
    warp_.block.tally.add_bulk(at_, use, row_sectors(box_.rows, box_.row_bytes));
    record_rows(warp_, lane_, at_, box_, use, Access::Bulk::starts);
  }

  void read_rows(Cargo& cargo) {
    for_each_row(Use::read, [&](const std::byte* data, const State* states, std::uint32_t offset) {
      std::memcpy(&cargo.values[offset], data, box_.row_bytes);
      if (states != nullptr) std::memcpy(&cargo.states[offset], states, box_.row_bytes);
    });
  }

  /// A swizzle moves chunks only within their row, so the box fills the same bytes with it as without.
  std::shared_ptr<Transit> begin_in(SharedMemory& shared, std::uint32_t first, Use use,
                                    unsigned queue) const {
    std::vector<std::uint32_t> chunks(box_.bytes / kChunkBytes);
    for (std::uint32_t i = 0; i < chunks.size(); ++i) chunks[i] = first + i * kChunkBytes;
    auto transit = std::make_shared<Transit>(at_, use, queue);
    shared.begin(warp_.view, lane_, transit, chunks);
    return transit;
  }

  std::shared_ptr<Transit> read_shared(Cargo& cargo, unsigned queue) const {
    SharedMemory& shared = warp_.block.shared;
    const auto from = static_cast<std::uint32_t>(address(kSource));
    if (from / kSharedWindowBytes != warp_.block.rank)
      stop(Finding::Kind::out_of_bounds, "a source in another block");
    for (std::uint32_t offset = 0; offset < box_.bytes; offset += kChunkBytes) {
      const std::uint32_t place = swizzled(from + offset, box_.swizzle_bytes);
      std::memcpy(&cargo.values[offset], shared.data(place), kChunkBytes);
      std::memcpy(&cargo.states[offset], shared.states(place), kChunkBytes);
    }
    return begin_in(shared, from, Use::read, queue);
  }

  void load(const std::shared_ptr<const Cargo>& cargo, const std::shared_ptr<Transit>& read) const {
    Cluster& cluster = warp_.block.cluster;
    const std::uint64_t target = address(kTarget);
    const std::uint64_t barrier = address(kBarrier);
    const Mask ranks = at_.mode >= kMulticast ? value(kRanks) & 0xFFFFU : bit(target / kSharedWindowBytes);
    if (ranks >> cluster.blocks.size() != 0)
      stop(Finding::Kind::out_of_bounds, "a block that the cluster does not have");
    if (barrier / kSharedWindowBytes != target / kSharedWindowBytes)
      stop(Finding::Kind::out_of_bounds, "an mbarrier in another block than its target");

    std::vector<BulkLoad*> started;
    for (const unsigned rank : LanesOf(ranks)) {
      Block& host = *cluster.blocks[rank];
      const auto there = [&](std::uint64_t own) -> std::uint32_t {
        return host.shared.window() + own % kSharedWindowBytes;
      };
      cluster.note_visit(warp_, bit(lane_), at_, host);
      BulkLoad& load = mbarrier_at(warp_, at_, bit(lane_), there(barrier))
                           .loads.emplace_back(BulkLoad{cargo, there(target), box_.swizzle_bytes});
      load.transits.push_back(begin_in(host.shared, load.to, Use::write, Transit::kNoQueue));
      if (read) load.transits.push_back(read);
      // Marked as written: a read that comes too early is a finding already.
      std::memset(host.shared.data(load.to), kPoison, box_.bytes);
      std::memset(host.shared.states(load.to), kWritten, box_.bytes);
      started.push_back(&load);
    }
    const Knowledge done = warp_.view.release(bit(lane_));
    for (BulkLoad* load : started) load->knowledge = done;
    warp_.block.note_progress();
  }

  void store(Mask twins) {
    const unsigned thread = warp_.index * kLanes + lane_;
    Cargo cargo(box_.bytes);
    std::shared_ptr<Transit> read = read_shared(cargo, thread);
    for_each_row(Use::write, [&](std::byte* data, State* states, std::uint32_t offset) {
      require_written(cargo, offset);
      std::memset(data, kPoison, box_.row_bytes);
      if (states != nullptr) std::memset(states, kWritten, box_.row_bytes);
    });
    for (const unsigned twin : LanesOf(twins))
      warp_.block.bulk_groups[warp_.index * kLanes + twin].start({}, {}, read);
    warp_.block.bulk_groups[thread].start(std::move(box_), std::move(cargo.values), std::move(read));
  }

  /// A chunk at a time, since part of one may be padding.
  void require_written(const Cargo& cargo, std::uint32_t row) const {
    for (std::uint32_t offset = row; offset < row + box_.row_bytes; offset += kChunkBytes) {
      if (is_partly_written(&cargo.states[offset], kChunkBytes)) continue;
      warp_.block.journal.findings.add(Finding::Kind::uninitialised, at_, &at_, [&] {
        return fmt::format(
            "{} copies {} to global memory, and it is uninitialised", warp_.who(lane_),
            warp_.block.describe(Space::shared, swizzled(address(kSource) + offset, box_.swizzle_bytes)));
      });
      return;
    }
  }

  Warp& warp_;
  const Instruction& at_;
  unsigned lane_;
  int route_;
  Box box_;
};

/// CUTLASS has a whole warp start each store. Writes of the same values do not race, so those count as one.
const Op* start_copy(Warp& warp, const Op& op, Mask lanes) {
  const Instruction& at = *op.at;
  while (lanes != 0) {
    const unsigned lane = first_lane(lanes);
    lanes &= ~bit(lane);
    Mask twins = 0;
    for (const unsigned other : LanesOf(at.mode == kToGlobal ? lanes : 0)) {
      const auto agree = [&](Register operand) {
        return warp.get(operand, other) == warp.get(operand, lane);
      };
      twins |= std::ranges::all_of(at.operands, agree) ? bit(other) : 0;
    }
    Copy(warp, at, lane).start(twins);
    lanes &= ~twins;
  }
  return &op + 1;
}

const Op* commit(Warp& warp, const Op& op, Mask lanes) {
  for (const unsigned lane : LanesOf(lanes)) warp.block.bulk_groups[warp.index * kLanes + lane].commit();
  return &op + 1;
}

/// With a mode of 1 it waits only until the sources have been read.
const Op* wait(Warp& warp, const Op& op, Mask lanes) {
  for (const unsigned lane : LanesOf(lanes))
    warp.block.bulk_groups[warp.index * kLanes + lane].wait(warp, lane, op.at->count, op.at->mode == 1);
  return &op + 1;
}

/// The target's space comes first.
Route take_route(Decoder& d) {
  enum { kGlobal, kOwn, kCluster };
  const int to = d.require({"global", "shared::cta", "shared::cluster"});
  const int from = d.require({"global", "shared::cta"});
  if (to == from) d.refuse();
  d.require({to == kGlobal ? "bulk_group" : "mbarrier::complete_tx::bytes"});
  d.at.reaches_cluster = to == kCluster;
  return to == kGlobal ? kToGlobal : from == kGlobal ? kFromGlobal : kBetweenBlocks;
}

void decode_copy(Decoder& d) {
  Instruction& at = d.at;
  const bool is_tensor = d.take("tensor");
  const std::size_t dimensions = is_tensor ? 1 + d.require({"1d", "2d", "3d", "4d", "5d"}) : 0;
  if (is_tensor) d.take("tile");
  const Route route = take_route(d);
  const bool multicasts = route == kFromGlobal && at.reaches_cluster && d.take("multicast::cluster");
  at.mode = route + (multicasts ? kMulticast : 0);

  std::vector<Register> corner;
  for (const bool is_global : {route == kToGlobal, route == kFromGlobal}) {
    if (is_global && is_tensor) {
      corner = d.tensor_address();
    } else {
      d.address(is_global ? Space::global : Space::shared);
    }
  }
  if (corner.size() != dimensions) d.refuse();
  const Register zero = d.literal(0);
  d.add_input(is_tensor ? zero : d.value(d.next(), Type::u32));
  if (route == kToGlobal) {
    d.add_input(zero);
  } else {
    d.address(Space::shared);
  }
  d.add_input(multicasts ? d.value(d.next(), Type::b16) : zero);
  for (const Register& coordinate : corner) d.add_input(coordinate);
  take_cache_hints(d);

  Program& program = d.linker().program;
  program.uses_async_proxy = true;
  program.uses_clusters = program.uses_clusters || at.reaches_cluster;
  at.space = Space::shared;
  at.agent = Agent::async_proxy;
  at.handler = start_copy;
}

}  // namespace

void decode_bulk_copy(Decoder& decoder) {
  Instruction& at = decoder.at;
  decoder.needs_arch(90);
  at.spread = Spread::own;
  if (decoder.take("commit_group")) {
    at.handler = commit;
  } else if (decoder.take("wait_group")) {
    at.mode = decoder.take("read") ? 1 : 0;
    at.count = decoder.immediate();
    at.handler = wait;
  } else if (decoder.take("prefetch")) {
    decoder.ignore_hints({"L2", "global", "tensor", "tile", "1d", "2d", "3d", "4d", "5d"});
    while (decoder.operands_left() > 0) decoder.next();
    at.handler = go_on;
  } else {
    decode_copy(decoder);
  }
}

}  // namespace warpmark::emulator
