#include "harness/emulator/instructions/instructions.hpp"

#include <cfenv>
#include <unordered_map>

#include "harness/emulator/instructions/lanewise.hpp"

namespace warpmark::emulator {
namespace {

using Table = std::unordered_map<std::string_view, Decode>;

Table table_of(std::initializer_list<Opcodes> families) {
  Table table;
  for (const Opcodes& family : families) table.insert(family.begin(), family.end());
  return table;
}

}  // namespace

Decode decoder_of(std::string_view opcode, std::optional<Type> type) {
  // Never destroyed: a program may launch a kernel from a destructor of its own.
  static const Table& floating = *new Table(table_of({floating_opcodes()}));
  static const Table& others = *new Table(table_of(
      {integer_opcodes(), bit_opcodes(), comparison_opcodes(), conversion_opcodes(), move_opcodes(),
       load_store_opcodes(), atomic_opcodes(), control_opcodes(), call_opcodes(), collective_opcodes(),
       mbarrier_opcodes(), async_copy_opcodes(), matrix_opcodes(), cluster_opcodes(), warpgroup_opcodes()}));
  if (const auto found = floating.find(opcode); found != floating.end() && type && is_float(*type))
    return found->second;
  const auto found = others.find(opcode);
  return found == others.end() ? nullptr : found->second;
}

const Op* each_lane(Warp& warp, const Op& op, Mask lanes) {
  constexpr std::array kModes{FE_TONEAREST, FE_TOWARDZERO, FE_DOWNWARD, FE_UPWARD, FE_TONEAREST};
  const Instruction& at = *op.at;
  const std::span<const Register> inputs = at.inputs();
  const int mode = kModes.at(static_cast<std::size_t>(at.rounding));
  if (mode != FE_TONEAREST) std::fesetround(mode);
  for (const unsigned lane : LanesOf(lanes)) {
    Operands in{};
    for (std::size_t i = 0; i < inputs.size(); ++i) in[i] = warp.get(inputs[i], lane);
    warp.set(at.operands[0], lane, at.scalar(at, in));
  }
  if (mode != FE_TONEAREST) std::fesetround(FE_TONEAREST);
  return &op + 1;
}

const Op* go_on(Warp& /*warp*/, const Op& op, Mask /*lanes*/) { return &op + 1; }

bool take_rounding(Decoder& decoder) {
  const int chosen = decoder.choose({"rn", "rz", "rm", "rp"});
  if (chosen >= 0) decoder.at.rounding = static_cast<Rounding>(chosen);
  return chosen >= 0;
}

Space take_space(Decoder& decoder) {
  using enum Space;
  if (decoder.take("shared::cluster")) {
    decoder.needs_arch(90);
    decoder.at.reaches_cluster = decoder.linker().program.uses_clusters = true;
    return shared;
  }
  constexpr std::array kSpaces{generic, global, global, shared, shared, local, param, param, param};
  return kSpaces.at(1 + decoder.choose({"global", "const", "shared", "shared::cta", "local", "param",
                                        "param::entry", "param::func"}));
}

void take_order(Decoder& decoder) {
  const int chosen = decoder.choose({"weak", "relaxed", "acquire", "release", "acq_rel"});
  if (chosen >= 0) decoder.at.order = static_cast<Order>(chosen);
  decoder.at.reads_relaxed =
      chosen == static_cast<int>(Order::relaxed) || chosen == static_cast<int>(Order::release);
  if (decoder.take("volatile")) decoder.at.order = Order::relaxed;
  decoder.at.block_scope = decoder.choose({"cta", "cluster", "gpu", "sys"}) == 0;
}

}  // namespace warpmark::emulator
