#include "harness/emulator/checks/order.hpp"

#include <algorithm>

namespace warpmark::emulator {
namespace {

// A block sorts just before its warps, and those before its threads.
constexpr std::uint64_t whole_block(std::uint64_t block) { return block << 16U; }
constexpr std::uint64_t whole_warp(std::uint64_t block, unsigned warp) {
  return whole_block(block) + 1 + warp;
}
constexpr std::uint64_t one_thread(std::uint64_t block, unsigned thread) {
  return whole_block(block) + 64 + thread;
}

/// Added to such a number, for accesses that a proxy fence has followed. They sort after all the plain ones.
constexpr std::uint64_t mark_of(Space fenced) { return static_cast<std::uint64_t>(fenced) << 48U; }
static_assert(mark_of(Space::generic) == 0);

}  // namespace

bool Knowledge::covers(const Stamp& stamp, Space fenced) const {
  if (!entries_) return false;
  const std::array candidates{whole_block(stamp.block), whole_warp(stamp.block, stamp.thread / kLanes),
                              one_thread(stamp.block, stamp.thread)};
  return std::ranges::any_of(candidates, [&](std::uint64_t unit) {
    const std::uint64_t who = unit + mark_of(fenced);
    const auto entry = std::ranges::lower_bound(*entries_, who, {}, &Entry::who);
    return entry != entries_->end() && entry->who == who && stamp.time < entry->time;
  });
}

Knowledge Knowledge::joined(const Knowledge& other) const {
  if (is_empty() || is(other)) return other;
  if (other.is_empty()) return *this;
  std::vector<Entry> all(entries_->size() + other.entries_->size());
  std::ranges::merge(*entries_, *other.entries_, all.begin(), [](const Entry& a, const Entry& b) {
    return a.who != b.who ? a.who < b.who : a.time > b.time;
  });
  // Drop the older of two for one unit, and what the entry of the whole block says already.
  std::size_t kept = 0;
  Entry block{};
  for (const Entry entry : all) {
    if (kept > 0 && all[kept - 1].who == entry.who) continue;
    if (entry.who >> 16U == block.who >> 16U && entry.time <= block.time) continue;
    if (entry.who == whole_block(entry.who >> 16U)) block = entry;
    all[kept++] = entry;
  }
  all.resize(kept);
  return all == *entries_ ? *this : all == *other.entries_ ? other : Knowledge(std::move(all));
}

Knowledge pool(const PerLane<Knowledge>& each, Mask lanes) {
  Knowledge all;
  const Knowledge* previous = nullptr;
  for (const unsigned lane : LanesOf(lanes)) {
    if (previous == nullptr || !previous->is(each[lane])) all = all.joined(each[lane]);
    previous = &each[lane];
  }
  return all;
}

Knowledge Viewpoint::pooled(Mask lanes) const { return learned ? pool(*learned, lanes) : Knowledge(); }

Knowledge Viewpoint::release(Mask lanes) {
  ++now;
  std::vector<Knowledge::Entry> own{{whole_block(block), block_synced},
                                    {whole_warp(block, warp), lanes == kAllLanes ? now : warp_synced}};
  for (const unsigned lane : LanesOf(lanes == kAllLanes ? 0 : lanes))
    own.push_back({one_thread(block, warp * kLanes + lane), now});
  return Knowledge(std::move(own)).joined(pooled(lanes));
}

void Viewpoint::fence_proxies(Mask lanes, Space space) {
  std::vector<Knowledge::Entry> fenced = *release(lanes).entries_;
  std::erase_if(fenced, [](const Knowledge::Entry& entry) { return entry.who >> 48U != 0; });
  for (Knowledge::Entry& entry : fenced) entry.who += mark_of(space);
  learn(lanes, Knowledge(std::move(fenced)));
}

void Viewpoint::learn(Mask lanes, const Knowledge& news) {
  if (news.is_empty()) return;
  auto next =
      learned ? std::make_shared<PerLane<Knowledge>>(*learned) : std::make_shared<PerLane<Knowledge>>();
  Knowledge before;
  Knowledge after = news;
  for (const unsigned lane : LanesOf(lanes)) {
    if (!before.is((*next)[lane])) {
      before = (*next)[lane];
      after = before.joined(news);
    }
    (*next)[lane] = after;
  }
  learned = std::move(next);
}

}  // namespace warpmark::emulator
