#include "lang/condition.h"

#include <fmt/core.h>

#include "lang/literal.h"
#include "lang/operator.h"

namespace freshet::lang {
namespace {

constexpr uint32_t kMaxDepth = 256;

struct Number {
  int64_t value = 0;
  Scalar scalar = Scalar::Long;
};

struct Malformed : std::exception {};

class Evaluator {
 public:
  Evaluator(Macros& macros, Condition& condition) : macros_(macros), condition_(condition) {}

  void run(TokenSpan line) {
    tokens_ = macros_.expand(protect_defined(line));
    const int64_t value = conditional().value;
    if (!peek().is_end()) throw Malformed();
    condition_.holds = value != 0;
  }

  const Token& peek() const { return token_at(tokens_, at_); }

 private:
  static Tokens protect_defined(TokenSpan line) {
    Tokens tokens(line.begin(), line.end());
    for (size_t at = 0; at < line.size(); ++at) {
      const size_t name = at + (token_at(line, at + 1).is("(") ? 2 : 1);
      if (line[at].is("defined") && name < line.size()) tokens[name].never_expands = true;
    }
    return tokens;
  }

  bool accept(std::string_view spelling) {
    if (!peek().is(spelling)) return false;
    ++at_;
    return true;
  }

  void expect(std::string_view spelling) {
    if (!accept(spelling)) throw Malformed();
  }

  Number nested(Number (Evaluator::*rule)()) {
    if (++depth_ > kMaxDepth) throw Malformed();
    const Number number = (this->*rule)();
    --depth_;
    return number;
  }

  Number conditional() {
    const Number test = binary(1);
    if (!accept("?")) return test;
    const Number then = nested(&Evaluator::conditional);
    expect(":");
    const Number otherwise = nested(&Evaluator::conditional);
    return {test.value != 0 ? then.value : otherwise.value,
            std::max(then.scalar, otherwise.scalar)};
  }

  Number binary(int least_precedence) {
    Number left = unary();
    while (const OperatorInfo* info = find_operator(peek().text)) {
      if (info->precedence < least_precedence) break;
      ++at_;
      const Number right = binary(info->precedence + 1);
      const Scalar scalar = is_shift(info->op) ? left.scalar : std::max(left.scalar, right.scalar);
      const bool is_test = is_comparison(info->op) || is_logical(info->op);
      left = {fold(info->op, scalar, left.value, right.value), is_test ? Scalar::Long : scalar};
    }
    return left;
  }

  Number unary() {
    if (!peek().is_any({"+", "-", "~", "!"})) return primary();
    const Token& sign = tokens_[at_++];
    Number number = nested(&Evaluator::unary);
    if (sign.is("!")) return {number.value == 0 ? 1 : 0};
    if (sign.is("~")) number.value = ~number.value;
    if (sign.is("-")) number.value = fold(Operator::Subtract, number.scalar, 0, number.value);
    return number;
  }

  Number primary() {
    if (accept("(")) {
      const Number number = nested(&Evaluator::conditional);
      expect(")");
      return number;
    }
    if (accept("defined")) return defined();
    if (accept("true")) return {1};
    if (peek().is_word()) {
      // With arguments, it is a query such as __has_include or a macro of an unread header.
      condition_.unknown_names.push_back(tokens_[at_++].text);
      if (peek().is("(")) at_ = skip_brackets(tokens_, at_);
      return {};
    }
    if (peek().kind != TokenKind::Number && peek().kind != TokenKind::Character) throw Malformed();
    const Literal literal = read_literal(peek());
    if (!literal.fault.empty() || is_real(literal.scalar)) throw Malformed();
    const bool is_unsigned = literal.scalar == Scalar::ULong ||
                             peek().text.find_first_of("uU") != std::string_view::npos;
    ++at_;
    return {literal.integer, is_unsigned ? Scalar::ULong : Scalar::Long};
  }

  Number defined() {
    const bool is_bracketed = accept("(");
    if (!peek().is_word()) throw Malformed();
    const std::string_view name = tokens_[at_++].text;
    if (is_bracketed) expect(")");
    if (macros_.is_defined(name)) return {1};
    condition_.unknown_names.push_back(name);
    return {};
  }

  Macros& macros_;
  Condition& condition_;
  Tokens tokens_;
  size_t at_ = 0;
  uint32_t depth_ = 0;
};

}  // namespace

Condition evaluate_condition(TokenSpan line, Location location, Macros& macros,
                             Reporter& reporter) {
  Condition condition;
  Evaluator evaluator(macros, condition);
  try {
    evaluator.run(line);
  } catch (const Malformed&) {
    const Token& token = evaluator.peek();
    reporter.report("bad-condition", token.is_end() ? location : token.location,
                    token.is_end() ? "the condition is incomplete"
                                   : fmt::format("unexpected '{}' in the condition", token.text),
                    "a condition is made of integers, macros and defined(NAME)");
  }
  return condition;
}

}  // namespace freshet::lang
