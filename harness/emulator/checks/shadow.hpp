// Finds races: two accesses to one byte, at least one a write, with no happens-before between them.
#pragma once

#include <functional>
#include <unordered_map>

#include "harness/emulator/checks/order.hpp"
#include "harness/emulator/program/program.hpp"

namespace warpmark::emulator {

/// A strong access is atomic, volatile or .relaxed and up. Two such never race if their scopes reach each
/// other.
enum class Use : std::uint8_t { read, write, strong_read, strong_write };

constexpr bool writes(Use use) { return use == Use::write || use == Use::strong_write; }
constexpr bool is_strong(Use use) { return use >= Use::strong_read; }

/// One instruction's access by some lanes of a warp.
struct Access {
  const Instruction* at = nullptr;
  Use use = Use::read;
  Mask lanes = 0;
  unsigned bytes = 0;  // for each lane
  PerLane<std::uint64_t> address;

  /// One thread's atomic update, after a fence. Having seen the earlier updates it stands for them all, so
  /// the block that draws the last ticket may reset the counter.
  bool takes_ticket = false;
  bool is_update = false;  // an atomic one

  /// A bulk copy is one thread's, the `issuer`. Its rows take the place of lanes, and need no alignment.
  enum class Bulk : std::uint8_t { no, starts, ends };
  Bulk bulk = Bulk::no;
  std::uint8_t issuer = 0;
};

/// Calls `visit` with the size as a constant, if it is a usual one, so that copies become single moves.
template <class Visit>
auto with_size(unsigned bytes, Visit visit) {
  if (bytes == 4) return visit(std::integral_constant<unsigned, 4>());
  if (bytes == 16) return visit(std::integral_constant<unsigned, 16>());
  if (bytes == 8) return visit(std::integral_constant<unsigned, 8>());
  if (bytes == 2) return visit(std::integral_constant<unsigned, 2>());
  return visit(bytes);
}

struct Race {
  std::uint64_t address;
  Stamp later, earlier;
  Use later_use, earlier_use;
  bool lacks_only_a_proxy_fence = false;
};

/// The latest accesses to each byte of one address space. Of those of one Use that nothing orders, it keeps
/// the two whose threads are furthest apart: a barrier that covers both covers all the rest.
class Shadow {
 public:
  using Report = std::function<void(const Race&)>;

  Shadow(const Program& program, Report report);
  ~Shadow();

  /// `values` are what a plain write stores, `access.bytes` for each lane: threads may all write the same.
  void check(const Viewpoint& view, const Access& access, const std::byte* values);

  /// Checks an access through the async proxy that `lane` starts, and does not remember it.
  void inspect(const Viewpoint& view, unsigned lane, const Instruction& at, Use use, Space space,
               std::uint64_t address, std::uint64_t bytes);

  void clear();

 private:
  struct Page;
  Page& page(std::uint64_t number);
  template <Use U>
  void check_as(const Viewpoint& view, const Access& access, const std::byte* values);
  void check_bulk(const Viewpoint& view, const Access& access);
  template <class Visit>
  void for_each_page(std::uint64_t address, std::uint64_t bytes, Visit visit);
  bool examine(const Viewpoint& view, const Race& suspect, const Page& here, const std::byte* value);
  void keep_second(Page& here, Use use, unsigned cell, const Stamp& stamp, const Viewpoint& view) const;
  void take_ticket(Page& here, unsigned cell, const Stamp& stamp) const;
  bool scopes_reach(const Stamp& a, const Stamp& b) const;

  const Program& program_;
  Report report_;
  std::unordered_map<std::uint64_t, std::unique_ptr<Page>> pages_;
  std::array<std::pair<std::uint64_t, Page*>, 512> recent_{};
};

}  // namespace warpmark::emulator
