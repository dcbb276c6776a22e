#include <fmt/core.h>

#include "lang/foreign_names.h"
#include "lang/parser.h"
#include "lang/predefined.h"

namespace freshet::lang {
namespace {

// The operator of a compound assignment such as `+=`.
std::optional<Operator> compound_operator(const Token& token) {
  if (token.kind != TokenKind::Punctuator || !token.text.ends_with('=')) return std::nullopt;
  const OperatorInfo* info = find_operator(token.text.substr(0, token.text.size() - 1));
  return info == nullptr || is_comparison(info->op) ? std::nullopt : std::optional(info->op);
}

}  // namespace

Expr* Parser::parse_expression() {
  Expr* expr = parse_assignment();
  while (peek().is(",")) {
    const Location location = take().location;
    expr = check_.comma(expr, parse_assignment(), location);
  }
  return expr;
}

Expr* Parser::parse_assignment() {
  Expr* target = parse_conditional();
  const std::optional<Operator> op = compound_operator(peek());
  if (!op && !peek().is("=")) return target;
  const Nested nested(*this);
  const Location location = take().location;
  Expr* value = !op && peek().is("{") ? parse_initialiser(target->type) : parse_assignment();
  return check_.assign(target, op, value, location);
}

Expr* Parser::parse_conditional() {
  Expr* test = parse_binary(1);
  if (!peek().is("?")) return test;
  const Nested nested(*this);
  const Location location = take().location;
  Expr* then = parse_expression();
  expect(":");
  return check_.conditional(test, then, parse_assignment(), location);
}

Expr* Parser::parse_binary(int least_precedence) {
  Expr* left = parse_unary();
  while (const OperatorInfo* info = find_operator(peek().text)) {
    if (info->precedence < least_precedence) break;
    const Nested nested(*this);
    const Location location = take().location;
    left = check_.binary(info->op, left, parse_binary(info->precedence + 1), location);
  }
  return left;
}

Expr* Parser::parse_unary() {
  const Nested nested(*this);
  const Token& first = peek();
  if (first.is_any({"*", "&"})) reject_pointer();
  if (first.is("sizeof")) return parse_sizeof();
  if (first.is_any({"+", "-", "~", "!", "++", "--"})) {
    take();
    Expr* operand = parse_unary();
    return first.is_any({"++", "--"}) ? check_.increment(first, operand, Expr::Kind::Assign)
                                      : check_.unary(first, operand);
  }
  if (!starts_cast()) return parse_postfix(parse_primary());
  take();
  const Type* type = parse_type_name();
  expect(")");
  if (peek().is("{") && !type->is_void()) return parse_postfix(parse_initialiser(type));
  Expr* operand = parse_unary();
  if (type->is_vector() && operand->kind == Expr::Kind::Comma) {
    return check_.fail("bad-operand", first.location,
                       "this cast would fill the vector with the last value in the list",
                       fmt::format("to build a vector, write {}(...)", spell(type)));
  }
  return check_.cast(operand, type, first.location);
}

bool Parser::starts_cast() {
  if (!peek().is("(") || !starts_type(1)) return false;
  return peek(1).is_any({"struct", "enum"}) || !peek(2).is_any({"(", "{"});
}

Expr* Parser::parse_sizeof() {
  const Location location = take().location;
  const Type* type = nullptr;
  if (starts_cast()) {
    take();
    type = parse_type_name();
    expect(")");
  } else {
    type = parse_unary()->type;
  }
  if (type->is_error()) return check_.error(location);
  if (type->size == 0) {
    return check_.fail("bad-operand", location, fmt::format("'{}' has no fixed size", spell(type)),
                       type->is_array() ? "ask a gather for its size with extents()" : "");
  }
  return check_.integer(Scalar::ULong, type->size, location);
}

Expr* Parser::parse_postfix(Expr* expr) {
  while (true) {
    if (peek().is("->")) reject_pointer();
    if (peek().is("[")) {
      const Location location = take().location;
      Expr* subscript = parse_expression();
      expect("]");
      expr = check_.index(expr, subscript, location);
    } else if (accept(".")) {
      expr = check_.member(expr, expect_name("a member's name"));
    } else if (peek().is_any({"++", "--"})) {
      expr = check_.increment(take(), expr, Expr::Kind::Postfix);
    } else {
      return expr;
    }
  }
}

Expr* Parser::parse_primary() {
  const Token& first = peek();
  if (first.kind == TokenKind::Number || first.kind == TokenKind::Character)
    return check_.literal(take());
  if (first.kind == TokenKind::String) {
    // As in `assert(n > 0 && "no samples")`.
    if (in_assertion_) return check_.integer(Scalar::Bool, 1, take().location);
    reject("string", "kernels have no strings",
           "pass text in a stream of char or ushort, or list characters: {'a', 'b'}");
  }
  if (accept("(")) {
    Expr* expr = parse_expression();
    expect(")");
    return expr;
  }
  if (peek(1).is("(") && starts_type()) {
    const Type* type = parse_type_name();
    return check_.construct(type, parse_arguments(), first.location);
  }
  if (peek(1).is("{") && !first.is("void") && find_type(first) != nullptr)
    return parse_initialiser(parse_named_type());
  if (!first.is_word() || is_keyword(first)) expected("an expression");
  if (first.is("indexof") && peek(1).is_word()) {
    take();
    return check_.index_of(parse_name(), first.location);
  }
  return starts_call() ? parse_call() : parse_name();
}

Expr* Parser::parse_name() {
  const Token& name = take();
  const Symbol* symbol = find_local(name.text);
  if (symbol != nullptr) skip_declarator_brackets(name);
  if (symbol == nullptr && name.is_any({"true", "false"}))
    return check_.integer(Scalar::Bool, name.is("true") ? 1 : 0, name.location);
  if (symbol == nullptr) symbol = file_scope_.find(name.text);
  if (symbol != nullptr && symbol->variable != nullptr)
    return check_.variable(*symbol->variable, name.location);
  if (symbol != nullptr || find_builtin_type(name.text) != nullptr) {
    --at_;
    expected("an expression");
  }
  const MathConstant* constant = find_math_constant(name.text);
  if (constant != nullptr && !file_scope_.meaning_of(name.text))
    return check_.constant(*constant, name.location);
  Expr* unknown = unknown_name(name, peek().is("{") ? Use::Type : Use::Value);
  // What follows the name of a namespace or a template would only add syntax errors.
  if (peek().is("::") || name.text.ends_with("_cast")) throw SyntaxError();
  return unknown;
}

// People repeat a parameter's declaration when they use it: `f(a<>)`, `f(table[][])`.
void Parser::skip_declarator_brackets(const Token& name) {
  const size_t first = at_;
  while ((peek().is("<") && peek(1).is(">")) || (peek().is("[") && peek(1).is("]"))) at_ += 2;
  if (at_ == first) return;
  const Token& open = item_.tokens[first];
  reporter_.report("syntax", open.location,
                   fmt::format("'{}' belongs only in a declaration", open.is("<") ? "<>" : "[]"),
                   fmt::format("write just '{}'", name.text));
}

Expr* Parser::unknown_name(const Token& name, Use use) {
  const Location location = name.location;
  if (!unknown_names_.insert(name.text).second) return check_.error(location);
  const std::optional<Meaning> meaning = file_scope_.meaning_of(name.text);
  if (meaning == Meaning::Variable) {
    return check_.fail(
        "mutable-global", location,
        fmt::format("'{}' is a variable of the host, which kernels cannot reach", name.text),
        "pass it as a parameter, or make it const");
  }
  if (meaning == Meaning::HostFunction) {
    return check_.fail(
        "host-function", location,
        fmt::format("'{}' is a function of the host, which kernels cannot call", name.text),
        "start its definition with 'kernel'");
  }
  if (is_thread_builtin(name.text)) {
    return check_.fail(
        "cuda-builtin", location,
        fmt::format("Brook has no '{}': a kernel runs once for each element of its output",
                    name.text),
        cure_for_foreign_name(name.text));
  }
  if (find_kernels(name.text) != nullptr || find_intrinsic(name.text) != nullptr ||
      find_builtin(name.text) != nullptr) {
    return check_.fail("unknown-name", location,
                       fmt::format("no variable is named '{}'", name.text),
                       fmt::format("to call the function, write {}(...)", name.text));
  }
  if (file_scope_.kernels().has_prototype(name.text)) {
    return check_.fail("undefined-kernel", location,
                       fmt::format("kernel '{}' is declared but never defined", name.text),
                       "define it in this file or in a header that it includes");
  }
  return check_.fail("unknown-name", location, fmt::format("unknown name '{}'", name.text),
                     suggest_name(name.text, use));
}

}  // namespace freshet::lang
