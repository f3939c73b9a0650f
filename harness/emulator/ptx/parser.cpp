#include <algorithm>
#include <bit>
#include <charconv>
#include <tuple>

#include "harness/emulator/ptx/lexer.hpp"
#include "harness/emulator/ptx/syntax.hpp"

namespace warpmark::emulator::ptx {
namespace {

using enum Operand::Kind;

constexpr std::uint64_t kMostElements = 1U << 30U;
constexpr std::uint64_t kMostUnsigned = 0xFFFFFFFF;

std::optional<Space> space_named(std::string_view word) {
  using enum Space;
  static const std::map<std::string_view, Space> kSpaces{{".reg", reg},       {".global", global},
                                                         {".shared", shared}, {".local", local},
                                                         {".param", param},   {".const", constant}};
  const auto found = kSpaces.find(word);
  return found == kSpaces.end() ? std::nullopt : std::optional(found->second);
}

Operand signed_number(Lexer& in) {
  const bool negative = in.take("-");
  Operand number = in.number();
  if (negative && number.kind == integer) number.value = -number.value;
  if (negative && number.kind != integer)
    number.value ^= std::uint64_t{1} << (number.kind == real ? 63U : 31U);
  while (number.kind == integer && in.take("*")) number.value *= in.number().value;
  return number;
}

/// A number or a name, and any whole numbers that are added to it.
Operand scalar(Lexer& in) {
  Operand operand;
  if (in.at_number() || in.peek() == "-") {
    operand = signed_number(in);
  } else {
    operand.negated = in.take("!");
    operand.name = in.name();
    if (operand.name == "generic" && in.take("(")) {  // a variable has one address here, in every space
      operand.name = in.name();
      in.expect(")");
    }
  }
  while (in.take("+") || in.peek() == "-") operand.value += signed_number(in).value;
  return operand;
}

Operand group(Lexer& in, Operand::Kind kind, std::string_view end) {
  Operand whole{.kind = kind};
  if (in.take(end)) return whole;
  do {
    whole.items.push_back(scalar(in));
  } while (in.take(","));
  in.expect(end);
  return whole;
}

Operand operand(Lexer& in) {
  if (in.take("(")) return group(in, list, ")");
  if (in.take("[")) {
    Operand place = scalar(in);
    place.kind = address;
    // Textures and tensor maps add coordinates.
    while (in.take(",")) place.items.push_back(in.take("{") ? group(in, vector, "}") : scalar(in));
    in.expect("]");
    return place;
  }
  Operand first = in.take("{") ? group(in, vector, "}") : scalar(in);
  if (!in.take("|")) return first;
  return {.kind = pair, .items = {std::move(first), scalar(in)}};
}

/// From the space to the name.
Variable declaration_head(Lexer& in) {
  const std::optional<Space> space = space_named(in.peek());
  if (!space) in.fail("a declaration");
  in.next();
  Variable variable{.space = *space};
  bool is_pointer = false;  // what follows .ptr describes what it points to
  while (in.peek().starts_with('.')) {
    const std::string_view word = in.peek();
    if (const std::optional<Type> type = type_named(word.substr(1))) {
      variable.type = *type;
    } else if (word == ".v2" || word == ".v4" || word == ".v8") {
      variable.lanes = word[2] - '0';
    } else if (word == ".ptr") {
      is_pointer = true;
    } else if (word != ".align" && word != ".attribute" && !(is_pointer && space_named(word))) {
      in.fail("a type");
    }
    in.next();
    if (word == ".align") {
      const unsigned alignment = in.whole_number(1U << 16U);
      if (!std::has_single_bit(alignment)) in.fail("a power of two");
      if (!is_pointer) variable.alignment = alignment;
    } else if (word == ".attribute") {
      for (const char* token : {"(", ".managed", ")"}) in.expect(token);
      variable.is_managed = true;
    }
  }
  return variable;
}

void initialiser(Lexer& in, Variable& variable) {
  int depth = 0;
  do {
    while (in.take("{")) ++depth;
    if (in.at_number()) {
      Operand value = in.number();
      if (in.take("(")) {  // 0xFF00(table) is the second byte of an address, in a packed struct
        value.items.push_back(scalar(in));
        in.expect(")");
      }
      variable.initial.push_back(std::move(value));
    } else if (in.peek() != "}") {
      variable.initial.push_back(scalar(in));
    }
    while (depth > 0 && in.take("}")) --depth;
  } while (depth > 0 && in.take(","));
  if (depth != 0) in.fail("'}'");
}

/// From the name on.
Variable declaration_tail(Lexer& in, Variable variable) {
  variable.name = in.name();
  if (in.take("<")) {
    variable.range = in.whole_number(kMostUnsigned);
    in.expect(">");
  }
  while (in.take("[")) {
    variable.elements *= in.peek() == "]" ? 0 : in.whole_number(kMostUnsigned);
    if (variable.elements > kMostElements) in.fail("a smaller array");
    in.expect("]");
  }
  if (in.take("=")) initialiser(in, variable);
  if (variable.elements == 0) variable.elements = variable.initial.size();
  if (variable.initial.size() > variable.elements * variable.lanes) in.fail("fewer initial values");
  return variable;
}

std::vector<Variable> declarations(Lexer& in, bool is_extern) {
  Variable head = declaration_head(in);
  head.is_extern = is_extern;
  std::vector<Variable> variables;
  do {
    variables.push_back(declaration_tail(in, head));
  } while (in.take(","));
  in.expect(";");
  return variables;
}

std::vector<Variable> parameters(Lexer& in) {
  std::vector<Variable> list;
  if (!in.take("(") || in.take(")")) return list;
  do {
    list.push_back(declaration_tail(in, declaration_head(in)));
  } while (in.take(","));
  in.expect(")");
  return list;
}

void skip_statement(Lexer& in) {
  while (in.next() != ";") {
  }
}

void function_directive(Lexer& in, Function& function) {
  const std::string_view word = in.next();
  if (word == ".pragma") return skip_statement(in);
  std::array<unsigned, 3> sizes{1, 1, 1};
  for (unsigned& size : sizes) {
    if (!in.at_number()) break;
    size = in.whole_number(1U << 20U);
    in.take(",");
  }
  constexpr std::array kForPtxas{".minnctapersm", ".maxnctapersm", ".maxnreg", ".noreturn"};
  if (word == ".maxntid") {
    function.most_threads = std::uint64_t{sizes[0]} * sizes[1] * sizes[2];
  } else if (word == ".reqntid") {
    function.required_block = sizes;
  } else if (word == ".reqnctapercluster") {
    function.required_cluster = sizes;
  } else if (word == ".explicitcluster") {
    function.requires_clusters = true;
  } else if (word == ".maxclusterrank") {
    function.most_cluster_blocks = sizes[0];
  } else if (std::ranges::find(kForPtxas, word) == kForPtxas.end()) {
    function.unknown_directive = word;
  }
}

Function function(Lexer& in) {
  Function function{.is_kernel = in.next() == ".entry"};
  function.results = parameters(in);
  function.name = in.name();
  function.parameters = parameters(in);
  while (in.peek().starts_with('.')) function_directive(in, function);
  function.ptx_line = in.line();
  if (!in.take(";")) function.body = in.braces();
  return function;
}

int target(Lexer& in) {
  int number = 0;
  do {
    const std::string_view word = in.name();
    if (word.starts_with("sm_")) std::from_chars(word.data() + 3, word.data() + word.size(), number);
  } while (in.take(","));
  return number;
}

class BodyParser {
 public:
  explicit BodyParser(const Function& function) : in_(function.body, function.ptx_line) {}

  Body parse() && {
    if (in_.peek() != "{") in_.fail("'{'");
    do {
      if (in_.take("{")) {
        open_scope();
      } else if (in_.take("}")) {
        scope_ = scope().parent;
        --depth_;
      } else if (in_.peek().starts_with('.')) {
        directive();
      } else if (!in_.take(";")) {
        statement();
      }
    } while (scope_ >= 0);
    return std::move(body_);
  }

 private:
  using Position = std::tuple<unsigned, unsigned, unsigned>;

  Scope& scope() { return body_.scopes[scope_]; }

  void open_scope() {
    if (++depth_ > 256) in_.fail("'}'");
    body_.scopes.push_back({.parent = scope_});
    scope_ = static_cast<int>(body_.scopes.size()) - 1;
  }

  void directive() {
    if (in_.take(".loc")) return location();
    if (in_.take(".pragma")) return skip_statement(in_);
    const bool is_extern = in_.take(".extern");
    for (Variable& variable : declarations(in_, is_extern)) scope().variables[variable.name] = variable;
  }

  Position position() {
    return {in_.whole_number(kMostUnsigned), in_.whole_number(kMostUnsigned),
            in_.whole_number(kMostUnsigned)};
  }

  void location() {
    const Position here = position();
    Place place{std::get<0>(here), std::get<1>(here)};
    while (in_.take(",")) {
      if (in_.take("function_name")) {
        scalar(in_);
        continue;
      }
      in_.expect("inlined_at");
      if (const auto caller = latest_.find(position()); caller != latest_.end())
        place.inlined_at = caller->second;
    }
    body_.places.push_back(place);
    latest_[here] = static_cast<int>(body_.places.size()) - 1;
  }

  void label(std::string_view name) {
    if (in_.take(".callprototype") || in_.take(".calltargets")) return skip_statement(in_);
    if (!in_.take(".branchtargets")) {
      scope().labels[name] = body_.statements.size();
      return;
    }
    for (const Operand& target : group(in_, list, ";").items)
      scope().branch_tables[name].push_back(target.name);
  }

  void statement() {
    Statement statement{.scope = static_cast<unsigned>(scope_),
                        .place = static_cast<int>(body_.places.size()) - 1,
                        .ptx_line = in_.line()};
    if (in_.take("@")) statement.guard = scalar(in_);
    statement.opcode = in_.name();
    if (!statement.guard && in_.take(":")) return label(statement.opcode);
    if (in_.peek() != ";") {
      do {
        statement.operands.push_back(operand(in_));
      } while (in_.take(","));
    }
    in_.expect(";");
    body_.statements.push_back(std::move(statement));
  }

  Lexer in_;
  Body body_;
  int scope_ = -1;
  int depth_ = 0;
  std::map<Position, int> latest_;  // .loc names its caller by position, and the latest one there is meant
};

}  // namespace

Module parse_module(std::string_view text) {
  Lexer in(text, 1);
  Module module;
  while (!in.peek().empty()) {
    if (in.take(".version")) {
      in.number();
    } else if (in.take(".target")) {
      module.target = target(in);
    } else if (in.take(".address_size")) {
      in.expect("64");
    } else if (in.take(".file")) {
      const unsigned number = in.whole_number(kMostUnsigned);
      const std::string_view quoted = in.next();
      module.files[number] = quoted.substr(1, quoted.size() - 2);
      while (in.take(",")) in.number();
    } else if (in.take(".section")) {  // for debuggers
      in.next();
      in.braces();
    } else if (in.take(".pragma")) {
      skip_statement(in);
    } else if (!in.take(";") && !in.take(".visible") && !in.take(".weak") && !in.take(".common")) {
      const bool is_extern = in.take(".extern");
      if (in.peek() == ".entry" || in.peek() == ".func") {
        module.functions.push_back(function(in));
      } else {
        std::ranges::move(declarations(in, is_extern), std::back_inserter(module.variables));
      }
    }
  }
  if (module.target == 0) in.fail(".target");
  return module;
}

Body parse_body(const Function& function) { return BodyParser(function).parse(); }

}  // namespace warpmark::emulator::ptx
