// C's binary operators, and their meaning on integer constants.
#pragma once

#include <string_view>

#include "lang/scalar.h"

namespace freshet::lang {

// clang-format off
enum class Operator : uint8_t {
  Add, Subtract, Multiply, Divide, Remainder,
  BitAnd, BitOr, BitXor, ShiftLeft, ShiftRight,
  Equal, NotEqual, Less, LessEqual, Greater, GreaterEqual,
  And, Or,
};
// clang-format on

struct OperatorInfo {
  Operator op;
  std::string_view spelling;
  int precedence;  // higher binds tighter
};

// Null if no operator is spelt so.
const OperatorInfo* find_operator(std::string_view spelling);
std::string_view spelling_of(Operator op);

constexpr bool is_bitwise(Operator op) {
  return op >= Operator::BitAnd && op <= Operator::ShiftRight;
}
constexpr bool is_shift(Operator op) {
  return op == Operator::ShiftLeft || op == Operator::ShiftRight;
}
constexpr bool is_comparison(Operator op) {
  return op >= Operator::Equal && op <= Operator::GreaterEqual;
}
constexpr bool is_logical(Operator op) { return op >= Operator::And; }

// What a kernel would compute from two values of this integer type.
int64_t fold(Operator op, Scalar scalar, int64_t a, int64_t b);

}  // namespace freshet::lang
