#include "harness/emulator/program/names.hpp"

#include <fmt/core.h>

#include <charconv>

#include "harness/emulator/machine/limits.hpp"
#include "harness/emulator/program/registers.hpp"
#include "harness/toolchain/resources/compiler_output.hpp"

namespace warpmark::emulator {
namespace {

/// "tile" from the mangled name of "kernel(float*)::tile".
std::string array_name(std::string_view symbol) {
  const std::string full = resources::demangled(std::string(symbol));
  return full.substr(full.rfind(':') + 1);
}

}  // namespace

Register Linker::literal(std::uint64_t value, Width width, bool is_shared_address) {
  if (width != Width::double_word) value &= 0xFFFFFFFF;
  const auto [entry, is_new] = literals_.try_emplace({value, width, is_shared_address}, program.slots);
  if (is_new) {
    program.literals.push_back({{program.slots, width}, value, is_shared_address});
    program.slots += width == Width::double_word ? 2 : 1;
  }
  return {entry->second, width};
}

Slot Linker::special(Special which) {
  const auto [entry, is_new] = program.specials.try_emplace(which, program.slots);
  if (is_new) ++program.slots;
  return entry->second;
}

std::uint32_t Linker::shared_address(const ptx::Variable& variable) {
  constexpr std::uint32_t kGap = 1024;  // whole rows of banks, so that it changes no conflict
  if (variable.is_extern) return program.dynamic_shared_address;
  const auto [entry, is_new] = shared_.try_emplace(&variable);
  if (!is_new) return entry->second;

  const std::uint64_t packed =
      round_up(program.static_shared_bytes, variable.aligned_to()) + variable.bytes();
  if (packed > shared_bytes_limit(arch) || shared_.size() > 1024)
    throw Refusal(fmt::format("its shared arrays do not fit in a block of sm_{}", arch));
  program.static_shared_bytes = packed;
  const std::vector<SharedArray>& arrays = program.shared_arrays;
  entry->second =
      round_up(arrays.empty() ? Program::kSharedStart : arrays.back().address + arrays.back().bytes + kGap,
               variable.aligned_to());
  program.shared_arrays.push_back(
      {array_name(variable.name), entry->second, static_cast<std::uint32_t>(variable.bytes())});
  program.dynamic_shared_address = round_up(entry->second + variable.bytes() + kGap, Program::kSharedStart);
  return entry->second;
}

Names::Names(Linker& linker, const ptx::Function& function, const ptx::Body& body)
    : linker_(linker), function_(function), body_(body), widths_{Width::double_word} {
  for (const auto* list : {&function.results, &function.parameters}) {
    for (const ptx::Variable& variable : *list) {
      signature_[variable.name] = &variable;
      if (!function.is_kernel) argument(variable);
    }
  }
  for (std::size_t i = 0; function.is_kernel && i < function.parameters.size(); ++i) {
    const Program::Parameter& parameter = linker.program.parameters.at(i);
    locations_[&function.parameters[i]] = {Space::param, parameter.offset, parameter.bytes};
  }
  pinned_ = widths_.size();
}

Register Names::frame() const { return {kFirstVirtual, Width::double_word}; }

Register Names::temporary(Width width) {
  widths_.push_back(width);
  return {static_cast<Slot>(kFirstVirtual + widths_.size() - 1), width};
}

const ptx::Variable* Names::declared(std::string_view name, unsigned scope, unsigned& number) const {
  const std::string_view stem = name.substr(0, name.find_last_not_of("0123456789") + 1);
  const bool is_numbered =
      std::from_chars(name.data() + stem.size(), name.data() + name.size(), number).ec == std::errc{};
  for (int i = static_cast<int>(scope); i >= 0; i = body_.scopes[i].parent) {
    const auto& variables = body_.scopes[i].variables;
    if (const auto found = variables.find(name); found != variables.end() && found->second.range == 0) {
      number = 0;
      return &found->second;
    }
    if (const auto found = variables.find(stem);
        is_numbered && found != variables.end() && number < found->second.range)
      return &found->second;
  }
  number = 0;
  const auto found = signature_.find(name);
  return found == signature_.end() ? nullptr : found->second;
}

const ptx::Variable* Names::variable(std::string_view name, unsigned scope) const {
  unsigned number = 0;
  if (const ptx::Variable* own = declared(name, scope, number)) return own;
  const Image::Symbol* symbol = linker_.image.find(name, &function_);
  return symbol != nullptr ? symbol->variable : nullptr;
}

std::vector<Register> Names::registers_of(const ptx::Variable& variable, unsigned number) {
  const auto [entry, is_new] =
      first_register_.try_emplace({&variable, number}, kFirstVirtual + widths_.size());
  std::vector<Register> all(variable.lanes * (variable.type == Type::b128 ? 2 : 1));
  for (Slot i = 0; i < all.size(); ++i) all[i] = {entry->second + i, width_of(variable.type)};
  if (is_new) widths_.insert(widths_.end(), all.size(), width_of(variable.type));
  return all;
}

std::vector<Register> Names::registers(std::string_view name, unsigned scope) {
  const std::size_t dot = name.find('.');
  unsigned number = 0;
  const ptx::Variable* variable = declared(name.substr(0, dot), scope, number);
  if (variable == nullptr || variable->space != Space::reg) return {};
  std::vector<Register> all = registers_of(*variable, number);
  if (dot == std::string_view::npos) return all;
  const std::size_t part = std::string_view("xyzwrgba").find(name.substr(dot + 1));
  if (dot + 2 != name.size() || part == std::string_view::npos || part % 4 >= all.size()) return {};
  return {all[part % 4]};
}

Names::Location Names::place(const ptx::Variable& variable) {
  if (variable.space == Space::shared)
    return {Space::shared, linker_.shared_address(variable), variable.bytes()};
  const auto [entry, is_new] = locations_.try_emplace(&variable);
  if (!is_new) return entry->second;
  const std::uint64_t offset = round_up(frame_bytes_, variable.aligned_to());
  if (variable.space != Space::local && variable.space != Space::param)
    throw Refusal(fmt::format("the variable {} must be declared outside its function", variable.name));
  if (offset + variable.bytes() > kMostLocalBytes || variable.aligned_to() > kFrameAlignment)
    throw Refusal(fmt::format("the variable {} does not fit in a thread's local memory", variable.name));
  frame_bytes_ = offset + variable.bytes();
  return entry->second = {Space::local, offset, variable.bytes()};
}

std::optional<Names::Location> Names::location(std::string_view name, unsigned scope) {
  unsigned number = 0;
  if (const ptx::Variable* own = declared(name, scope, number))
    return own->space == Space::reg ? std::nullopt : std::optional(place(*own));
  const Image::Symbol* symbol = linker_.image.find(name, &function_);
  if (symbol == nullptr) return std::nullopt;
  if (symbol->variable != nullptr && symbol->variable->space == Space::shared)
    return place(*symbol->variable);
  return Location{Space::global, symbol->address};
}

Argument Names::argument(const ptx::Variable& variable) {
  if (variable.space == Space::reg) return {.registers = registers_of(variable, 0)};
  const Location where = place(variable);
  if (where.space != Space::local)
    throw Refusal(fmt::format("{} cannot be a function's argument", variable.name));
  return {.offset = static_cast<std::uint32_t>(where.address),
          .bytes = static_cast<std::uint32_t>(where.bytes)};
}

std::vector<std::uint32_t> Names::targets(std::string_view name, unsigned scope) const {
  const auto label = [&](std::string_view wanted) -> std::uint32_t {
    for (int i = static_cast<int>(scope); i >= 0; i = body_.scopes[i].parent) {
      if (const auto found = body_.scopes[i].labels.find(wanted); found != body_.scopes[i].labels.end())
        return found->second;
    }
    throw Refusal(fmt::format("its PTX has no label {}", wanted));
  };
  for (int i = static_cast<int>(scope); i >= 0; i = body_.scopes[i].parent) {
    const auto table = body_.scopes[i].branch_tables.find(name);
    if (table == body_.scopes[i].branch_tables.end()) continue;
    std::vector<std::uint32_t> all;
    for (const std::string_view entry : table->second) all.push_back(label(entry));
    return all;
  }
  return {label(name)};
}

}  // namespace warpmark::emulator
