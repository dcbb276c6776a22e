// Typedefs, variables and initialisers.
#include <fmt/core.h>

#include <utility>

#include "lang/parser.h"

namespace freshet::lang {
namespace {

// Lowering visits each scalar of a variable, but makes no code for most of a large one.
constexpr uint32_t kScalarsOfUnitWeight = 8;

}  // namespace

bool Parser::parse_file_declaration() {
  try {
    const Nested nested(*this);
    if (accept("using")) {
      const Token& name = take();
      expect("=");
      const Specifiers specifiers = parse_specifiers();
      if (peek().is_any({"*", "&"})) reject_pointer();
      name_type(name, specifiers, 0);
      expect(";");
    } else {
      std::vector<const Stmt*> statements;
      parse_declaration(statements);
    }
    return true;
  } catch (const SyntaxError&) {
    return false;
  }
}

bool Parser::starts_declaration() {
  if (starts_type()) return !peek(1).is("(");
  if (starts_with_mark("shared")) return true;
  if (peek().is("auto") && find_local("auto") == nullptr && (peek(1).is_word() || peek(1).is("&")))
    return true;
  // Two names in a row can only be a declaration, whose type is unknown.
  return peek().is_word() && !is_keyword(peek()) && !peek().is("indexof") &&
         find_local(peek().text) == nullptr &&
         ((peek(1).is_word() && !peek(1).starts_line &&
           (peek(2).is_word() || peek(2).is_any({"=", ";", ",", "[", "{"}))) ||
          (peek().is("std") && peek(1).is("::") && find_builtin_type(peek(2).text) != nullptr));
}

void Parser::parse_declaration(std::vector<const Stmt*>& statements) {
  const Specifiers specifiers = parse_specifiers(true);
  if (accept(";")) return;
  // What follows a file-scope struct or enum may be the host's own variables.
  if (function_ == nullptr && !specifiers.is_typedef && !specifiers.is_const && !peek().is_end())
    return;
  do {
    if (specifiers.is_typedef) {
      parse_typedef(specifiers);
    } else {
      const Variable& variable = parse_variable(specifiers);
      statements.push_back(finish(
          {.kind = Stmt::Kind::Declare, .location = variable.location, .variable = &variable}));
    }
  } while (accept(","));
  expect(";");
}

void Parser::parse_typedef(const Specifiers& specifiers) {
  uint32_t pointer_depth = 0;
  while (function_ == nullptr && accept("*")) ++pointer_depth;
  name_type(expect_name("the type's name"), specifiers, pointer_depth);
}

void Parser::name_type(const Token& name, const Specifiers& specifiers, uint32_t pointer_depth) {
  const Type* type = object_type(specifiers.type, parse_lengths(), name);
  if (Type* structure = specifiers.defined_struct; structure == type && pointer_depth == 0) {
    if (structure->name == structure->tag) structure->name = name.text;
  }
  if (scopes_.empty() && name.text != type->name)
    file_scope_.aliases_[type].insert(std::string(pointer_depth, '*').append(name.text));
  declare(name, {.type = type, .pointer_depth = pointer_depth});
}

Variable& Parser::parse_variable(const Specifiers& specifiers) {
  const Token& name = expect_name("a variable's name");
  Variable& variable =
      module_.variables.emplace_back(Variable{name.text, error_type(), name.location});
  variable.is_global = function_ == nullptr;
  variable.is_const = specifiers.is_const;
  variable.is_shared = specifiers.is_shared;
  // Declared last, so that its initialiser cannot read it; but declared even if that is malformed.
  try {
    if (peek().is("<")) {
      reject("local-stream", "a stream cannot be declared inside a kernel",
             fmt::format("use a local array, {}[n], or pass the stream from the host", name.text));
    }
    const Lengths lengths = specifiers.is_auto ? Lengths() : parse_lengths();
    const bool has_initialiser = !specifiers.is_auto && (accept("=") || peek().is("{"));
    if (specifiers.is_auto) {
      parse_deduced(variable);
    } else if (peek().is("{") && !lengths.empty() && lengths.front() == 0) {
      const Type* element =
          object_type(specifiers.type, {lengths.begin() + 1, lengths.end()}, name);
      const Type unsized = array_of(element, 0);
      Exprs parts = parse_braces(&unsized);
      variable.type = object_type(element, {static_cast<uint32_t>(parts.size())}, name);
      variable.initialiser = check_.compose(variable.type, std::move(parts), name.location);
    } else {
      variable.type = object_type(specifiers.type, lengths, name);
      if (has_initialiser) variable.initialiser = parse_initialiser(variable.type);
    }
  } catch (const SyntaxError&) {
    variable.type = error_type();
    declare(name, {&variable});
    throw;
  }
  declare(name, {&variable});
  check_.add_weight(variable.type->scalar_count / kScalarsOfUnitWeight, name.location);

  if (variable.is_const && variable.initialiser != nullptr) {
    variable.value = variable.initialiser->value;
    // It may be a constant that depends on a placeholder.
    if (variable.initialiser->is_error()) variable.type = error_type();
  }
  check_storage(variable, specifiers);
  return variable;
}

void Parser::parse_deduced(Variable& variable) {
  if (!accept("=") || peek().is("{")) {
    reject("bad-initialiser",
           fmt::format("'auto {}' needs a value to tell its type", variable.name),
           fmt::format("write auto {} = ..., without braces, or name the type", variable.name));
  }
  Expr* value = parse_assignment();
  variable.type = check_.deduce(value);
  // The host reads this declaration too, and takes `0.1` for a double.
  if (variable.is_global && value->is_flexible && variable.type->is_scalar())
    variable.type = numeric_type(Scalar::Double);
  variable.initialiser = check_.coerce(value, variable.type);
}

void Parser::check_storage(const Variable& variable, const Specifiers& specifiers) {
  const Expr* initialiser = variable.initialiser;
  if (variable.is_shared && !variable.is_global) {
    if (!function_->group_use) function_->group_use = variable.location;
    if (initialiser == nullptr) return;
    reporter_.report("bad-shared", variable.location,
                     fmt::format("shared variable '{}' cannot have an initialiser", variable.name),
                     "let the group's instances assign it, and then call syncGroup()");
  } else if (specifiers.is_static && !variable.is_const) {
    reporter_.report(
        "mutable-global", variable.location,
        fmt::format("static variable '{}' would be shared by all instances", variable.name),
        "make it const, or keep the state in a stream");
  } else if (variable.is_global && (initialiser == nullptr || !initialiser->is_constant)) {
    reporter_.report(
        "not-constant", variable.location,
        fmt::format("a kernel uses '{}', which has no constant initialiser", variable.name),
        "pass it to the kernel as a parameter");
  }
}

Expr* Parser::parse_initialiser(const Type* type) {
  const Location location = here();
  if (!peek().is("{")) return check_.coerce(parse_assignment(), type);
  Exprs parts = parse_braces(type);
  if (type->is_scalar() && parts.size() == 1) return parts.front();
  return check_.compose(type, std::move(parts), location);
}

Exprs Parser::parse_braces(const Type* type) {
  const Nested nested(*this);
  const size_t end = skip_brackets(item_.tokens, at_);
  Exprs parts{check_.error(here())};
  expect("{");
  if (element_of(type)->is_error()) {
    // The values are read all the same, for their mistakes and for the names that they use.
    while (!peek().is("}")) {
      parts.push_back(peek().is("{") ? parse_initialiser(error_type()) : parse_assignment());
      if (!accept(",")) break;
    }
  } else {
    parts = parse_parts(type);
    if (accept("}")) return parts;
    if (!item_.tokens[at_ - 1].is(",")) expected("',' or '}'");
    reporter_.report("bad-initialiser", here(),
                     fmt::format("too many values for '{}'", spell(type)));
  }
  at_ = end;
  return parts;
}

// Reads values, each with its comma, until the type is full or the list ends.
Exprs Parser::parse_parts(const Type* type) {
  if (wraps_array(type) && pending_part_ == nullptr && peek().is("{")) {
    // If more follows, these braces hold only the array's first element.
    const size_t end = skip_brackets(item_.tokens, at_);
    const Type* array = type->members.front().type;
    const Location location = here();
    if (token_at(item_.tokens, end).is(",") && !token_at(item_.tokens, end + 1).is("}"))
      return {check_.compose(array, parse_parts(array), location)};
  }
  Exprs parts;
  const bool is_unsized = type->is_array() && type->length == 0;
  for (uint32_t filled = 0; is_unsized || filled < type->scalar_count;) {
    const bool is_separated = parts.empty() || item_.tokens[at_ - 1].is(",");
    if (pending_part_ == nullptr && (peek().is("}") || !is_separated)) break;
    const Type* part = type->element;
    if (type->is_struct()) part = type->members[parts.size()].type;
    if (type->is_numeric()) {
      // A vector may be given in pieces.
      if (pending_part_ == nullptr && !peek().is("{")) pending_part_ = parse_assignment();
      const uint32_t width = pending_part_ == nullptr ? 1 : pending_part_->type->width;
      part = numeric_type(type->scalar, std::clamp(width, 1U, type->width - filled));
    }
    parts.push_back(parse_part(part));
    filled += part->scalar_count;
  }
  return parts;
}

Expr* Parser::parse_part(const Type* type) {
  Expr* part = nullptr;
  if (pending_part_ == nullptr && peek().is("{")) {
    part = parse_initialiser(type);
  } else {
    if (pending_part_ == nullptr) pending_part_ = parse_assignment();
    const Type* given = pending_part_->type;
    const bool is_whole = type->is_numeric() ? given->width >= type->width : same_type(given, type);
    // As in C, the braces of an inner aggregate may be left out.
    if (!is_whole && !type->is_scalar() && !type->is_error()) {
      const Location location = pending_part_->location;
      return check_.compose(type, parse_parts(type), location);
    }
    part = check_.coerce(std::exchange(pending_part_, nullptr), type);
  }
  accept(",");
  return part;
}

}  // namespace freshet::lang
