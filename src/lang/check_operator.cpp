// Operators and assignment.
#include <fmt/core.h>

#include "lang/checker.h"

namespace freshet::lang {

namespace {

using Kind = Expr::Kind;

bool may_be_struct(const Expr* expr) { return expr->type->is_struct() || expr->is_error(); }

}  // namespace

Expr* Checker::unary(const Token& sign, Expr* operand) {
  const Location location = sign.location;
  if (may_be_struct(operand)) return call_operator_(sign.text, {operand}, location);
  if (!is_numeric(operand, fmt::format("'{}'", sign.text))) return error(location);
  if (sign.is("~") && is_real(operand->type->scalar)) {
    return fail("bad-operand", location,
                fmt::format("'~' needs an integer, not '{}'", spell(operand->type)),
                "cast the operand to int or uint");
  }
  if (sign.is("!")) {
    operand = convert(operand, numeric_type(Scalar::Bool, operand->type->width));
  } else {
    unify({&operand, 1}, Scalar::Int);
  }
  if (sign.is("+")) return operand;

  Expr* expr = make(sign.is("-") ? Kind::Negate : Kind::Not, operand->type, location, {operand});
  expr->is_flexible = operand->is_flexible;
  if (const std::optional<int64_t> value = operand->value) {
    const Scalar scalar = operand->type->scalar;
    expr->value = sign.is("-") ? fold(Operator::Subtract, scalar, 0, *value)
                               : fold(Operator::BitXor, scalar, *value, wrap(scalar, -1));
  }
  return expr;
}

Expr* Checker::binary(Operator op, Expr* left, Expr* right, Location location) {
  const std::string name = fmt::format("'{}'", spelling_of(op));
  Exprs operands{left, right};
  if (!is_logical(op) && std::ranges::any_of(operands, may_be_struct))
    return call_operator_(spelling_of(op), operands, location);
  for (Expr*& operand : operands) {
    if (!is_numeric(operand, name)) return error(location);
    if (is_bitwise(op) && is_real(operand->type->scalar)) {
      return fail(
          "bad-operand", location,
          fmt::format("{} needs integers, not '{}'", name, spell(operand->type)),
          op == Operator::BitXor ? "for a power, call pow()" : "cast the operand to int or uint");
    }
    if (is_logical(op))
      operand = convert(operand, numeric_type(Scalar::Bool, operand->type->width));
  }
  if (is_shift(op)) {
    // The count has no say in the result's type.
    operands[1] =
        convert(right, numeric_type(std::max(left->type->scalar, Scalar::Int), right->type->width));
  }
  const Common common = unify(operands, is_logical(op) ? Scalar::Bool : Scalar::Int);
  const Type* type =
      is_comparison(op) ? numeric_type(Scalar::Bool, common.type->width) : common.type;

  Expr* expr = make(Kind::Binary, type, location, operands);
  expr->op = op;
  expr->is_flexible = common.is_flexible && !is_comparison(op);
  const std::optional<int64_t> a = operands[0]->value;
  const std::optional<int64_t> b = operands[1]->value;
  if (a && b) expr->value = fold(op, common.type->scalar, *a, *b);
  return expr;
}

Expr* Checker::conditional(Expr* test, Expr* then, Expr* otherwise, Location location) {
  if (!is_numeric(test, "a condition") || !is_value(then) || !is_value(otherwise))
    return error(location);
  Exprs arms{then, otherwise};
  Common common{then->type, false};
  if (then->type->is_numeric() && otherwise->type->is_numeric()) {
    const bool are_alike = then->type->scalar == otherwise->type->scalar;
    common = unify(arms, are_alike ? Scalar::Bool : Scalar::Int);
  } else if (!same_type(then->type, otherwise->type) || then->type->is_array()) {
    return fail("type-mismatch", location,
                fmt::format("'?:' cannot choose between '{}' and '{}'", spell(then->type),
                            spell(otherwise->type)));
  }
  const uint32_t width = test->type->width;
  if (width > 1 && common.type->is_scalar()) {
    common.type = numeric_type(common.type->scalar, width);
    for (Expr*& arm : arms) arm = convert(arm, common.type, common.is_flexible);
  }
  if (width > 1 && common.type->width != width) {
    return fail(
        "vector-condition", test->location,
        fmt::format("a condition of {} components cannot choose a '{}'", width, spell(common.type)),
        "wrap it in any() or all()");
  }
  test = convert(test, numeric_type(Scalar::Bool, width));

  Expr* expr = make(Kind::Conditional, common.type, location, {test, arms[0], arms[1]});
  expr->is_flexible = common.is_flexible;
  if (test->value && arms[0]->value && arms[1]->value)
    expr->value = arms[test->value == 1 ? 0 : 1]->value;
  return expr;
}

Expr* Checker::comma(Expr* left, Expr* right, Location location) {
  if (left->is_error() || !is_value(right)) return error(location);
  Expr* expr = make(Kind::Comma, right->type, location, {left, right});
  expr->is_flexible = right->is_flexible;
  return expr;
}

Expr* Checker::assign(Expr* target, std::optional<Operator> op, Expr* value, Location location) {
  if (!is_value(target) || !is_assignable(target)) return error(location);
  if (op) value = binary(*op, make(Kind::Current, target->type, target->location), value, location);
  value = coerce(value, target->type);
  if (value->is_error()) return value;
  return make(Kind::Assign, target->type, location, {target, value});
}

Expr* Checker::increment(const Token& sign, Expr* target, Kind kind) {
  const Operator op = sign.is("++") ? Operator::Add : Operator::Subtract;
  Expr* expr = assign(target, op, integer(Scalar::Int, 1, sign.location), sign.location);
  if (!expr->is_error()) expr->kind = kind;
  return expr;
}

}  // namespace freshet::lang
