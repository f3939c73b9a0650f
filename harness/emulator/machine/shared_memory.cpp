#include "harness/emulator/machine/shared_memory.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "harness/support/text/strings.hpp"

namespace warpmark::emulator {
namespace {

std::vector<SharedArray> arrays_of(const Program& program, std::uint32_t dynamic_bytes,
                                   std::uint32_t window) {
  std::vector<SharedArray> arrays = program.shared_arrays;
  arrays.push_back({"", program.dynamic_shared_address, dynamic_bytes});
  if (program.uses_reserved_shared)
    arrays.push_back({"(reserved)", kReservedSharedAddress, Program::kSharedStart - kReservedSharedAddress});
  for (SharedArray& array : arrays) array.address += window;
  return arrays;
}

/// The bits of word `word` that lie from byte `first` to byte `last`.
std::uint64_t bits_in(std::uint32_t word, std::uint32_t first, std::uint32_t last) {
  const std::uint64_t from = word == first / 1024 ? ~0ULL << (first / 16 % 64) : ~0ULL;
  return from & (word == last / 1024 ? ~0ULL >> (63 - last / 16 % 64) : ~0ULL);
}

}  // namespace

bool SharedMemory::Footprint::touches(std::uint32_t first, std::uint32_t last) const {
  for (std::uint32_t word = first / 1024; word <= last / 1024; ++word) {
    if ((words_[word] & bits_in(word, first, last)) != 0) return true;
  }
  return false;
}

void SharedMemory::Footprint::add(std::uint32_t first, std::uint32_t last) {
  for (std::uint32_t word = first / 1024; word <= last / 1024; ++word)
    words_[word] |= bits_in(word, first, last);
}

void SharedMemory::Footprint::clear() { std::ranges::fill(words_, 0); }

SharedMemory::SharedMemory(const Launch& launch, unsigned rank, Shadow::Report report_race,
                           Ledger::Report report_hazard)
    : window_(rank * kSharedWindowBytes),
      arrays_(arrays_of(*launch.program, launch.dynamic_shared_bytes, window_)),
      data_(launch.program->dynamic_shared_address + launch.dynamic_shared_bytes),
      states_(data_.size()),
      shadow_(*launch.program, std::move(report_race)),
      ledger_(window_, launch.program->uses_async_proxy ? data_.size() : 0, std::move(report_hazard)),
      barriers_stop_all_(!launch.program->uses_async_proxy && volume(launch.cluster_size()) == 1),
      written_(data_.size()),
      postponed_footprint_(data_.size()) {}

void SharedMemory::reset() {
  std::ranges::fill(data_, std::byte{kPoison});
  std::ranges::fill(states_, kUnwritten);
  shadow_.clear();
  ledger_.clear();
  note_barrier();
}

const SharedArray* SharedMemory::array_at(std::uint64_t address) const {
  const auto found = std::ranges::find_if(
      arrays_, [=](const SharedArray& array) { return address - array.address < array.bytes; });
  return found == arrays_.end() ? nullptr : &*found;
}

std::string SharedMemory::describe(std::uint64_t address) const {
  const auto offset_in = [=](const SharedArray& array) -> std::int64_t {
    return static_cast<std::int32_t>(address - array.address);
  };
  const SharedArray& nearest = *std::ranges::min_element(arrays_, {}, [&](const SharedArray& array) {
    if (array.bytes == 0)
      return std::int64_t{offset_in(array) >= 0 && offset_in(array) < 1024 ? 1 : 1LL << 40U};
    // Overruns are commoner than underruns.
    return std::max({-4 * offset_in(array), offset_in(array) - array.bytes + 1, std::int64_t{0}});
  });
  return fmt::format("byte {} of {}{} ({})", offset_in(nearest),
                     nearest.name.empty() ? "the dynamic shared memory" : "the shared array ", nearest.name,
                     count_of(nearest.bytes, "byte"));
}

void SharedMemory::check_races(const Viewpoint& view, const Access& access, const std::byte* values) {
  constexpr std::size_t kMostPostponed = 4096;
  if (!barriers_stop_all_) {
    ledger_.check(view, access);
    return shadow_.check(view, access, values);
  }
  std::uint32_t first = 0xFFFFFFFF;
  std::uint32_t last = 0;
  for (const std::uint64_t address : access.address) {
    first = std::min(first, static_cast<std::uint32_t>(address));
    last = std::max(last, static_cast<std::uint32_t>(address));
  }
  last += access.bytes - 1;

  if (!writes(access.use) && !written_.touches(first, last)) {
    if (postponed_.size() == kMostPostponed) check_postponed_reads();
    postponed_.emplace_back(view, access);
    postponed_footprint_.add(first, last);
    return;
  }
  if (writes(access.use)) {
    if (postponed_footprint_.touches(first, last)) check_postponed_reads();
    written_.add(first, last);
  }
  shadow_.check(view, access, values);
}

void SharedMemory::begin(const Viewpoint& view, unsigned lane, const std::shared_ptr<Transit>& transit,
                         std::span<const std::uint32_t> chunks) {
  for (const std::uint32_t chunk : chunks)
    shadow_.inspect(view, lane, transit->at, transit->use, Space::shared, chunk, kChunkBytes);
  ledger_.enter(view, lane, transit, chunks);
}

void SharedMemory::check_postponed_reads() {
  for (const auto& [view, access] : postponed_) shadow_.check(view, access, nullptr);
  postponed_.clear();
  postponed_footprint_.clear();
}

void SharedMemory::note_barrier() {
  written_.clear();
  postponed_.clear();
  postponed_footprint_.clear();
}

}  // namespace warpmark::emulator
