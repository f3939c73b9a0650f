#include "harness/emulator/program/program.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <deque>
#include <set>

#include "harness/emulator/instructions/instructions.hpp"
#include "harness/emulator/machine/limits.hpp"
#include "harness/emulator/program/borrowing.hpp"
#include "harness/emulator/program/decoder.hpp"
#include "harness/emulator/program/flow.hpp"
#include "harness/emulator/program/registers.hpp"
#include "harness/emulator/program/wrappers.hpp"
#include "harness/toolchain/resources/compiler_output.hpp"

namespace warpmark::emulator {
namespace {

SourceLine source_of(const ptx::Statement& statement, const ptx::Body& body, const ptx::Module& module) {
  SourceLine innermost{.ptx_line = statement.ptx_line};
  for (int i = statement.place; i >= 0; i = body.places[i].inlined_at) {
    const auto file = module.files.find(body.places[i].file);
    if (file == module.files.end()) continue;
    const SourceLine line{file->second, body.places[i].line, statement.ptx_line};
    if (!is_wrapper(line.file)) return line;
    if (innermost.file.empty()) innermost = line;
  }
  return innermost;
}

struct Unit {
  const ptx::Function* function;
  ptx::Body body;
  std::vector<const ptx::Function*> mentioned;
  std::vector<Instruction> code;
  std::vector<Width> widths;
  std::size_t pinned = 0;
};

class Builder {
 public:
  Builder(const Image& image, Program& program, int arch)
      : linker_(image, program, arch), program_(program) {}

  void build() {
    lay_out_parameters();
    for (Unit* unit : gather()) {
      program_.routine_of[unit->function] = ordered_.size();
      ordered_.push_back(unit);
    }
    for (Unit* unit : ordered_) decode(*unit);
    for (std::uint32_t i = 0; i < ordered_.size(); ++i) place(*ordered_[i], i);
    if (program_.slots >= Op::kNoGuard || program_.instructions.size() >= kMostInstructions)
      throw Refusal("it has more registers or instructions than are emulated");
    for (const Instruction& instruction : program_.instructions)
      program_.ops.push_back(condensed(instruction));
  }

 private:
  void lay_out_parameters() {
    std::uint64_t end = 0;
    for (const ptx::Variable& parameter : program_.kernel->parameters) {
      const std::uint64_t offset = round_up(end, parameter.aligned_to());
      end = offset + parameter.bytes();
      if (end > kMostParameterBytes) throw Refusal("its parameters are larger than a GPU takes");
      program_.parameters.push_back(
          {static_cast<std::uint32_t>(offset), static_cast<std::uint32_t>(parameter.bytes())});
    }
    program_.parameter_bytes = end;
  }

  /// Parses a function, notes those that it names, and places the shared arrays that it does.
  Unit& read(const ptx::Function& function) {
    if (!function.unknown_directive.empty())
      throw Refusal(fmt::format("the directive {} is not emulated", function.unknown_directive));
    Unit& unit = units_.emplace_back(Unit{&function, ptx::parse_body(function)});
    const Names names(linker_, function, unit.body);
    for (const ptx::Statement& statement : unit.body.statements) {
      bool names_function = false;
      for (const ptx::Operand& operand : statement.operands) {
        if (operand.name.empty() || operand.name.starts_with('%')) continue;
        const ptx::Variable* variable = names.variable(operand.name, statement.scope);
        if (variable != nullptr && variable->space == Space::shared) linker_.shared_address(*variable);
        const Image::Symbol* symbol = linker_.image.find(operand.name, &function);
        if (variable != nullptr || symbol == nullptr) continue;
        unit.mentioned.push_back(symbol->function);
        names_function = true;
      }
      // A call through a pointer ends in the name of a prototype.
      if (statement.opcode.starts_with("call") && !names_function && statement.operands.size() > 1 &&
          statement.operands.back().kind == ptx::Operand::Kind::name)
        std::ranges::copy(address_taken(), std::back_inserter(unit.mentioned));
    }
    return unit;
  }

  /// Any kernel may have stored a pointer that this one calls.
  const std::vector<const ptx::Function*>& address_taken() {
    if (address_taken_) return *address_taken_;
    address_taken_ = linker_.image.functions_in_data();
    for (const ptx::Module& module : linker_.image.modules()) {
      for (const ptx::Function& function : module.functions) {
        if (function.body.empty()) continue;
        for (const ptx::Statement& statement : ptx::parse_body(function).statements) {
          if (!statement.opcode.starts_with("mov") || statement.operands.size() != 2) continue;
          const Image::Symbol* symbol = linker_.image.find(statement.operands[1].name, &function);
          if (symbol != nullptr && symbol->function != nullptr) address_taken_->push_back(symbol->function);
        }
      }
    }
    return *address_taken_;
  }

  /// Callees before their callers, so that lanes in a call count as behind those that are past it.
  std::vector<Unit*> gather() {
    std::vector<Unit*> order;
    std::set<const ptx::Function*> seen;
    for (std::vector<Unit*> stack{&read(*program_.kernel)}; !stack.empty();) {
      std::vector<const ptx::Function*>& left = stack.back()->mentioned;
      if (left.empty()) {
        order.push_back(stack.back());
        stack.pop_back();
        continue;
      }
      const ptx::Function* next = left.back();
      left.pop_back();
      if (!next->is_kernel && seen.insert(next).second) stack.push_back(&read(*next));
    }
    return order;
  }

  void decode(Unit& unit) {
    const ptx::Function& function = *unit.function;
    const ptx::Module& module = linker_.image.module_of(function);
    Names names(linker_, function, unit.body);
    unit.body.statements.push_back({.opcode = "ret", .ptx_line = function.ptx_line});
    std::vector<std::uint32_t> start_of;
    for (const ptx::Statement& statement : unit.body.statements) {
      start_of.push_back(unit.code.size());
      Decoder(linker_, names, function, statement, source_of(statement, unit.body, module)).decode(unit.code);
    }
    for (Instruction& instruction : unit.code) {
      for (std::uint32_t& target : instruction.targets) target = start_of[target];
    }
    unit.code = in_convergent_order(std::move(unit.code));
    watch_borrowed_registers(unit.code);

    Routine& routine = program_.routines.emplace_back(
        Routine{.name = function.name,
                .address = linker_.image.find(function.name, &function)->address,
                .frame = names.frame().slot,
                .frame_bytes = static_cast<std::uint32_t>(round_up(names.frame_bytes(), kFrameAlignment))});
    if (!function.is_kernel) {
      for (const ptx::Variable& result : function.results) routine.results.push_back(names.argument(result));
      for (const ptx::Variable& parameter : function.parameters)
        routine.parameters.push_back(names.argument(parameter));
    }
    unit.widths = names.widths();
    unit.pinned = names.pinned();
  }

  /// Gives a function its final slots and its place among the instructions.
  void place(Unit& unit, std::uint32_t number) {
    const Allotment allotment = allot_registers(unit.code, unit.widths, unit.pinned, program_.slots);
    const auto settle = [&](Slot& slot) {
      if (slot >= kFirstVirtual) slot = allotment.slots[slot - kFirstVirtual];
    };
    const auto settle_arguments = [&](auto& holder) {
      for (auto* arguments : {&holder.results, &holder.parameters}) {
        for (Argument& argument : *arguments) {
          for (Register& each : argument.registers) settle(each.slot);
        }
      }
    };
    Routine& routine = program_.routines[number];
    routine.entry = program_.instructions.size();
    std::map<Slot, Width> owned;
    for (std::size_t i = 0; i < unit.widths.size(); ++i) {
      if (allotment.slots[i] >= program_.slots) owned.try_emplace(allotment.slots[i], unit.widths[i]);
    }
    for (const auto& [slot, width] : owned) routine.registers.push_back({slot, width});
    program_.slots = allotment.end;
    routine.read_before_written = allotment.read_before_written;
    settle(routine.frame);
    settle_arguments(routine);
    for (Call& call : program_.calls) {
      if (call.caller == number) settle_arguments(call);
    }
    for (Instruction& instruction : unit.code) {
      for (Register& operand : instruction.operands) settle(operand.slot);
      if (instruction.guard) settle(*instruction.guard);
      for (std::uint32_t& target : instruction.targets) target += routine.entry;
      instruction.index = program_.instructions.size();
      program_.instructions.push_back(std::move(instruction));
    }
  }

  static Op condensed(const Instruction& instruction) {
    Op op{.run = instruction.handler,
          .at = &instruction,
          .guard = static_cast<std::uint16_t>(instruction.guard.value_or(Op::kNoGuard)),
          .guard_is_negated = instruction.guard_is_negated};
    for (std::size_t i = 0; i < std::min(op.slot.size(), instruction.operands.size()); ++i)
      op.slot.at(i) = instruction.operands[i].slot;
    return op;
  }

  Linker linker_;
  Program& program_;
  std::deque<Unit> units_;
  std::vector<Unit*> ordered_;
  std::optional<std::vector<const ptx::Function*>> address_taken_;
};

}  // namespace

std::unique_ptr<const Program> build_program(const Image& image, const ptx::Function& kernel, int arch) {
  auto program = std::make_unique<Program>();
  program->kernel = &kernel;
  program->name = resources::kernel_name(std::string(kernel.name));
  Builder(image, *program, arch).build();
  return program;
}

}  // namespace warpmark::emulator
