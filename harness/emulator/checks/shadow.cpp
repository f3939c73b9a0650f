#include "harness/emulator/checks/shadow.hpp"

#include <algorithm>
#include <bitset>
#include <cstring>

namespace warpmark::emulator {
namespace {

constexpr unsigned kPageBytes = 1024;

constexpr unsigned first_layer(Use use) { return 2 * static_cast<unsigned>(use); }

/// The layers that an access could race with.
constexpr Mask rivals_of(Use use) {
  return writes(use) ? 0xFF : 3U << first_layer(Use::write) | 3U << first_layer(Use::strong_write);
}

int distance(const Stamp& a, const Stamp& b) {
  return a.block != b.block ? 3 : a.thread / kLanes != b.thread / kLanes ? 2 : a.thread != b.thread ? 1 : 0;
}

}  // namespace

/// A cell is as large as the smallest access that the page has had, so vector code costs least.
struct Shadow::Page {
  /// Two for each Use, each with a stamp for each cell. A layer is empty until it is needed.
  Stamp* layer(unsigned number) {
    if (!has(present, number)) [[unlikely]] {
      layers[number].resize(kPageBytes >> shift);
      present |= bit(number);
    }
    return layers[number].data();
  }

  void refine(unsigned finer) {
    for (const unsigned number : LanesOf(present)) {
      std::vector<Stamp> split(kPageBytes >> finer);
      for (std::size_t i = 0; i < split.size(); ++i) split[i] = layers[number][i >> (shift - finer)];
      layers[number] = std::move(split);
    }
    shift = finer;
    read_by_two_blocks.reset();
  }

  unsigned shift = 4;
  Mask present = 0;
  std::bitset<kPageBytes> read_by_two_blocks;  // if blocks cannot synchronise, more readers add nothing
  std::array<std::vector<Stamp>, 8> layers;
  std::unique_ptr<std::array<std::byte, kPageBytes>> values;  // of the latest plain writes
};

Shadow::Shadow(const Program& program, Report report) : program_(program), report_(std::move(report)) {}
Shadow::~Shadow() = default;

void Shadow::clear() {
  if (pages_.empty()) return;
  pages_.clear();
  recent_ = {};
}

Shadow::Page& Shadow::page(std::uint64_t number) {
  auto& [known, found] = recent_[(number ^ number >> 9U) % recent_.size()];
  if (found == nullptr || known != number) {
    std::unique_ptr<Page>& owned = pages_[number];
    if (!owned) owned = std::make_unique<Page>();
    known = number;
    found = owned.get();
  }
  return *found;
}

bool Shadow::scopes_reach(const Stamp& a, const Stamp& b) const {
  return a.block == b.block || (!program_.instructions[a.instruction].block_scope &&
                                !program_.instructions[b.instruction].block_scope);
}

/// For a cell that holds an access which no barrier has settled. Returns whether it is a race.
bool Shadow::examine(const Viewpoint& view, const Race& suspect, const Page& here, const std::byte* value) {
  if (view.follows(suspect.earlier, suspect.later.thread % kLanes)) return false;
  if (is_strong(suspect.later_use) && is_strong(suspect.earlier_use) &&
      scopes_reach(suspect.later, suspect.earlier))
    return false;
  if (suspect.later_use == Use::write && suspect.earlier_use == Use::write &&
      program_.instructions[suspect.earlier.instruction].agent != Agent::async_proxy &&
      std::memcmp(&(*here.values)[suspect.address % kPageBytes], value, 1U << here.shift) == 0)
    return false;
  report_(suspect);
  return true;
}

/// Keeps `stamp` beside one that it does not follow, unless another is there that lies further from that one.
void Shadow::keep_second(Page& here, Use use, unsigned cell, const Stamp& stamp,
                         const Viewpoint& view) const {
  const Stamp& first = here.layer(first_layer(use))[cell];
  Stamp& second = here.layer(first_layer(use) + 1)[cell];
  if (second.time == 0 || distance(first, stamp) > distance(first, second) ||
      view.follows(second, stamp.thread % kLanes))
    second = stamp;
  if (use == Use::read && first.block != second.block && !program_.blocks_interact && !program_.uses_clusters)
    here.read_by_two_blocks[cell] = true;
}

/// Forgets the updates that `stamp` stands for. One of a narrower scope may still race with a later one.
void Shadow::take_ticket(Page& here, unsigned cell, const Stamp& stamp) const {
  const auto scope = [&](const Stamp& of) { return program_.instructions[of.instruction].block_scope; };
  for (const unsigned layer : LanesOf(here.present & 3U << first_layer(Use::strong_write))) {
    if (Stamp& earlier = here.layers[layer][cell]; scope(earlier) == scope(stamp)) earlier = {};
  }
}

template <Use U>
void Shadow::check_as(const Viewpoint& view, const Access& access, const std::byte* values) {
  const unsigned bytes = access.bytes;
  const auto shift = static_cast<unsigned>(std::countr_zero(bytes | 16U));
  const auto is_settled = [block = view.block, synced = view.block_synced](const Stamp& stamp) {
    return stamp.time < (stamp.block == block ? synced : 1);
  };
  Page* here = nullptr;
  Stamp* own = nullptr;
  std::uint64_t number = ~0ULL;
  for (const unsigned lane : LanesOf(access.lanes)) {
    const std::uint64_t address = access.address[lane];
    if (address / kPageBytes != number) {
      here = &page(number = address / kPageBytes);
      if (shift < here->shift) here->refine(shift);
      if (U == Use::write && !here->values)
        here->values = std::make_unique<std::array<std::byte, kPageBytes>>();
      own = here->layer(first_layer(U));
    }
    const Stamp stamp = view.stamp(lane, *access.at);
    const unsigned offset = address % kPageBytes;  // alignment keeps the access within its page
    const unsigned first = offset >> here->shift;
    const unsigned end = ((offset + bytes - 1) >> here->shift) + 1;

    bool has_raced = false;
    for (const unsigned layer : LanesOf(here->present & rivals_of(U))) {
      const Stamp* earlier = here->layers[layer].data();
      for (unsigned cell = first; cell < end; ++cell) {
        if (is_settled(earlier[cell]) || has_raced) [[likely]]
          continue;
        const unsigned done = (cell - first) << here->shift;
        has_raced = examine(view, {address + done, stamp, earlier[cell], U, static_cast<Use>(layer / 2)},
                            *here, U == Use::write ? values + lane * bytes + done : nullptr);
      }
    }
    for (unsigned cell = first; cell < end; ++cell) {
      if (U == Use::read && here->read_by_two_blocks[cell]) continue;
      if (U == Use::strong_write && access.takes_ticket) take_ticket(*here, cell, stamp);
      if (is_settled(own[cell]) || view.follows(own[cell], lane)) {
        own[cell] = stamp;
      } else {
        keep_second(*here, U, cell, stamp, view);
      }
    }
    if constexpr (U == Use::write)
      with_size(bytes, [&](auto size) { std::memcpy(&(*here->values)[offset], values + lane * size, size); });
  }
}

/// Calls visit(page, the page's address, first offset, end offset).
template <class Visit>
void Shadow::for_each_page(std::uint64_t address, std::uint64_t bytes, Visit visit) {
  for (const std::uint64_t end = address + bytes; address < end;) {
    const std::uint64_t start = address / kPageBytes * kPageBytes;
    const std::uint64_t stop = std::min(end, start + kPageBytes);
    visit(page(start / kPageBytes), start, address - start, stop - start);
    address = stop;
  }
}

void Shadow::inspect(const Viewpoint& view, unsigned lane, const Instruction& at, Use use, Space space,
                     std::uint64_t address, std::uint64_t bytes) {
  for_each_page(address, bytes, [&](const Page& here, std::uint64_t start, unsigned first, unsigned end) {
    for (const unsigned layer : LanesOf(here.present & rivals_of(use))) {
      const auto earlier_use = static_cast<Use>(layer / 2);
      for (unsigned cell = first >> here.shift; cell <= (end - 1) >> here.shift; ++cell) {
        const Stamp& earlier = here.layers[layer][cell];
        if (earlier.time == 0) continue;
        const bool follows = view.follows(earlier, lane);
        const bool needs_fence =
            writes(earlier_use) && program_.instructions[earlier.instruction].agent == Agent::thread;
        if (follows && (!needs_fence || view.follows_across_proxies(earlier, lane, space))) continue;
        report_({start + (cell << here.shift), view.stamp(lane, at), earlier, use, earlier_use, follows});
        return;
      }
    }
  });
}

/// In global memory. A write is unfinished until its thread waits for it, and counts as made then.
void Shadow::check_bulk(const Viewpoint& view, const Access& access) {
  const Use use = access.use;
  Stamp stamp = view.stamp(access.issuer, *access.at);
  if (use == Use::write) stamp.time = kUnfinished;
  const auto start = [&](Page& here, std::uint64_t, unsigned first, unsigned end) {
    if (const unsigned shift = std::countr_zero(first | end | 16U); shift < here.shift) here.refine(shift);
    Stamp* own = here.layer(first_layer(use));
    for (unsigned cell = first >> here.shift; cell < end >> here.shift; ++cell) {
      if (own[cell].time == 0 || view.follows(own[cell], access.issuer)) {
        own[cell] = stamp;
      } else {
        keep_second(here, use, cell, stamp, view);
      }
    }
  };
  const auto finish = [&](Page& here, std::uint64_t, unsigned first, unsigned end) {
    for (const unsigned layer : LanesOf(here.present & 3U << first_layer(use))) {
      for (unsigned cell = first >> here.shift; cell < end >> here.shift; ++cell) {
        Stamp& earlier = here.layers[layer][cell];
        if (earlier.time == kUnfinished && distance(earlier, stamp) == 0) earlier.time = view.now;
      }
    }
  };
  for (const unsigned row : LanesOf(access.lanes)) {
    if (access.bulk == Access::Bulk::ends) {
      for_each_page(access.address[row], access.bytes, finish);
    } else {
      inspect(view, access.issuer, *access.at, use, Space::global, access.address[row], access.bytes);
      for_each_page(access.address[row], access.bytes, start);
    }
  }
}

void Shadow::check(const Viewpoint& view, const Access& access, const std::byte* values) {
  if (access.bulk != Access::Bulk::no) [[unlikely]]
    return check_bulk(view, access);
  switch (access.use) {
    case Use::read:
      return check_as<Use::read>(view, access, values);
    case Use::write:
      return check_as<Use::write>(view, access, values);
    case Use::strong_read:
      return check_as<Use::strong_read>(view, access, values);
    case Use::strong_write:
      return check_as<Use::strong_write>(view, access, values);
  }
}

}  // namespace warpmark::emulator
