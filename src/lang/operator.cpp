#include "lang/operator.h"

#include <algorithm>
#include <array>

namespace freshet::lang {
namespace {

using enum Operator;

constexpr auto kOperators = std::to_array<OperatorInfo>({
    {Add, "+", 9},
    {Subtract, "-", 9},
    {Multiply, "*", 10},
    {Divide, "/", 10},
    {Remainder, "%", 10},
    {BitAnd, "&", 5},
    {BitOr, "|", 3},
    {BitXor, "^", 4},
    {ShiftLeft, "<<", 8},
    {ShiftRight, ">>", 8},
    {Equal, "==", 6},
    {NotEqual, "!=", 6},
    {Less, "<", 7},
    {LessEqual, "<=", 7},
    {Greater, ">", 7},
    {GreaterEqual, ">=", 7},
    {And, "&&", 2},
    {Or, "||", 1},
});

uint64_t quotient(Scalar scalar, uint64_t a, uint64_t b) {
  if (b == 0) return 0;
  if (!is_signed(scalar)) return a / b;
  const auto divisor = static_cast<int64_t>(b);
  return divisor == -1 ? -a : static_cast<int64_t>(a) / divisor;
}

uint64_t arithmetic(Operator op, Scalar scalar, uint64_t a, uint64_t b) {
  const uint64_t shift = b & (8 * size_of(scalar) - 1);
  switch (op) {
    case Add: return a + b;
    case Subtract: return a - b;
    case Multiply: return a * b;
    case Divide: return quotient(scalar, a, b);
    case Remainder: return a - quotient(scalar, a, b) * b;
    case BitAnd: return a & b;
    case BitOr: return a | b;
    case BitXor: return a ^ b;
    case ShiftLeft: return a << shift;
    default: return is_signed(scalar) ? static_cast<int64_t>(a) >> shift : a >> shift;
  }
}

bool holds(Operator op, Scalar scalar, int64_t a, int64_t b) {
  const bool less = is_signed(scalar) ? a < b : static_cast<uint64_t>(a) < static_cast<uint64_t>(b);
  switch (op) {
    case Equal: return a == b;
    case NotEqual: return a != b;
    case Less: return less;
    case LessEqual: return less || a == b;
    case Greater: return !less && a != b;
    case GreaterEqual: return !less;
    case And: return a != 0 && b != 0;
    default: return a != 0 || b != 0;
  }
}

}  // namespace

const OperatorInfo* find_operator(std::string_view spelling) {
  const auto* found = std::ranges::find(kOperators, spelling, &OperatorInfo::spelling);
  return found == kOperators.end() ? nullptr : found;
}

std::string_view spelling_of(Operator op) {
  return std::ranges::find(kOperators, op, &OperatorInfo::op)->spelling;
}

int64_t fold(Operator op, Scalar scalar, int64_t a, int64_t b) {
  if (is_comparison(op) || is_logical(op)) return holds(op, scalar, a, b) ? 1 : 0;
  return wrap(scalar, static_cast<int64_t>(arithmetic(op, scalar, a, b)));
}

}  // namespace freshet::lang
