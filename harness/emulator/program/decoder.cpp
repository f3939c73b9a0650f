#include "harness/emulator/program/decoder.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "harness/emulator/counts/tally.hpp"
#include "harness/emulator/instructions/instructions.hpp"
#include "harness/emulator/instructions/lanewise.hpp"
#include "harness/emulator/machine/limits.hpp"
#include "harness/support/text/strings.hpp"

namespace warpmark::emulator {
namespace {

using Kind = ptx::Operand::Kind;

// In the order of Special.
// clang-format off
constexpr std::array<std::string_view, 41> kSpecialNames{
    "%tid.x",          "%tid.y",       "%tid.z",       "%ntid.x",      "%ntid.y",
    "%ntid.z",         "%ctaid.x",     "%ctaid.y",     "%ctaid.z",     "%nctaid.x",
    "%nctaid.y",       "%nctaid.z",    "%laneid",      "%warpid",      "%nwarpid",
    "%smid",           "%nsmid",       "%lanemask_eq", "%lanemask_lt", "%lanemask_le",
    "%lanemask_gt",    "%lanemask_ge", "%envreg1",     "%envreg2",     "%dynamic_smem_size",
    "%total_smem_size",
    "%clusterid.x",      "%clusterid.y",      "%clusterid.z",
    "%nclusterid.x",     "%nclusterid.y",     "%nclusterid.z",
    "%cluster_ctaid.x",  "%cluster_ctaid.y",  "%cluster_ctaid.z",
    "%cluster_nctaid.x", "%cluster_nctaid.y", "%cluster_nctaid.z",
    "%cluster_ctarank",  "%cluster_nctarank", "%is_explicit_cluster"};
// clang-format on

}  // namespace

Decoder::Decoder(Linker& linker, Names& names, const ptx::Function& function, const ptx::Statement& statement,
                 SourceLine source)
    : at{.opcode = statement.opcode, .source = source},
      linker_(linker),
      names_(names),
      function_(function),
      statement_(statement),
      opcode_(statement.opcode.substr(0, statement.opcode.find('.'))) {
  for (std::string_view rest = statement.opcode.substr(opcode_.size()); !rest.empty();) {
    modifiers_.push_back(rest.substr(1, rest.find('.', 1) - 1));
    rest.remove_prefix(1 + modifiers_.back().size());
  }
}

void Decoder::decode(std::vector<Instruction>& code) && {
  const Decode decode_opcode = decoder_of(opcode_, peek_type());
  if (decode_opcode == nullptr) refuse();
  at.counts_as = class_of(statement_.opcode, is_float(peek_type().value_or(Type::b32)));
  if (statement_.guard) {
    at.guard = value({.name = statement_.guard->name}, Type::pred).slot;
    at.guard_is_negated = statement_.guard->negated;
  }
  decode_opcode(*this);
  if (!modifiers_.empty()) refuse(fmt::format("its modifier .{} is not emulated", modifiers_.front()));
  if (operands_left() > 0) refuse("it has more operands than are emulated");
  at.falls_through = at.falls_through || at.guard;
  std::ranges::move(before_, std::back_inserter(code));
  code.push_back(std::move(at));
  std::ranges::move(after_, std::back_inserter(code));
}

void Decoder::refuse(std::string_view why) const {
  const std::string where = at.source.file.empty() ? fmt::format("line {} of its PTX", at.source.ptx_line)
                                                   : fmt::format("{}:{}", at.source.file, at.source.line);
  throw Refusal(fmt::format("the instruction {:.120} at {} {}{}", statement_.opcode, where,
                            why.empty() ? "is not emulated" : "cannot be run: ", why));
}

void Decoder::needs_arch(int oldest) const {
  if (linker_.arch < oldest)
    refuse(fmt::format("it needs sm_{}, and sm_{} is emulated", oldest, linker_.arch));
}

// Modifiers

bool Decoder::take(std::string_view modifier) {
  const auto found = std::ranges::find(modifiers_, modifier);
  if (found == modifiers_.end()) return false;
  modifiers_.erase(found);
  return true;
}

int Decoder::choose(std::initializer_list<std::string_view> modifiers) {
  const auto found = std::ranges::find_first_of(modifiers_, modifiers);
  if (found == modifiers_.end()) return -1;
  const auto index = std::ranges::find(modifiers, *found) - modifiers.begin();
  modifiers_.erase(found);
  return static_cast<int>(index);
}

int Decoder::require(std::initializer_list<std::string_view> modifiers) {
  const int index = choose(modifiers);
  if (index < 0) refuse();
  return index;
}

std::optional<Type> Decoder::peek_type() const {
  for (const std::string_view modifier : modifiers_) {
    if (const std::optional<Type> type = type_named(modifier)) return type;
  }
  return std::nullopt;
}

Type Decoder::any_type() {
  const std::optional<Type> type = peek_type();
  if (!type) refuse();
  take(kTypes.at(static_cast<std::size_t>(*type)).name);
  return *type;
}

Type Decoder::type(std::initializer_list<Type> allowed) {
  const Type type = any_type();
  if (std::ranges::find(allowed, type) == allowed.end()) refuse();
  return type;
}

std::optional<std::string_view> Decoder::take_numbered(std::string_view prefix) {
  for (const std::string_view modifier : modifiers_) {
    if (modifier.size() <= prefix.size() || !modifier.starts_with(prefix) ||
        !is_digit(modifier[prefix.size()]))
      continue;
    take(modifier);
    return modifier.substr(prefix.size());
  }
  return std::nullopt;
}

void Decoder::ignore_hints(std::initializer_list<std::string_view> prefixes) {
  for (const std::string_view prefix : prefixes)
    std::erase_if(modifiers_, [&](std::string_view modifier) { return modifier.starts_with(prefix); });
}

// Operands

const ptx::Operand& Decoder::peek() const {
  if (operands_left() == 0) refuse("it has too few operands");
  return statement_.operands[next_];
}

const ptx::Operand& Decoder::next() {
  const ptx::Operand& operand = peek();
  ++next_;
  return operand;
}

Register Decoder::prepare(Handler handler, Width width, std::initializer_list<Register> inputs) {
  Instruction& step = before_.emplace_back(Instruction{
      .handler = handler, .operands = {names_.temporary(width)}, .results = 1, .source = at.source});
  step.operands.insert(step.operands.end(), inputs);
  return step.operands[0];
}

Register Decoder::resized(Register source, Type type) {
  const Width width = width_of(type);
  if (source.width == width) return source;
  if (source.width == Width::predicate || width == Width::predicate) refuse("an operand has the wrong type");
  return prepare(width == Width::word ? narrowing() : widening(false), width, {source});
}

std::optional<Register> Decoder::special_value(std::string_view name) {
  if (const auto* found = std::ranges::find(kSpecialNames, name); found != kSpecialNames.end()) {
    const auto which = static_cast<Special>(found - kSpecialNames.begin());
    if (which >= Special::clusterid_x) needs_arch(90);
    return Register{linker_.special(which),
                    which == Special::is_explicit_cluster ? Width::predicate : Width::word};
  }
  if (name == "WARP_SZ") return literal(kLanes);
  if (name == "%reserved_smem_offset_1") {  // cooperative groups' scratch space for tiles of several warps
    linker_.program.uses_reserved_shared = true;
    return linker_.literal(kReservedSharedAddress, Width::word, true);
  }
  if (name != "%clock" && name != "%clock64" && name != "%globaltimer" && name != "%globaltimer_lo")
    return std::nullopt;
  linker_.program.reads_clock = true;
  return prepare(read_clock, Width::double_word, {});
}

Register Decoder::named_value(const ptx::Operand& operand, Type type) {
  Register source;
  if (const std::vector<Register> found = names_.registers(operand.name, scope()); found.size() == 1) {
    source = found[0];
  } else if (const std::optional<Register> special = special_value(operand.name)) {
    source = *special;
  } else if (const auto location = names_.location(operand.name, scope())) {
    if (location->space != Space::local || function_.is_kernel)
      return linker_.literal(location->address + operand.value, width_of(type),
                             location->space == Space::shared);
    source = prepare(adding(Width::double_word), Width::double_word,
                     {names_.frame(), literal(location->address, Type::b64)});
  } else {
    refuse(fmt::format("{:.60} is not {}", operand.name,
                       operand.name.starts_with('%') ? "emulated" : "defined"));
  }
  source = resized(source, type);
  if (operand.value == 0) return source;
  if (type == Type::pred) refuse("an operand has the wrong type");
  return prepare(adding(source.width), source.width, {source, literal(operand.value, type)});
}

Register Decoder::value(const ptx::Operand& operand, Type type) {
  if (operand.kind > Kind::real || bits_of(type) > 64 || (operand.negated && type != Type::pred))
    refuse("an operand is of the wrong kind");
  if (operand.kind != Kind::name) return literal(literal_bits(operand, type), type);
  const Register source = named_value(operand, type);
  return operand.negated ? prepare(inverting(), Width::predicate, {source}) : source;
}

void Decoder::result(Register target, Type type) {
  if (target.width == width_of(type)) return add_result(target);
  if (target.width != Width::double_word || type == Type::pred) refuse("a result has the wrong type");
  add_result(names_.temporary(Width::word));
  after_.push_back({.handler = widening(is_signed(type)),
                    .operands = {target, at.operands[at.results - 1]},
                    .results = 1,
                    .guard = at.guard,
                    .guard_is_negated = at.guard_is_negated,
                    .source = at.source});
}

void Decoder::result(const ptx::Operand& operand, Type type) {
  if (bits_of(type) > 64) refuse();
  if (operand.name == "_") return add_result(names_.temporary(width_of(type)));
  const std::vector<Register> found = names_.registers(operand.name, scope());
  if (operand.kind != Kind::name || found.size() != 1) refuse("a result is not a register");
  result(found[0], type);
}

void Decoder::result_pair(Type type) {
  const ptx::Operand& operand = next();
  const bool is_pair = operand.kind == Kind::pair;
  result(is_pair ? operand.items[0] : operand, type);
  result(is_pair ? operand.items[1] : ptx::Operand{.name = "_"}, Type::pred);
}

void Decoder::inputs(Type type, int count) {
  for (int i = 0; i < count; ++i) input(type);
}

std::vector<Register> Decoder::vector_register(const ptx::Operand& operand) {
  std::vector<Register> all;
  if (operand.kind == Kind::name) all = names_.registers(operand.name, scope());
  if (all.size() == 1) all.clear();
  return all;
}

unsigned Decoder::vector_size(std::size_t ahead) {
  if (ahead >= operands_left()) refuse("it has too few operands");
  const ptx::Operand& operand = statement_.operands[next_ + ahead];
  return operand.kind == Kind::vector ? operand.items.size()
                                      : std::max<std::size_t>(vector_register(operand).size(), 1);
}

unsigned Decoder::result_vector(Type type) {
  const unsigned size = vector_size(0);
  const ptx::Operand& operand = next();
  const std::vector<Register> registers = vector_register(operand);
  for (unsigned i = 0; i < size; ++i) {
    if (registers.empty()) {
      result(operand.kind == Kind::vector ? operand.items[i] : operand, type);
    } else {
      result(registers[i], type);
    }
  }
  return size;
}

unsigned Decoder::input_vector(Type type) {
  const unsigned size = vector_size(0);
  const ptx::Operand& operand = next();
  const std::vector<Register> registers = vector_register(operand);
  for (unsigned i = 0; i < size; ++i) {
    add_input(registers.empty() ? value(operand.kind == Kind::vector ? operand.items[i] : operand, type)
                                : resized(registers[i], type));
  }
  return size;
}

Space Decoder::address(Space space) {
  if (!peek().items.empty()) refuse("an operand is not an address");
  return address(next(), space);
}

std::vector<Register> Decoder::tensor_address() {
  const ptx::Operand& operand = next();
  if (operand.items.size() != 1 || operand.items[0].kind != Kind::vector) refuse("it lacks its coordinates");
  const Space space = address(operand, Space::generic);
  if (space != Space::generic && space != Space::global) refuse("its tensor map has no generic address");
  std::vector<Register> coordinates;
  for (const ptx::Operand& item : operand.items[0].items) coordinates.push_back(value(item, Type::s32));
  return coordinates;
}

Space Decoder::address(const ptx::Operand& operand, Space space) {
  if (operand.kind != Kind::address) refuse("an operand is not an address");
  std::uint64_t& offset = at.offsets.at(addresses_++);
  offset = operand.value;
  Register base = literal(0, Type::b64);
  if (const std::vector<Register> found = names_.registers(operand.name, scope()); found.size() == 1) {
    base = found[0];
    if (base.width == Width::predicate) refuse("an operand has the wrong type");
    if (space == Space::param && !function_.is_kernel) space = Space::local;
  } else if (const auto location = names_.location(operand.name, scope())) {
    offset += location->address;
    if (location->space == Space::local) base = names_.frame();
    if (location->space == Space::shared) base = linker_.literal(0, Width::double_word, true);
    space = location->space;
  } else if (!operand.name.empty()) {
    refuse(fmt::format("{:.60} is not defined", operand.name));
  }
  add_input(base);
  return space;
}

std::uint64_t Decoder::immediate() {
  const ptx::Operand& operand = next();
  if (operand.kind != Kind::integer) refuse("an operand is not a number");
  return operand.value;
}

void Decoder::plain(int input_count, Handler handler) {
  result(at.type);
  inputs(at.type, input_count);
  at.handler = handler;
}

void Decoder::plain(int input_count, Scalar scalar) {
  plain(input_count, each_lane);
  at.scalar = scalar;
}

void Decoder::compute(Scalar scalar) {
  at.handler = each_lane;
  at.scalar = scalar;
}

}  // namespace warpmark::emulator
