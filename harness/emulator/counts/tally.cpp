#include "harness/emulator/counts/tally.hpp"

#include <algorithm>
#include <utility>

namespace warpmark::emulator {
namespace {

using enum Count;

bool is_one_of(std::string_view word, std::initializer_list<std::string_view> words) {
  return std::ranges::find(words, word) != words.end();
}

std::string_view name_in(std::string_view opcode) { return opcode.substr(0, opcode.find('.')); }

bool is_block_barrier(std::string_view opcode) {
  return is_one_of(name_in(opcode), {"bar", "barrier"}) && !opcode.starts_with("bar.warp");
}

SharedWidths shared_widths_of(const Program& program) {
  SharedWidths widths;
  for (const Instruction& at : program.instructions) {
    const std::string_view name = name_in(at.opcode);
    if (at.counts_as && at.space == Space::shared && is_one_of(name, {"ld", "st"}))
      ++widths[{name == "st", at.count * bytes_of(at.type)}];
  }
  return widths;
}

}  // namespace

Count class_of(std::string_view opcode, bool is_float) {
  const std::string_view name = name_in(opcode);
  // On a GPU a kernel's parameters are operands, and need no load.
  if (opcode.starts_with("ld.param") ||
      is_one_of(name, {"mov", "cvt", "cvta", "selp", "slct", "prmt", "shfl", "movmatrix", "mapa"}))
    return move_instructions;
  if (name == "mma" || opcode.starts_with("wmma.mma") || opcode.starts_with("wgmma.mma"))
    return tensor_instructions;
  if (is_one_of(name, {"ld", "ldu", "st", "atom", "red", "cp", "ldmatrix", "stmatrix", "wmma", "prefetch",
                       "prefetchu"}))
    return memory_instructions;
  if (is_one_of(name, {"bra", "brx", "call", "ret", "exit", "trap", "bar", "barrier", "mbarrier", "membar",
                       "fence", "nanosleep", "vote", "activemask", "match", "elect", "wgmma", "setmaxnreg"}))
    return control_instructions;
  return is_float ? float_instructions : integer_instructions;
}

bool Tally::Pattern::changes_to(const Access& access, Mask active, std::uint64_t period) {
  const std::uint64_t start = access.address[first_lane(active)] / period * period;
  std::uint64_t differences = (lanes ^ active) | (bytes ^ access.bytes);
  for (unsigned lane = 0; lane < kLanes; ++lane) {
    const std::uint64_t offset = access.address[lane] - start;
    differences |= offsets[lane] ^ offset;
    offsets[lane] = offset;
  }
  lanes = active;
  bytes = access.bytes;
  return differences != 0;
}

Tally::Details& Tally::details_of(const Instruction& at) {
  std::unique_ptr<Details>& details = details_[at.index];
  if (!details) details = std::make_unique<Details>();
  return *details;
}

void Tally::add_global(const Access& access, Mask lanes) {
  auto& [counts, last, unused] = details_of(*access.at);
  if (last.changes_to(access, lanes, 32)) last.cost = global_sectors(access.address, lanes, access.bytes);
  const auto [requests, sectors] = access.is_update ? std::pair(global_atomic_requests, global_atomic_sectors)
                                   : writes(access.use)
                                       ? std::pair(global_store_requests, global_store_sectors)
                                       : std::pair(global_load_requests, global_load_sectors);
  ++counts[requests];
  counts[sectors] += last.cost.taken;
  counts[global_excess_sectors] += last.cost.taken - last.cost.least;
}

void Tally::add_shared(const Access& access, Mask lanes) {
  auto& [counts, unused, last] = details_of(*access.at);
  // Moving every lane by a word turns the banks round, and changes no conflict.
  if (last.changes_to(access, lanes, 4))
    last.cost = shared_wavefronts(access.address, lanes, access.bytes,
                                  !name_in(access.at->opcode).ends_with("matrix"));
  ++counts[shared_requests];
  counts[writes(access.use) ? shared_store_wavefronts : shared_load_wavefronts] += last.cost.taken;
  counts[shared_bank_conflicts] += last.cost.taken - last.cost.least;
}

void Tally::add_bulk(const Instruction& at, Use use, Cost sectors) {
  Counts& counts = details_of(at).counts;
  ++counts[writes(use) ? global_store_requests : global_load_requests];
  counts[writes(use) ? global_store_sectors : global_load_sectors] += sectors.taken;
  counts[global_excess_sectors] += sectors.taken - sectors.least;
}

void Tally::move_into(const Program& program, KernelCounts& kernel) {
  const SourceLine* latest = nullptr;
  Counts* line = nullptr;
  for (const Instruction& at : program.instructions) {
    const std::uint64_t times = std::exchange(executed[at.index], 0);
    if (times == 0 || !at.counts_as) continue;
    if (latest == nullptr || latest->line != at.source.line || latest->file != at.source.file)
      line = &kernel.lines[{std::string(at.source.file), at.source.line}];
    latest = &at.source;
    (*line)[instructions] += times;
    (*line)[*at.counts_as] += times;
    if (at.counts_as == control_instructions && is_block_barrier(at.opcode)) (*line)[barriers] += times;
    if (details_[at.index]) *line += std::exchange(details_[at.index]->counts, {});
  }
}

std::optional<KernelCounts> Counter::take(const Program& program) {
  if (launched.launches == 0) return std::nullopt;
  KernelCounts kernel = std::exchange(launched, {});
  kernel.name = program.name;
  kernel.symbol = program.kernel->name;
  kernel.shared_widths = shared_widths_of(program);
  for (Tally& tally : tallies) tally.move_into(program, kernel);
  return kernel;
}

}  // namespace warpmark::emulator
