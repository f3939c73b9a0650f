#include "harness/emulator/machine/bulk.hpp"

#include <cstring>

#include "harness/emulator/machine/block.hpp"

namespace warpmark::emulator {

void BulkLoad::land(SharedMemory& shared) const {
  for (std::uint32_t offset = 0; offset < cargo->values.size(); offset += kChunkBytes) {
    const std::uint32_t address = swizzled(to + offset, swizzle_bytes);
    std::memcpy(shared.data(address), &cargo->values[offset], kChunkBytes);
    std::memcpy(shared.states(address), &cargo->states[offset], kChunkBytes);
  }
}

void BulkGroups::Store::land(Memory& memory) const {
  for (std::size_t i = 0; i < box.rows.size(); ++i) {
    Allocation* allocation = memory.find(box.rows[i]);
    if (allocation == nullptr || !allocation->holds(box.rows[i], box.row_bytes))
      continue;  // a kernel freed it
    std::memcpy(allocation->data + (box.rows[i] - allocation->address), &values[box.offsets[i]],
                box.row_bytes);
  }
}

void BulkGroups::start(Box box, std::vector<std::byte> values, std::shared_ptr<Transit> read) {
  stores_.push_back({std::move(box), std::move(values), std::move(read), committed_});
}

void BulkGroups::wait(Warp& warp, unsigned lane, std::uint64_t may_stay, bool only_for_reads) {
  const auto is_due = [&](const Store& store) { return committed_ - store.group > may_stay; };
  for (; have_read_ < stores_.size() && is_due(stores_[have_read_]); ++have_read_)
    stores_[have_read_].read->note_wait(warp.view, bit(lane));
  for (; !only_for_reads && !stores_.empty() && is_due(stores_.front()); stores_.pop_front(), --have_read_) {
    const Store& store = stores_.front();
    store.land(warp.block.grid.memory);
    record_rows(warp, lane, store.read->at, store.box, Use::write, Access::Bulk::ends);
  }
}

void BulkGroups::land_the_rest(Memory& memory) {
  for (const Store& store : stores_) store.land(memory);
}

void record_rows(Warp& warp, unsigned lane, const Instruction& at, const Box& box, Use use,
                 Access::Bulk stage) {
  Access access{.at = &at,
                .use = use,
                .bytes = box.row_bytes,
                .bulk = stage,
                .issuer = static_cast<std::uint8_t>(lane)};
  for (std::size_t first = 0; first < box.rows.size(); first += kLanes) {
    const std::size_t count = std::min<std::size_t>(kLanes, box.rows.size() - first);
    std::copy_n(&box.rows[first], count, access.address.begin());
    access.lanes = kAllLanes >> (kLanes - count);
    warp.block.journal.record(warp.view, access, nullptr);
  }
}

}  // namespace warpmark::emulator
