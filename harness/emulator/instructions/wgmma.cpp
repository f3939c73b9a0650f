// The instructions of a warpgroup: wgmma, in which each of four warps computes 16 of the 64 rows, and
// setmaxnreg.
#include <fmt/core.h>

#include <bitset>

#include "harness/emulator/instructions/formats.hpp"
#include "harness/emulator/instructions/fragment.hpp"
#include "harness/emulator/instructions/instructions.hpp"
#include "harness/emulator/instructions/lanewise.hpp"
#include "harness/emulator/instructions/load_store.hpp"
#include "harness/emulator/instructions/matrix.hpp"
#include "harness/emulator/instructions/shared_matrix.hpp"
#include "harness/emulator/instructions/tensor_core.hpp"
#include "harness/emulator/machine/block.hpp"

namespace warpmark::emulator {
namespace {

using enum Type;

constexpr unsigned kRows = 16, kMostColumns = 256;

/// The bits of the instruction's mode, for A. Those for B are the next ones up.
enum Option { kNegated = 1, kTransposed = 4 };

/// A warp's rows of A, or all the columns of B.
struct Lines {
  std::array<std::uint8_t, kMostColumns * SharedMatrix::kTermBytes> bytes;  // line after line
  std::bitset<kMostColumns> unwritten;

  /// Puts term t of line `first + i` at to[i * line_stride + t * term_stride].
  template <Type T>
  void convert(unsigned first, unsigned count, double sign, double* to, unsigned line_stride,
               unsigned term_stride) const {
    constexpr unsigned kBytes = bytes_of(T), kTerms = SharedMatrix::kTermBytes / kBytes;
    for (unsigned i = 0; i < count * kTerms; ++i) {
      std::uint32_t bits = 0;
      std::memcpy(&bits, &bytes[(first * kTerms + i) * kBytes], kBytes);
      to[i / kTerms * line_stride + i % kTerms * term_stride] = sign * to_double(bits, T);
    }
  }

  void convert(Type type, auto... arguments) const {
    if (type == f16) return convert<f16>(arguments...);
    if (type == bf16) return convert<bf16>(arguments...);
    if (type == tf32) return convert<tf32>(arguments...);
    type == e4m3 ? convert<e4m3>(arguments...) : convert<e5m2>(arguments...);
  }
};

/// One warp's part of one wgmma. The inputs are the accumulators, A, B and whether to add to the first.
class Part {
 public:
  Part(Warp& warp, const Instruction& at)
      : warp_(warp),
        at_(at),
        shape_(warp.program.products[at.detail]),
        inputs_(at.inputs().subspan(at.results)) {}

  void compute() {
    for (const Register& input : inputs_.subspan(shape_.a_registers))
      warp_.require_initialised(at_, input, kAllLanes, "starts a wgmma with");
    const Warpgroup::Descriptors descriptors{shape_.a_registers == 0 ? warp_.get(inputs_[0], 0) : 0,
                                             warp_.get(inputs_[inputs_.size() - 2], 0)};
    if (shape_.a_registers == 0) {
      read(a_, descriptors[0], option(kTransposed, 0), warp_.index % Warpgroup::kWarps * kRows, kRows);
    } else {
      take_a_from_registers();
    }
    read(b_, descriptors[1], option(kTransposed, 1), 0, shape_.n);
    warp_.block.shared.begin(warp_.view, 0, warpgroup_of(warp_).start(warp_, at_, descriptors), chunks_);

    const bool accumulates = warp_.get(inputs_.back(), 0) != 0;
    multiply(accumulates);
    if (warp_.taint.any() || a_.unwritten.any() || b_.unwritten.any()) spread_taint(accumulates);
  }

 private:
  bool option(Option which, unsigned operand) const { return (at_.mode & which << operand) != 0; }

  void read(Lines& lines, std::uint64_t descriptor, bool is_transposed, unsigned first, unsigned count) {
    SharedMemory& shared = warp_.block.shared;
    const SharedMatrix matrix(descriptor, is_transposed);
    if (matrix.has_base_offset()) {
      throw Abort{Abort::Cause::failure, fmt::format("the wgmma at {} has a descriptor with a base offset, "
                                                     "which is not emulated; align its tile to 1024 bytes",
                                                     place_of(at_))};
    }
    const unsigned lines_each = is_transposed ? 8 : 1;
    const unsigned bytes_each = kChunkBytes / lines_each;
    for (unsigned line = 0; line < count; line += lines_each) {
      for (unsigned byte = 0; byte < SharedMatrix::kTermBytes; byte += bytes_each) {
        const std::uint32_t address = shared.window() + matrix.chunk_of(first + line, byte);
        require_inside(address);
        chunks_.push_back(address);
        const std::byte* values = shared.data(address);
        std::uint8_t* to = &lines.bytes[line * SharedMatrix::kTermBytes + byte];
        if (is_transposed) {
          for (unsigned i = 0; i < 8; ++i) std::memcpy(to + i * SharedMatrix::kTermBytes, values + 2 * i, 2);
        } else {
          std::memcpy(to, values, kChunkBytes);
        }
        const State* states = shared.states(address);
        if (std::count(states, states + kChunkBytes, kWritten) == kChunkBytes) continue;
        for (unsigned i = 0; i < kChunkBytes; ++i) {
          if (states[i] == kWritten) continue;
          lines.unwritten.set(line + i / bytes_each);
          origin_ = {&at_, Space::shared, address + i, states[i] == kInFlight};
        }
      }
    }
  }

  void require_inside(std::uint32_t address) const {
    const SharedArray* array = warp_.block.shared.array_at(address);
    if (array != nullptr && address + kChunkBytes <= array->address + array->bytes) return;
    warp_.block.stop(
        Finding::Kind::out_of_bounds, at_,
        fmt::format("{} has wgmma read {}", warp_.who(0), warp_.block.describe(Space::shared, address)));
  }

  void take_a_from_registers() {
    const Fragment fragment = Fragment::operand(kRows, shape_.k, shape_.a);
    for (unsigned i = 0; i < shape_.a_registers; ++i) {
      for (unsigned lane = 0; lane < kLanes; ++lane) {
        const unsigned row = fragment.row(lane, i * fragment.run);
        const unsigned byte = fragment.column(lane, i * fragment.run) * bytes_of(shape_.a);
        std::memcpy(&a_.bytes[row * SharedMatrix::kTermBytes + byte],
                    &warp_.values<std::uint32_t>(inputs_[i].slot)[lane], 4);
        if (!has(warp_.taint.of(inputs_[i]), lane)) continue;
        a_.unwritten.set(row);
        origin_ = warp_.taint.origin(inputs_[i].slot);
      }
    }
  }

  /// Calls visit(a lane's register, the place in `sums` of its first element) for the columns from `first`
  /// on.
  template <class Visit>
  void for_each_sum(const Product& strip, unsigned first, double* sums, Visit visit) {
    const Fragment fragment = Fragment::accumulator(strip, shape_.d);
    const unsigned packed = fragment.per_register();
    for (unsigned i = 0; i < fragment.elements(); i += packed) {
      auto* words = warp_.values<std::uint32_t>(at_.operands[(first / 2 + i) / packed].slot);
      double* corner = &sums[fragment.row(0, i) * strip.n + fragment.column(0, i)];
      for (unsigned lane = 0; lane < kLanes; ++lane)
        visit(words[lane], corner + lane / 4 * strip.n + lane % 4 * 2);
    }
  }

  /// In strips as wide as Tiles holds.
  void multiply(bool accumulates) {
    const auto sign = [&](unsigned operand) { return option(kNegated, operand) ? -1.0 : 1.0; };
    const bool is_half = shape_.d == f16;
    Tiles tiles;
    a_.convert(shape_.a, 0, kRows, sign(0), tiles.a.data(), shape_.k, 1);
    Product strip = shape_;
    strip.m = kRows;
    for (unsigned first = 0; first < shape_.n; first += strip.n) {
      strip.n = std::min(shape_.n - first, Tiles::kMostElements / std::max(kRows, shape_.k));
      b_.convert(shape_.b, first, strip.n, sign(1), tiles.b.data(), 1, strip.n);
      for_each_sum(strip, first, tiles.c.data(), [&](std::uint32_t held, double* sum) {
        const std::uint32_t word = accumulates ? held : 0;
        sum[0] = is_half ? to_double(word, f16) : to_double(word, f32);
        if (is_half) sum[1] = to_double(word >> 16U, f16);
      });
      multiply_add(strip, warp_.block.grid.rules.arch, tiles);
      for_each_sum(strip, first, tiles.c.data(), [&](std::uint32_t& word, const double* sum) {
        word = is_half ? from_double(sum[0], f16) | from_double(sum[1], f16) << 16U
                       : std::bit_cast<std::uint32_t>(static_cast<float>(sum[0]));
      });
    }
  }

  /// A sum is uninitialised if its row of A, its column of B or its own start is.
  void spread_taint(bool accumulates) {
    const Fragment fragment = Fragment::accumulator({kRows, shape_.n}, shape_.d);
    for (unsigned i = 0; i < at_.results; ++i) {
      const Register sum = at_.operands[i];
      const unsigned element = i * fragment.per_register();
      const Mask before = accumulates ? warp_.taint.of(sum) : 0;
      Mask tainted = before;
      for (unsigned lane = 0; lane < kLanes; ++lane) {
        if (a_.unwritten[fragment.row(lane, element)] || b_.unwritten[fragment.column(lane, element)])
          tainted |= bit(lane);
      }
      warp_.taint.set(sum, kAllLanes, tainted, Origin(before != 0 ? warp_.taint.origin(sum.slot) : origin_));
    }
  }

  Warp& warp_;
  const Instruction& at_;
  const Product& shape_;
  std::span<const Register> inputs_;  // after the accumulators
  Lines a_, b_;
  Origin origin_;
  std::vector<std::uint32_t> chunks_;
};

Product take_product(Decoder& d) {
  const std::optional<std::string_view> text = d.take_numbered("m");
  Product shape{.m = kRows * Warpgroup::kWarps};
  shape.c = shape.d = d.type({f16, f32});
  shape.a = d.type({f16, bf16, tf32, e4m3, e5m2});
  shape.b = bits_of(shape.a) == 8 ? d.type({e4m3, e5m2}) : d.type({shape.a});
  shape.k = SharedMatrix::kTermBytes / bytes_of(shape.a);
  if (shape.d == f16 && shape.a != f16) d.refuse();
  for (shape.n = 8; shape.n <= kMostColumns; shape.n += 8) {
    if (text == fmt::format("{}n{}k{}", shape.m, shape.n, shape.k)) return shape;
  }
  d.refuse();
}

void decode_product(Decoder& d) {
  Instruction& at = d.at;
  Product shape = take_product(d);
  if (d.result_vector(register_type(shape.d)) != Fragment::accumulator({kRows, shape.n}, shape.d).registers())
    d.refuse("a fragment has the wrong number of registers");
  for (unsigned i = 0; i < at.results; ++i) d.add_input(Register(at.operands[i]));
  if (d.vector_size(0) == 1) {
    d.input(b64);
  } else if (shape.a_registers = d.input_vector(b32); shape.a_registers != 4) {
    d.refuse("a fragment has the wrong number of registers");
  }
  d.input(b64);
  d.input(pred);

  const auto take_option = [&](int option, std::uint64_t without, std::uint64_t with) {
    const std::uint64_t given = d.immediate();
    if (given != without && given != with) d.refuse();
    if (given == with) at.mode |= option;
  };
  take_option(kNegated, 1, ~0ULL);
  take_option(kNegated << 1U, 1, ~0ULL);
  if (bits_of(shape.a) == 16 && shape.a_registers == 0) take_option(kTransposed, 0, 1);
  if (bits_of(shape.a) == 16) take_option(kTransposed << 1U, 0, 1);

  at.borrows = at.results + shape.a_registers;
  at.agent = Agent::async_proxy;
  for_whole_warp(d, shape, [](Meeting& meeting) { Part(meeting.warp, meeting.at()).compute(); });
}

void decode_wgmma(Decoder& d) {
  enum { kProduct, kFence, kCommit, kWait };
  if (d.linker().arch != 90)
    d.refuse(fmt::format("only sm_90 has it, and sm_{} is emulated", d.linker().arch));
  d.linker().program.uses_wgmma = d.linker().program.uses_async_proxy = true;
  switch (d.require({"mma_async", "fence", "commit_group", "wait_group"})) {
    case kProduct:
      return decode_product(d);
    case kFence:
      return for_whole_warp(d, {}, [](Meeting& meeting) { warpgroup_of(meeting.warp).fence(meeting.warp); });
    case kCommit:
      return for_whole_warp(d, {}, [](Meeting& meeting) { warpgroup_of(meeting.warp).commit(meeting.warp); });
    default:
      d.require({"sync"});
      d.require({"aligned"});
      d.at.count = d.immediate();
      d.at.handler = [](Warp& warp, const Op& op, Mask lanes) {
        warpgroup_of(warp).wait(warp, op, lanes);
        return &op + 1;
      };
  }
}

/// Only ptxas knows how many registers a warp starts with, so there is no pool of them to share out here.
void decode_setmaxnreg(Decoder& d) {
  d.needs_arch(90);
  d.require({"inc", "dec"});
  d.type({u32});
  const std::uint64_t registers = d.immediate();
  if (registers < 24 || registers > 256 || registers % 8 != 0)
    d.refuse("it takes a multiple of 8 from 24 to 256");
  for_whole_warp(d, {}, [](Meeting&) {});
}

}  // namespace

Opcodes warpgroup_opcodes() {
  return {{"wgmma", decode_wgmma}, {"setmaxnreg", decode_setmaxnreg}, {"stmatrix", decode_stmatrix}};
}

}  // namespace warpmark::emulator
