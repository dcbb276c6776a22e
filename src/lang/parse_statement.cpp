#include <fmt/core.h>

#include <utility>

#include "lang/parser.h"

namespace freshet::lang {

using Kind = Stmt::Kind;

const Stmt* Parser::finish(Stmt stmt) {
  summarise(stmt);
  if (stmt.depth > kMaxTreeDepth) {
    reporter_.abandon("nesting-limit", stmt.location,
                      "this statement is nested too deeply, or has too many exits",
                      "use a loop or a table in place of the repetition");
  }
  if (function_ != nullptr) ++function_->weight;
  return &module_.stmts.emplace_back(std::move(stmt));
}

// The caller opens the scope.
const Stmt* Parser::parse_block() {
  Stmt block{.location = here()};
  expect("{");
  while (!accept("}")) {
    if (peek().is_end()) expected("'}'");
    parse_into(block.body);
  }
  return finish(std::move(block));
}

void Parser::parse_into(std::vector<const Stmt*>& statements) {
  const size_t start = at_;
  const std::pair enclosing(loops_, switches_);
  try {
    if (starts_declaration()) {
      parse_declaration(statements);
    } else {
      statements.push_back(parse_statement());
    }
  } catch (const SyntaxError&) {
    std::tie(loops_, switches_) = enclosing;
    recover(start);
  }
}

// Moves to the end of the broken statement that began at `start`.
void Parser::recover(size_t start) {
  const size_t fault = at_;
  const bool is_for = token_at(item_.tokens, start).is("for");
  int braces = 0;
  int parentheses = 0;
  for (at_ = start; !peek().is_end() && !(peek().is("}") && braces == 0);) {
    const Token& token = take();
    braces += static_cast<int>(token.is("{")) - static_cast<int>(token.is("}"));
    parentheses += static_cast<int>(token.is("(")) - static_cast<int>(token.is(")"));
    const bool ends = token.is("}") || (token.is(";") && !(is_for && parentheses > 0));
    if (ends && braces == 0 && at_ > fault && !peek().is_any({"else", ";", ","})) return;
  }
}

const Stmt* Parser::parse_substatement() {
  const Nested nested(*this, true);
  if (peek().is("{")) return parse_block();
  Stmt block{.location = here()};
  if (peek().is("}") || peek().is_end()) expected("a statement");
  parse_into(block.body);
  return block.body.size() == 1 ? block.body.front() : finish(std::move(block));
}

const Stmt* Parser::parse_statement() {
  const Token& first = peek();
  if (first.is("{")) return parse_substatement();
  if (first.is("if")) return parse_if();
  if (first.is("while")) return parse_while();
  if (first.is("do")) return parse_do();
  if (first.is("for")) return parse_for();
  if (first.is("switch")) return parse_switch();
  if (first.is_any({"break", "continue"})) return parse_jump();
  // `discard` is BrookGPU's other word for it.
  const bool discards = first.is("discard") && peek(1).is(";") && find_local(first.text) == nullptr;
  if (first.is("return") || discards) return parse_return();
  if (first.is_any({"case", "default"})) {
    reject("bad-case", fmt::format("'{}' must stand directly inside a switch", first.text));
  }
  if (first.is("goto") || (first.is_word() && peek(1).is(":"))) {
    reject("goto", "kernels have no goto and no labels", "use break, continue or return");
  }
  if (accept(";")) return finish({.location = first.location});
  const Expr* expr = parse_expression();
  expect(";");
  return finish({.kind = Kind::Evaluate, .location = first.location, .expr = expr});
}

const Expr* Parser::parse_test() {
  expect("(");
  const Expr* test = check_.condition(parse_expression());
  expect(")");
  return test;
}

const Stmt* Parser::parse_if() {
  Stmt stmt{.kind = Kind::If, .location = take().location, .expr = parse_test()};
  stmt.body.push_back(parse_substatement());
  stmt.body.push_back(accept("else") ? parse_substatement() : finish({.location = stmt.location}));
  return finish(std::move(stmt));
}

const Stmt* Parser::parse_loop_body() {
  ++loops_;
  const Stmt* body = parse_substatement();
  --loops_;
  return body;
}

const Stmt* Parser::parse_while() {
  Stmt loop{.kind = Kind::While, .location = take().location, .expr = parse_test()};
  loop.body.push_back(parse_loop_body());
  return finish(std::move(loop));
}

const Stmt* Parser::parse_do() {
  Stmt loop{.kind = Kind::DoWhile, .location = take().location};
  loop.body.push_back(parse_loop_body());
  expect("while");
  loop.expr = parse_test();
  expect(";");
  return finish(std::move(loop));
}

const Stmt* Parser::parse_for() {
  const Nested nested(*this, true);
  Stmt block{.location = take().location};
  Stmt loop{.kind = Kind::While, .location = block.location};
  expect("(");
  if (starts_declaration()) {
    size_t head = 0;
    while (peek(head).is_word() || peek(head).is("&")) head++;
    if (peek(head).is(":")) {
      reject("unsupported", "a kernel cannot loop over a range",
             "count with a subscript: for (int i = 0; i < n; i++)");
    }
    parse_declaration(block.body);
  } else if (!accept(";")) {
    block.body.push_back(
        finish({.kind = Kind::Evaluate, .location = here(), .expr = parse_expression()}));
    expect(";");
  }
  if (!peek().is(";")) loop.expr = check_.condition(parse_expression());
  expect(";");
  if (!peek().is(")")) loop.step = parse_expression();
  expect(")");
  loop.body.push_back(parse_loop_body());
  block.body.push_back(finish(std::move(loop)));
  return finish(std::move(block));
}

const Stmt* Parser::parse_switch() {
  const Nested nested(*this, true);
  Stmt choice{.kind = Kind::Switch, .location = take().location};
  expect("(");
  Expr* value = parse_expression();
  expect(")");
  if (!value->is_error() && !value->type->is_integer()) {
    value = check_.fail("bad-operand", value->location,
                        fmt::format("'switch' needs an integer, not '{}'", spell(value->type)));
  }
  const Type* type = numeric_type(std::max(value->type->scalar, Scalar::Int));
  choice.expr = check_.coerce(value, type);

  expect("{");
  ++switches_;
  std::set<std::optional<int64_t>> seen;
  while (!accept("}")) {
    // What comes before the first label is an arm that nothing selects.
    Stmt arm{.kind = Kind::Case, .location = here()};
    parse_labels(arm, type, seen);
    while (!peek().is_any({"case", "default", "}"})) {
      if (peek().is_end()) expected("'}'");
      parse_into(arm.body);
    }
    choice.body.push_back(finish(std::move(arm)));
  }
  --switches_;
  return finish(std::move(choice));
}

// In `seen`, no value stands for `default`.
void Parser::parse_labels(Stmt& arm, const Type* type, std::set<std::optional<int64_t>>& seen) {
  while (peek().is_any({"case", "default"})) {
    const Token& keyword = take();
    std::optional<int64_t> label;
    if (keyword.is("case")) label = check_.integer_constant(parse_conditional(), "a case label");
    expect(":");
    if (label) label = arm.labels.emplace_back(wrap(type->scalar, *label));
    arm.is_default |= keyword.is("default");
    if ((label || keyword.is("default")) && !seen.insert(label).second) {
      reporter_.report("bad-case", keyword.location,
                       label ? fmt::format("this switch already has a case for {}", *label)
                             : "this switch already has a default");
    }
  }
}

const Stmt* Parser::parse_jump() {
  const bool is_break = peek().is("break");
  if (loops_ == 0 && !(is_break && switches_ > 0)) {
    reject("misplaced-jump", fmt::format("'{}' is not inside a loop", peek().text),
           "to leave the kernel, use return");
  }
  const Location location = take().location;
  expect(";");
  return finish({.kind = is_break ? Kind::Break : Kind::Continue, .location = location});
}

const Stmt* Parser::parse_return() {
  Stmt stmt{.kind = Kind::Return, .location = take().location};
  const Type* result = function_->result;
  const bool is_braced = peek().is("{") && !result->is_void();
  Expr* value = is_braced        ? parse_initialiser(result)
                : peek().is(";") ? nullptr
                                 : parse_expression();
  if (value == nullptr && !result->is_void()) {
    reporter_.report("bad-return", stmt.location,
                     fmt::format("'{}' must return a '{}'", function_->name, spell(result)));
  } else if (value != nullptr && result->is_void() && !value->type->is_void() &&
             !value->is_error()) {
    reporter_.report("bad-return", stmt.location,
                     fmt::format("'{}' is void and cannot return a value", function_->name),
                     "assign the value to an 'out' parameter");
  } else if (value != nullptr) {
    stmt.expr = check_.coerce(value, result);
  }
  expect(";");
  return finish(std::move(stmt));
}

}  // namespace freshet::lang
