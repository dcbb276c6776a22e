// Calls of kernels, intrinsics and built-ins.
//
// A variable never hides a function, so a parameter may be called `length`; a kernel hides an
// intrinsic, so new intrinsics break no program.
#include <fmt/core.h>

#include <utility>

#include "lang/literal.h"
#include "lang/parser.h"

namespace freshet::lang {
namespace {

bool is_named_cast(const Token& name) { return name.is_any({"bit_cast", "saturate_cast"}); }

}  // namespace

// Before `<`, a variable does come first: `length < 2` is a comparison.
bool Parser::starts_call() {
  if (!peek(1).is("<")) return peek(1).is("(");
  if (const Symbol* local = find_local(peek().text)) return local->kernels != nullptr;
  if (file_scope_.meaning_of(peek().text) == Meaning::Constant) return false;
  return is_named_cast(peek()) || find_kernels(peek().text) != nullptr;
}

Expr* Parser::parse_call() {
  const Token& name = take();
  const Location location = name.location;
  if (Overloads* kernels = find_kernels(name.text)) return parse_kernel_call(*kernels, location);
  if (is_named_cast(name)) return parse_named_cast(name);
  if (const IntrinsicInfo* intrinsic = find_intrinsic(name.text))
    return check_.call(*intrinsic, parse_arguments(), location);
  if (const BuiltinInfo* builtin = find_builtin(name.text)) {
    if (builtin->builtin == Builtin::Printf) return parse_printf(*builtin, location);
    if (builtin->builtin == Builtin::Assert) return parse_assert(*builtin, location);
    return check_.call(*builtin, parse_arguments(), location);
  }
  // What the library lacks, the program may supply.
  if (Overloads* kernels = file_scope_.kernels().find(name.text, false))
    return parse_kernel_call(*kernels, location);
  at_ = skip_brackets(item_.tokens, at_);
  if (find_local(name.text) != nullptr || file_scope_.meaning_of(name.text) == Meaning::Constant) {
    return check_.fail("not-callable", location,
                       fmt::format("'{}' is a variable and cannot be called", name.text),
                       "subscripts are written with []");
  }
  return unknown_name(name);
}

Exprs Parser::parse_arguments() {
  Exprs arguments;
  expect("(");
  if (accept(")")) return arguments;
  do arguments.push_back(parse_assignment());
  while (accept(","));
  expect(")");
  return arguments;
}

Expr* Parser::parse_kernel_call(Overloads& kernels, Location location) {
  const TemplateArguments given = peek().is("<") ? parse_template_arguments() : TemplateArguments();
  Exprs arguments = parse_arguments();
  const Function* callee = file_scope_.kernels().resolve(kernels, given, arguments, location);
  if (callee == nullptr) return check_.error(location);
  return check_.call(*callee, std::move(arguments), location);
}

Expr* Parser::parse_named_cast(const Token& name) {
  expect("<");
  const Type* type = parse_type_name();
  expect(">");
  const Exprs arguments = parse_arguments();
  if (!check_.has_count(name.text, arguments, 1, name.location)) return check_.error(name.location);
  return name.is("bit_cast") ? check_.bit_cast(arguments.front(), type, name.location)
                             : check_.saturate_cast(arguments.front(), type, name.location);
}

Expr* Parser::parse_printf(const BuiltinInfo& builtin, Location location) {
  expect("(");
  if (peek().kind != TokenKind::String) {
    reject("bad-format", "printf needs a string literal as its format",
           "write, for example: printf(\"%f\\n\", x)");
  }
  std::vector<Checker::Printed> arguments;
  do {
    Checker::Printed& argument = arguments.emplace_back(Checker::Printed{here()});
    if (peek().kind != TokenKind::String) argument.value = parse_assignment();
    for (; argument.value == nullptr && peek().kind == TokenKind::String; take()) {
      const std::optional<std::string> bytes = read_string(peek());
      if (!bytes) reject("bad-literal", "printf takes only plain strings, with C's usual escapes");
      argument.text += *bytes;
    }
    argument.text.resize(std::min(argument.text.find('\0'), argument.text.size()));
  } while (accept(","));
  expect(")");
  return check_.print(builtin, arguments, location);
}

Expr* Parser::parse_assert(const BuiltinInfo& builtin, Location location) {
  expect("(");
  const size_t first = at_;
  Expr* test = nullptr;
  const bool outer = std::exchange(in_assertion_, true);
  try {
    test = check_.condition(parse_assignment());
  } catch (const SyntaxError&) {
    in_assertion_ = outer;
    throw;
  }
  in_assertion_ = outer;
  std::string text = spell(item_.tokens.subspan(first, at_ - first));
  expect(")");
  if (file_scope_.keeps_assertions_)
    return check_.assertion(builtin, test, std::move(text), location);
  return check_.cast(check_.integer(Scalar::Int, 0, location), void_type(), location);
}

}  // namespace freshet::lang
