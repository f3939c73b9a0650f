#include "harness/emulator/checks/transit.hpp"

#include <algorithm>
#include <unordered_set>

namespace warpmark::emulator {

void Transit::note_wait(const Viewpoint& view, Mask lanes) {
  for (const Wait& wait : waits_)
    lanes &= wait.block == view.block && wait.warp == view.warp ? ~wait.lanes : kAllLanes;
  if (lanes != 0) waits_.push_back({view.block, view.warp, view.now, lanes});
}

bool Transit::is_over_for(const Viewpoint& view, unsigned lane) const {
  const auto is_own = [&](const Wait& wait) {
    return wait.block == view.block && wait.warp == view.warp && has(wait.lanes, lane);
  };
  const auto is_known = [&](const Wait& wait) {
    for (const unsigned waiter : LanesOf(wait.lanes)) {
      if (view.follows({wait.block, wait.time, wait.warp * kLanes + waiter}, lane)) return true;
    }
    return false;
  };
  return std::ranges::any_of(waits_, is_own) || std::ranges::any_of(waits_, is_known);
}

/// Holds one thread's access against the operations on its chunks, and against each only once.
class Ledger::Inspector {
 public:
  Inspector(const Ledger& ledger, const Viewpoint& view, const Instruction& at, Use use)
      : ledger_(ledger), view_(view), at_(at), use_(use) {}

  void turn_to(unsigned lane) {
    lane_ = lane;
    seen_.clear();
  }

  void inspect(std::uint64_t address) {
    const Chunk& chunk = ledger_.chunks_[(address - ledger_.first_address_) / kChunkBytes];
    if (chunk.writer) hold_against(*chunk.writer, address);
    if (!writes(use_)) return;
    for (const std::shared_ptr<Transit>& reader : chunk.readers) hold_against(*reader, address);
  }

 private:
  void hold_against(const Transit& earlier, std::uint64_t address) {
    if (std::ranges::find(seen_, earlier.number_) != seen_.end()) return;
    seen_.push_back(earlier.number_);
    if (!earlier.is_over_for(view_, lane_))
      ledger_.report_({&at_, view_.stamp(lane_, at_), use_, address, &earlier});
  }

  const Ledger& ledger_;
  const Viewpoint& view_;
  const Instruction& at_;
  Use use_;
  unsigned lane_ = 0;
  std::vector<std::uint64_t> seen_;
};

Ledger::Ledger(std::uint32_t first_address, std::size_t bytes, Report report)
    : first_address_(first_address),
      chunks_((bytes + kChunkBytes - 1) / kChunkBytes),
      report_(std::move(report)) {}

void Ledger::clear() {
  if (std::exchange(entered_, 0) == 0) return;
  for (Chunk& chunk : chunks_) {
    chunk.writer.reset();
    chunk.readers.clear();
  }
}

void Ledger::check(const Viewpoint& view, const Access& access) const {
  if (entered_ == 0) return;
  Inspector inspector(*this, view, *access.at, access.use);
  for (const unsigned lane : LanesOf(access.lanes)) {
    inspector.turn_to(lane);
    for (unsigned done = 0; done < access.bytes; done += kChunkBytes)
      inspector.inspect(access.address[lane] + done);
  }
}

void Ledger::enter(const Viewpoint& view, unsigned lane, const std::shared_ptr<Transit>& transit,
                   std::span<const std::uint32_t> chunks) {
  if (transit->number_ == 0) transit->number_ = ++entered_;
  Inspector inspector(*this, view, transit->at, transit->use);
  inspector.turn_to(lane);
  for (const std::uint32_t address : chunks) {
    inspector.inspect(address);
    Chunk& chunk = chunks_[(address - first_address_) / kChunkBytes];
    if (writes(transit->use)) {
      chunk.writer = transit;
      chunk.readers.clear();
      continue;
    }
    const auto known = std::ranges::find(chunk.readers, transit->queue_, &Transit::queue_);
    if (known == chunk.readers.end() || transit->queue_ == Transit::kNoQueue) {
      chunk.readers.push_back(transit);
    } else if ((*known)->number_ < transit->number_) {
      *known = transit;
    }
  }
}

void Ledger::for_each(const std::function<void(const Transit&, std::uint32_t)>& visit) const {
  std::unordered_set<const Transit*> seen;
  for (std::uint32_t i = 0; entered_ != 0 && i < chunks_.size(); ++i) {
    const auto once = [&](const std::shared_ptr<Transit>& transit) {
      if (transit && seen.insert(transit.get()).second) visit(*transit, first_address_ + i * kChunkBytes);
    };
    once(chunks_[i].writer);
    std::ranges::for_each(chunks_[i].readers, once);
  }
}

}  // namespace warpmark::emulator
