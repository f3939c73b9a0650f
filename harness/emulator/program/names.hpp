// What the names in one function stand for.
#pragma once

#include <functional>
#include <map>
#include <tuple>

#include "harness/emulator/program/image.hpp"
#include "harness/emulator/program/program.hpp"

namespace warpmark::emulator {

/// What all the functions of a program share while it is built.
struct Linker {
  Linker(const Image& loaded, Program& built, int emulated) : image(loaded), program(built), arch(emulated) {}

  Register literal(std::uint64_t value, Width width, bool is_shared_address = false);
  Slot special(Special which);

  /// Where a static array lies in each block's shared memory; an extern one is the dynamic part.
  std::uint32_t shared_address(const ptx::Variable& variable);

  const Image& image;
  Program& program;
  const int arch;

 private:
  std::map<std::tuple<std::uint64_t, Width, bool>, Slot> literals_;
  std::map<const ptx::Variable*, std::uint32_t> shared_;
};

class Names {
 public:
  /// A variable in memory.
  struct Location {
    Space space = Space::global;
    std::uint64_t address = 0;  // in local memory, from the start of the function's frame
    std::uint64_t bytes = 0;
  };

  /// Everything throws Refusal.
  Names(Linker& linker, const ptx::Function& function, const ptx::Body& body);

  /// The register, or all those of a vector; none if `name` is no register.
  std::vector<Register> registers(std::string_view name, unsigned scope);
  Register temporary(Width width);

  std::optional<Location> location(std::string_view name, unsigned scope);
  const ptx::Variable* variable(std::string_view name, unsigned scope) const;

  /// The statement at a label, or at each label of a table.
  std::vector<std::uint32_t> targets(std::string_view name, unsigned scope) const;

  Argument argument(const ptx::Variable& variable);

  /// The first registers: the frame's address, then parameters and results.
  Register frame() const;
  std::size_t pinned() const { return pinned_; }

  const std::vector<Width>& widths() const { return widths_; }
  std::uint32_t frame_bytes() const { return frame_bytes_; }

 private:
  std::vector<Register> registers_of(const ptx::Variable& variable, unsigned number);
  const ptx::Variable* declared(std::string_view name, unsigned scope, unsigned& number) const;
  Location place(const ptx::Variable& variable);

  Linker& linker_;
  const ptx::Function& function_;
  const ptx::Body& body_;
  std::unordered_map<std::string_view, const ptx::Variable*> signature_;
  std::map<std::pair<const ptx::Variable*, unsigned>, Slot> first_register_;
  std::map<const ptx::Variable*, Location> locations_;
  std::vector<Width> widths_;
  std::size_t pinned_ = 0;
  std::uint32_t frame_bytes_ = 0;
};

constexpr Width width_of(Type type) {
  return type == Type::pred ? Width::predicate : bits_of(type) > 32 ? Width::double_word : Width::word;
}

}  // namespace warpmark::emulator
