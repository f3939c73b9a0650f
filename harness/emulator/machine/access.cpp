#include "harness/emulator/machine/access.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>

#include "harness/emulator/machine/cluster.hpp"
#include "harness/support/text/strings.hpp"

namespace warpmark::emulator {
namespace {

constexpr std::uint64_t kAllWritten = 0x0101010101010101;

/// The bits by which some of these states differ from kWritten.
template <class Size>
std::uint64_t unwritten_bits(const State* states, Size bytes) {
  std::uint64_t found = 0;
  for (unsigned done = 0; done < bytes; done += 8) {
    std::uint64_t word = kAllWritten;
    std::memcpy(&word, states + done, std::min<unsigned>(8, bytes - done));
    found |= word ^ kAllWritten;
  }
  return found;
}

}  // namespace

Access access_at(Warp& warp, const Instruction& at, Register base, std::uint64_t offset, Use use, Mask lanes,
                 unsigned bytes) {
  warp.require_initialised(at, base, lanes, "takes an address from");
  Access access;  // its addresses are filled below
  access.at = &at;
  access.use = use;
  access.lanes = lanes;
  access.bytes = bytes;
  if (base.width == Width::word) {
    const auto* bases = warp.values<std::uint32_t>(base.slot);
    for (unsigned lane = 0; lane < kLanes; ++lane)
      access.address[lane] = bases[lane] + static_cast<std::uint32_t>(offset);
  } else {
    const auto* bases = warp.values<std::uint64_t>(base.slot);
    for (unsigned lane = 0; lane < kLanes; ++lane) access.address[lane] = bases[lane] + offset;
  }
  return access;
}

Located::Located(Warp& warp, Space space, const Access& access, unsigned alignment)
    : warp_(warp), access_(access) {
  if (access.lanes == 0) return;
  is_uniform_ = locate_all_at_once(space, alignment);
  if (is_uniform_) return;
  for (const unsigned lane : LanesOf(access.lanes)) locate_one(space, lane, alignment);
}

Located::Region Located::region_of(Space space, unsigned lane) const {
  Block& block = warp_.block;
  const std::uint64_t address = access_.address[lane];
  if (space == Space::shared) {
    Block* owner = &block;
    if (address / kSharedWindowBytes != block.rank) [[unlikely]] {
      const bool may_reach = access_.at->reaches_cluster || access_.at->space == Space::generic;
      owner = may_reach ? block.cluster.owner_of(address) : nullptr;
    }
    const SharedArray* array = owner != nullptr ? owner->shared.array_at(address) : nullptr;
    if (array == nullptr) return {};
    return {array->address, array->bytes, owner->shared.data(array->address),
            owner->shared.states(array->address)};
  }
  if (space == Space::local) {
    Stack& stack = warp_.stacks[lane];
    return {0, stack.bytes.size(), stack.bytes.data(), stack.states.data()};
  }
  if (space == Space::param) {
    const std::vector<std::byte>& parameters = block.grid.launch.parameters;
    return writes(access_.use) ? Region{}
                               : Region{0, parameters.size(), const_cast<std::byte*>(parameters.data())};
  }
  Allocation* allocation = block.grid.memory.find(address);
  if (allocation == nullptr || (allocation->is_constant && writes(access_.use))) return {};
  const std::uint64_t skipped = allocation->usable_address - allocation->address;
  return {allocation->usable_address, allocation->usable_bytes, allocation->data + skipped,
          allocation->states.empty() ? nullptr : allocation->states.data() + skipped,
          allocation->is_constant};
}

/// The usual case, in vector code: every lane is aligned, and within the same array or allocation.
bool Located::locate_all_at_once(Space space, unsigned alignment) {
  PerLane<std::uint64_t>& addresses = access_.address;
  const std::uint64_t first = addresses[first_lane(access_.lanes)];
  for (const unsigned lane : LanesOf(~access_.lanes)) addresses[lane] = first;
  std::uint64_t window = 0;
  if (space == Space::generic) {
    space = space_of(first);
    window = window_of(space);
  }
  if (space == Space::local) return false;
  addresses[0] -= window;
  const Region region = region_of(space, 0);
  addresses[0] += window;
  if (region.bytes < access_.bytes) return false;

  std::uint64_t low_bits = 0;
  std::uint64_t signs = 0;
  for (const std::uint64_t address : addresses) {
    const std::uint64_t offset = address - window - region.address;
    low_bits |= address;
    signs |= offset | (region.bytes - access_.bytes - offset);
  }
  if (signs >> 63U != 0 || (low_bits & (alignment - 1)) != 0) return false;

  for (std::uint64_t& address : addresses) address -= window;
  for (unsigned lane = 0; lane < kLanes; ++lane)
    data_[lane] = region.data + (addresses[lane] - region.address);
  if (region.states == nullptr) {
    states_.fill(nullptr);
  } else {
    for (unsigned lane = 0; lane < kLanes; ++lane)
      states_[lane] = region.states + (addresses[lane] - region.address);
  }
  if (space == Space::shared) shared_ = access_.lanes;
  if (space == Space::global) global_ = access_.lanes;
  is_constant_ = region.is_constant;
  return true;
}

void Located::locate_one(Space space, unsigned lane, unsigned alignment) {
  std::uint64_t& address = access_.address[lane];
  if (space == Space::generic) {
    space = space_of(address);
    address -= window_of(space);
  }
  const Region region = region_of(space, lane);
  const std::uint64_t offset = address - region.address;
  if (offset < region.bytes && address % alignment != 0)
    return reject(Finding::Kind::misaligned, space, lane,
                  fmt::format(", which is not a multiple of {}", alignment));
  if (offset >= region.bytes || access_.bytes > region.bytes - offset) {
    const Allocation* holder = space == Space::global ? warp_.block.grid.memory.find(address) : nullptr;
    const bool is_constant = space == Space::param || (holder != nullptr && holder->is_constant);
    return reject(Finding::Kind::out_of_bounds, space, lane,
                  is_constant && writes(access_.use) ? ", which is constant" : "");
  }
  data_[lane] = region.data + offset;
  states_[lane] = region.states == nullptr ? nullptr : region.states + offset;
  if (space == Space::shared) shared_ |= bit(lane);
  if (space == Space::global) global_ |= bit(lane);
  is_constant_ = region.is_constant;
}

void Located::count() const {
  if (shared_ != 0) warp_.block.tally.add_shared(access_, shared_);
  if (global_ != 0 && !is_constant_) warp_.block.tally.add_global(access_, global_);
}

void Located::reject(Finding::Kind kind, Space space, unsigned lane, std::string_view why) {
  const Finding& finding = warp_.block.journal.findings.add(kind, *access_.at, nullptr, [&] {
    return fmt::format("{} {} {} at {}{}", warp_.who(lane), writes(access_.use) ? "writes" : "reads",
                       count_of(access_.bytes, "byte"), warp_.block.describe(space, access_.address[lane]),
                       why);
  });
  if (!finding.is_suppressed)
    throw Abort{kind == Finding::Kind::misaligned ? Abort::Cause::misaligned : Abort::Cause::illegal_address,
                finding.text()};
  access_.lanes &= ~bit(lane);
}

Access Located::part(Mask lanes) const {
  Access some = access_;
  some.lanes = lanes;
  for (const unsigned lane : LanesOf(~lanes)) some.address[lane] = some.address[first_lane(lanes)];
  return some;
}

void Located::check_races(const std::byte* values) {
  Block& block = warp_.block;
  if (shared_ != 0 && block.cluster.has_several_blocks()) [[unlikely]]
    return check_across_cluster(values);
  if (shared_ != 0 && is_uniform_) return block.shared.check_races(warp_.view, access_, values);
  if (global_ != 0 && is_uniform_) return block.journal.record(warp_.view, access_, values);
  if (shared_ != 0) block.shared.check_races(warp_.view, part(shared_), values);
  if (global_ != 0) block.journal.record(warp_.view, part(global_), values);
}

void Located::check_across_cluster(const std::byte* values) {
  Cluster& cluster = warp_.block.cluster;
  for (Mask left = shared_; left != 0;) {
    Block& owner = *cluster.owner_of(access_.address[first_lane(left)]);
    Mask same = 0;
    for (const unsigned lane : LanesOf(left))
      same |= access_.address[lane] / kSharedWindowBytes == owner.rank ? bit(lane) : 0;
    cluster.note_visit(warp_, same, *access_.at, owner);
    owner.shared.check_races(warp_.view, part(same), values);
    left &= ~same;
  }
  if (global_ != 0) warp_.block.journal.record(warp_.view, part(global_), values);
}

bool Located::read(std::byte* values, State* states) {
  check_races(nullptr);
  if (!is_uniform_) std::fill_n(values, kLanes * access_.bytes, std::byte{kPoison});
  const std::uint64_t unwritten = with_size(access_.bytes, [&](auto bytes) {
    std::uint64_t found = 0;
    if (is_uniform_) {
      for (unsigned lane = 0; lane < kLanes; ++lane) std::memcpy(values + lane * bytes, data_[lane], bytes);
      if (states_[0] == nullptr) return found;
      for (const State* each : states_) found |= unwritten_bits(each, bytes);
      return found;
    }
    for (const unsigned lane : LanesOf(access_.lanes)) {
      std::memcpy(values + lane * bytes, data_[lane], bytes);
      if (states_[lane] != nullptr) found |= unwritten_bits(states_[lane], bytes);
    }
    return found;
  });
  if (unwritten == 0) return true;
  std::fill_n(states, kLanes * access_.bytes, kWritten);
  for (const unsigned lane : LanesOf(access_.lanes)) {
    if (states_[lane] != nullptr) std::memcpy(states + lane * access_.bytes, states_[lane], access_.bytes);
  }
  return false;
}

void Located::refuse_copies_in_flight() {
  if (!warp_.program.copies_asynchronously) return;
  for (const unsigned lane : LanesOf(shared_)) {
    if (std::none_of(states_[lane], states_[lane] + access_.bytes,
                     [](State state) { return state == kInFlight; }))
      continue;
    warp_.block.journal.findings.add(Finding::Kind::async_hazard, *access_.at, nullptr, [&] {
      return fmt::format("{} writes {} before an earlier cp.async to it was waited for", warp_.who(lane),
                         warp_.block.describe(Space::shared, access_.address[lane]));
    });
  }
}

void Located::write(const std::byte* values, const State* states) {
  check_races(values);
  with_size(access_.bytes, [&](auto bytes) {
    for (const unsigned lane : LanesOf(access_.lanes)) {
      std::memcpy(data_[lane], values + lane * bytes, bytes);
      if (states_[lane] == nullptr) continue;
      if (states == nullptr || has(global_, lane)) {
        std::memset(states_[lane], kWritten, bytes);
      } else {
        std::memcpy(states_[lane], states + lane * bytes, bytes);
      }
    }
  });
  if ((shared_ | global_) == 0) return;
  warp_.last_store = access_.at;
  warp_.last_store_lanes = access_.lanes;
}

Origin Located::origin(unsigned lane, unsigned offset, State state) const {
  const Space space = has(shared_, lane) ? Space::shared : has(global_, lane) ? Space::global : Space::local;
  return {access_.at, space, access_.address[lane] + offset, state == kInFlight};
}

bool Located::has_signals() const {
  const Block& block = warp_.block;
  return !block.signals.empty() || (global_ != 0 && !block.grid.signals.empty()) ||
         (shared_ != 0 && !block.cluster.signals.empty());
}

/// Calls visit(key, lanes, wider) for each distinct address. `wider` are the signals that reach other blocks,
/// if the access does.
template <class Visit>
void Located::for_each_signal(Visit visit) {
  for (Mask left = shared_ | global_; left != 0;) {
    const unsigned first = first_lane(left);
    Mask same = 0;
    for (const unsigned lane : LanesOf(left))
      same |= access_.address[lane] == access_.address[first] ? bit(lane) : 0;
    Block& block = warp_.block;
    Signals* wider = has(global_, first)                  ? &block.grid.signals
                     : block.cluster.has_several_blocks() ? &block.cluster.signals
                                                          : nullptr;
    visit(access_.address[first], same, access_.at->block_scope ? nullptr : wider);
    left &= ~same;
  }
}

void Located::acquire() {
  Block& block = warp_.block;
  if (!has_signals()) return;
  for_each_signal([&](std::uint64_t key, Mask lanes, const Signals* wider) {
    const auto learn_from = [&](const Signals& signals) {
      const auto found = signals.find(key);
      if (found == signals.end()) return;
      if (!access_.at->reads_relaxed) return warp_.view.learn(lanes, found->second);
      if (!warp_.glimpsed) warp_.glimpsed = std::make_unique<PerLane<Knowledge>>();
      for (const unsigned lane : LanesOf(lanes))
        (*warp_.glimpsed)[lane] = (*warp_.glimpsed)[lane].joined(found->second);
    };
    learn_from(block.signals);
    if (wider != nullptr) learn_from(*wider);
  });
}

void Located::release(bool is_update) {
  Block& block = warp_.block;
  const bool releases = access_.at->order >= Order::release;
  if (!releases && !warp_.has_fenced && (is_update || !has_signals())) return;
  for_each_signal([&](std::uint64_t key, Mask lanes, Signals* wider) {
    const Knowledge own = releases ? warp_.view.release(lanes) : Knowledge();
    const auto publish = [&](Signals& signals, const PerLane<Knowledge>& fenced) {
      const Knowledge news = own.joined(pool(fenced, lanes));
      if (!is_update) signals.erase(key);
      if (!news.is_empty()) signals[key] = signals[key].joined(news);
    };
    publish(block.signals, warp_.fenced_in_block);
    if (wider != nullptr) publish(*wider, warp_.fenced);
  });
}

}  // namespace warpmark::emulator
