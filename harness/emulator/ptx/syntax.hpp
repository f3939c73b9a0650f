// PTX as it is written. Names are views of the text, which must outlive them.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "harness/emulator/ptx/types.hpp"

namespace warpmark::emulator::ptx {

struct Operand {
  enum class Kind : std::uint8_t {
    name,     // %r1, !%p2, table+8, _
    integer,  // in `value`
    single,   // 0f3F800000: a float's bits
    real,     // 0d..., 1.5: a double's bits
    address,  // [%rd1+8], [table], [64]
    vector,   // {%r1, %r2}
    pair,     // %r1|%p1
    list,     // (param0, param1)
  };

  Kind kind = Kind::name;
  bool negated = false;
  std::string_view name;
  std::uint64_t value = 0;  // or the offset from `name`
  std::vector<Operand> items;
};

struct Variable {
  std::string_view name;
  Space space = Space::reg;
  Type type = Type::b32;
  unsigned alignment = 0;  // as declared
  unsigned lanes = 1;      // of a .v2 or .v4
  std::uint64_t elements = 1;
  unsigned range = 0;  // %r<8> declares %r0 to %r7
  bool is_extern = false;
  bool is_managed = false;
  std::vector<Operand> initial;  // element by element

  std::uint64_t bytes() const { return elements * lanes * bytes_of(type); }
  unsigned aligned_to() const { return alignment != 0 ? alignment : lanes * bytes_of(type); }
};

/// What a .loc says.
struct Place {
  unsigned file = 0, line = 0;
  int inlined_at = -1;  // an index into Body::places
};

struct Statement {
  std::string_view opcode;  // with its modifiers: "ld.global.v4.f32"
  std::optional<Operand> guard;
  std::vector<Operand> operands;
  unsigned scope = 0;
  int place = -1;
  unsigned ptx_line = 0;
};

/// What one pair of braces declares.
struct Scope {
  int parent = -1;
  std::unordered_map<std::string_view, Variable> variables;
  std::unordered_map<std::string_view, std::size_t> labels;  // the statement that follows each
  std::unordered_map<std::string_view, std::vector<std::string_view>> branch_tables;
};

struct Body {
  std::vector<Scope> scopes;
  std::vector<Statement> statements;
  std::vector<Place> places;
};

struct Function {
  std::string_view name;
  bool is_kernel = false;
  std::vector<Variable> results, parameters;
  std::uint64_t most_threads = 0;  // __launch_bounds__; 0 if there is none
  std::optional<std::array<unsigned, 3>> required_block, required_cluster;
  bool requires_clusters = false;
  unsigned most_cluster_blocks = 0;    // 0 if there is no bound
  std::string_view unknown_directive;  // grounds for refusing it, if it is ever launched
  std::string_view body;               // its text, braces included; empty in a declaration
  unsigned ptx_line = 0;               // where that starts
};

struct Module {
  int target = 0;  // 86 for sm_86
  std::vector<Variable> variables;
  std::vector<Function> functions;
  std::map<unsigned, std::string_view> files;
};

/// Reads all but the functions' bodies: a library has thousands, and a program launches few. Throws Refusal.
Module parse_module(std::string_view text);

/// Throws Refusal.
Body parse_body(const Function& function);

}  // namespace warpmark::emulator::ptx
