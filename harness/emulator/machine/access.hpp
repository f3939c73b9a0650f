// The one way from an instruction to memory. Every access is checked here for bounds, alignment and races.
#pragma once

#include "harness/emulator/checks/findings.hpp"
#include "harness/emulator/checks/shadow.hpp"
#include "harness/emulator/machine/warp.hpp"

namespace warpmark::emulator {

/// The most that one lane moves at once.
inline constexpr unsigned kMostAccessBytes = 32;

/// Where a space begins among generic addresses. Global memory is at its own, and no host has these.
constexpr std::uint64_t window_of(Space space) {
  const bool has_window = space == Space::shared || space == Space::local || space == Space::param;
  return has_window ? (0xE0ULL + static_cast<std::uint64_t>(space)) << 56U : 0;
}

constexpr Space space_of(std::uint64_t generic) {
  for (const Space space : {Space::shared, Space::local, Space::param}) {
    if (generic - window_of(space) + (1ULL << 32U) < 1ULL << 33U) return space;
  }
  return Space::global;
}

/// An access at `base + offset`.
Access access_at(Warp& warp, const Instruction& at, Register base, std::uint64_t offset, Use use, Mask lanes,
                 unsigned bytes);

/// An access whose addresses have been checked and translated. Lanes with a suppressed finding drop out.
class Located {
 public:
  /// Throws Abort. `alignment` is a power of two.
  Located(Warp& warp, Space space, const Access& access, unsigned alignment);
  Located(Warp& warp, Space space, const Access& access) : Located(warp, space, access, access.bytes) {}

  /// Adds it to the counts, as one request.
  void count() const;

  // In these, lane i has the bytes from i * access.bytes on.

  /// Returns true if every byte has been written, and may then leave `states` as they are.
  bool read(std::byte* values, State* states);

  /// With no `states`, all are written.
  void write(const std::byte* values, const State* states);

  /// For an instruction that reaches the bytes itself.
  void check_races(const std::byte* values);
  std::byte* data(unsigned lane) const { return data_[lane]; }
  State* states(unsigned lane) const { return states_[lane]; }  // null if they are not tracked

  /// Before a strong read: learns what the writers of these addresses released.
  void acquire();
  /// At a strong write. An atomic update adds to what earlier writers released; a store replaces it.
  void release(bool is_update);

  void refuse_copies_in_flight();

  Mask lanes() const { return access_.lanes; }
  Mask global_lanes() const { return global_; }
  std::uint64_t address(unsigned lane) const { return access_.address[lane]; }
  Origin origin(unsigned lane, unsigned offset, State state) const;

 private:
  struct Region {
    std::uint64_t address = 0, bytes = 0;
    std::byte* data = nullptr;
    State* states = nullptr;
    bool is_constant = false;
  };

  Region region_of(Space space, unsigned lane) const;
  bool locate_all_at_once(Space space, unsigned alignment);
  void locate_one(Space space, unsigned lane, unsigned alignment);
  void reject(Finding::Kind kind, Space space, unsigned lane, std::string_view why);
  Access part(Mask lanes) const;
  void check_across_cluster(const std::byte* values);
  bool has_signals() const;
  template <class Visit>
  void for_each_signal(Visit visit);

  Warp& warp_;
  Access access_;
  Mask shared_ = 0, global_ = 0;
  bool is_constant_ = false;  // constant memory has a cache of its own, and makes no global request
  bool is_uniform_ = false;   // all in one region, with the inactive lanes repeating an active one
  PerLane<std::byte*> data_;
  PerLane<State*> states_;
};

}  // namespace warpmark::emulator
