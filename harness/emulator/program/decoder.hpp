#pragma once

#include <initializer_list>

#include "harness/emulator/program/names.hpp"

namespace warpmark::emulator {

/// Turns one statement into an Instruction, under the direction of its opcode's function in instructions/.
/// That function takes each modifier and operand that it understands, and any that is left over is refused.
/// A handler then finds every operand in a register of just the width that it asked for.
class Decoder {
 public:
  Decoder(Linker& linker, Names& names, const ptx::Function& function, const ptx::Statement& statement,
          SourceLine source);

  /// Appends the instruction to `code`, between any that prepare its operands and finish its results.
  void decode(std::vector<Instruction>& code) &&;

  Instruction at;

  // Modifiers, in any order; types in theirs.
  std::string_view opcode() const { return opcode_; }
  bool take(std::string_view modifier);
  /// The index of the one that is there, or -1.
  int choose(std::initializer_list<std::string_view> modifiers);
  int require(std::initializer_list<std::string_view> modifiers);
  Type type(std::initializer_list<Type> allowed);
  Type any_type();
  std::optional<Type> peek_type() const;
  /// The rest of a modifier that starts with `prefix` and a digit.
  std::optional<std::string_view> take_numbered(std::string_view prefix);
  /// For cache policies and the like, which change no result.
  void ignore_hints(std::initializer_list<std::string_view> prefixes);

  // Operands, from left to right.
  std::size_t operands_left() const { return statement_.operands.size() - next_; }
  const ptx::Operand& peek() const;
  const ptx::Operand& next();
  void result(Type type) { result(next(), type); }
  void result(const ptx::Operand& operand, Type type);
  /// `d|p`. Without the predicate, it goes to a register that nothing reads.
  void result_pair(Type type);
  void input(Type type) { add_input(value(next(), type)); }
  void inputs(Type type, int count);
  /// `{a, b}`, a vector register, or a single operand. Returns how many there were.
  unsigned result_vector(Type type);
  unsigned input_vector(Type type);
  /// How many elements that would be for the next operand but `ahead`.
  unsigned vector_size(std::size_t ahead);
  /// `[base + offset]`. Returns the space that it is really in: a device function's parameters are local.
  Space address(Space space);
  /// `[map, {x, y}]`. Adds the map's generic address, and returns the coordinates.
  std::vector<Register> tensor_address();
  std::uint64_t immediate();

  Register value(const ptx::Operand& operand, Type type);
  Register literal(std::uint64_t bits, Type type = Type::b32) {
    return linker_.literal(bits, width_of(type));
  }
  void add_input(Register input) { at.operands.push_back(input); }
  void add_result(Register result) { at.operands.insert(at.operands.begin() + at.results++, result); }

  /// `d, a, b...`, all of `at.type`.
  void plain(int input_count, Handler handler);
  void plain(int input_count, Scalar scalar);
  void compute(Scalar scalar);

  /// Whether the instruction is one that this architecture has.
  void needs_arch(int oldest) const;
  [[noreturn]] void refuse(std::string_view why = {}) const;

  Linker& linker() { return linker_; }
  Names& names() { return names_; }
  unsigned scope() const { return statement_.scope; }
  const ptx::Function& function() const { return function_; }

 private:
  Space address(const ptx::Operand& operand, Space space);
  Register named_value(const ptx::Operand& operand, Type type);
  std::optional<Register> special_value(std::string_view name);
  void result(Register target, Type type);
  Register resized(Register source, Type type);
  Register prepare(Handler handler, Width width, std::initializer_list<Register> inputs);
  std::vector<Register> vector_register(const ptx::Operand& operand);

  Linker& linker_;
  Names& names_;
  const ptx::Function& function_;
  const ptx::Statement& statement_;
  std::string_view opcode_;
  std::vector<std::string_view> modifiers_;
  std::size_t next_ = 0;
  unsigned addresses_ = 0;
  std::vector<Instruction> before_, after_;
};

}  // namespace warpmark::emulator
