// A decoded instruction. A warp executes it for all its active lanes at once.
#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

#include "harness/core/counts.hpp"
#include "harness/emulator/ptx/types.hpp"

namespace warpmark::emulator {

inline constexpr unsigned kLanes = 32;

/// A bit for each lane of a warp.
using Mask = std::uint32_t;
inline constexpr Mask kAllLanes = 0xFFFFFFFF;

constexpr Mask bit(unsigned lane) { return Mask{1} << lane; }
constexpr bool has(Mask lanes, unsigned lane) { return (lanes >> lane & 1U) != 0; }
constexpr unsigned first_lane(Mask lanes) { return static_cast<unsigned>(std::countr_zero(lanes)); }

/// `for (unsigned lane : LanesOf(mask))`
struct LanesOf {
  explicit LanesOf(Mask lanes) : left(lanes) {}
  LanesOf begin() const { return *this; }
  static LanesOf end() { return LanesOf(0); }
  unsigned operator*() const { return first_lane(left); }
  void operator++() { left &= left - 1; }
  bool operator==(const LanesOf&) const = default;

  Mask left;
};

template <class T>
using PerLane = std::array<T, kLanes>;

/// An index into a warp's registers. A slot holds 32 bits for each lane, or one Mask for a predicate. A
/// 64-bit register takes two neighbours. Literals and special registers have slots too, so all operands are
/// alike.
using Slot = std::uint32_t;

enum class Width : std::uint8_t { predicate, word, double_word };

struct Register {
  Slot slot = 0;
  Width width = Width::word;
};

enum class Rounding : std::uint8_t { nearest, zero, down, up, away };

/// How an access takes part in the memory model. A volatile one is relaxed.
enum class Order : std::uint8_t { weak, relaxed, acquire, release, acquire_release };

/// What makes an instruction's accesses. Bulk copies and wgmma make theirs through the async proxy, which is
/// not sure to see a thread's write until a proxy fence has followed it.
enum class Agent : std::uint8_t { thread, cp_async, async_proxy };

/// Which results are uninitialised when some operands are.
enum class Spread : std::uint8_t {
  any,      // if any operand is
  select,   // if the predicate or the chosen operand is
  bit_and,  // as `any`, unless an initialised operand decides the result
  bit_or,
  own,  // the handler sees to it
};

class Warp;
struct Op;
struct Instruction;
class Meeting;

/// Executes `op` for `lanes`, and returns what the running path does next.
using Handler = const Op* (*)(Warp& warp, const Op& op, Mask lanes);

/// One lane's result from its operands, all as bits.
using Scalar = std::uint64_t (*)(const Instruction& at, const std::array<std::uint64_t, 4>& in);

struct SourceLine {
  std::string_view file;  // empty without -lineinfo
  unsigned line = 0;
  unsigned ptx_line = 0;
};

/// All that decoding found out. Which of the modifiers count depends on the handler.
struct Instruction {
  Handler handler = nullptr;
  std::vector<Register> operands;  // the results come first
  unsigned results = 0;
  std::optional<Slot> guard;
  bool guard_is_negated = false;
  Spread spread = Spread::any;

  Type type = Type::b32;
  Type source_type = Type::b32;
  Rounding rounding = Rounding::nearest;
  bool flushes = false;  // subnormals to zero
  bool saturates = false;
  bool relu = false;
  int mode = 0;  // the handler's own choice: a comparison, a shuffle's direction

  Space space = Space::generic;
  Order order = Order::weak;
  bool reads_relaxed = false;    // by its own word, unlike a volatile access or a bare atomic
  bool block_scope = false;      // .cta: it is atomic, and orders, only within its block
  bool reaches_cluster = false;  // .shared::cluster: its address may be in another block
  Agent agent = Agent::thread;
  unsigned count = 1;                      // of a vector's elements
  std::array<std::uint64_t, 3> offsets{};  // added to the address operands

  Scalar scalar = nullptr;
  void (*together)(Meeting& meeting) = nullptr;  // for an instruction that lanes wait for each other at
  bool names_members = false;                    // its last operand is their mask; otherwise they are all 32

  unsigned borrows = 0;         // so many of its first inputs are a wgmma's until it is waited for
  Handler unwatched = nullptr;  // its own handler, if it names such a register: see borrowing.hpp

  std::vector<std::uint32_t> targets;  // where it may branch to
  bool falls_through = true;
  std::uint32_t detail = 0;  // an index into Program::calls or Program::products

  std::uint32_t index = 0;  // in its program
  std::string_view opcode;
  SourceLine source;
  std::optional<Count> counts_as;  // its class; empty for a step that the decoder added

  std::span<const Register> inputs() const { return std::span(operands).subspan(results); }
};

/// The part of an Instruction that the commonest handlers need, kept small so that a loop stays in the cache.
struct Op {
  static constexpr std::uint16_t kNoGuard = 0xFFFF;

  Handler run = nullptr;
  const Instruction* at = nullptr;
  std::array<std::uint16_t, 6> slot{};  // the first operands
  std::uint16_t guard = kNoGuard;
  bool guard_is_negated = false;
};
static_assert(sizeof(Op) == 32);

}  // namespace warpmark::emulator
