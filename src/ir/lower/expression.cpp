// Expressions, evaluated left to right into their scalars.
#include <algorithm>
#include <stdexcept>

#include "ir/lower/casts.h"
#include "ir/lower/collisions.h"
#include "ir/lower/frame.h"
#include "ir/lower/scalars.h"

namespace freshet::ir::lowering {
namespace {

using Kind = lang::Expr::Kind;
using lang::Operator;

Op op_of(Operator op) {
  switch (op) {
    case Operator::Add: return Op::Add;
    case Operator::Subtract: return Op::Sub;
    case Operator::Multiply: return Op::Mul;
    case Operator::Divide: return Op::Div;
    case Operator::Remainder: return Op::Rem;
    case Operator::BitAnd:
    case Operator::And: return Op::And;
    case Operator::BitOr:
    case Operator::Or: return Op::Or;
    case Operator::BitXor: return Op::Xor;
    case Operator::ShiftLeft: return Op::Shl;
    case Operator::ShiftRight: return Op::Shr;
    case Operator::Equal: return Op::Eq;
    case Operator::NotEqual: return Op::Ne;
    case Operator::Less:
    case Operator::Greater: return Op::Lt;
    default: return Op::Le;
  }
}

// Looks through what only repeats a scalar or drops components.
const lang::Expr* product_in(const lang::Expr& expr) {
  if (expr.kind == Kind::Convert && expr.operands[0]->type->scalar == expr.type->scalar)
    return product_in(*expr.operands[0]);
  return expr.kind == Kind::Binary && expr.op == Operator::Multiply ? &expr : nullptr;
}

// Whether this is the target, or an accumulating operator's result with the target as an operand.
bool accumulates(const lang::Expr& value, const lang::Variable* target) {
  if (value.kind != Kind::Call) return value.kind == Kind::Current || root_of(value) == target;
  return is_accumulating_operator(*value.callee) &&
         std::ranges::any_of(value.operands,
                             [&](const lang::Expr* each) { return accumulates(*each, target); });
}

// Whether this is what `+=`, `-=`, `++` or `--` assigns.
bool adds_to_current(const lang::Expr& value) {
  if (value.kind == Kind::Current) return true;
  const bool adds =
      value.kind == Kind::Binary && (value.op == Operator::Add || value.op == Operator::Subtract);
  return (adds || value.kind == Kind::Convert) && adds_to_current(*value.operands[0]);
}

}  // namespace

Values Frame::evaluate(const lang::Expr& expr) {
  emit_.locate(expr.location);
  if (expr.value) return {emit_.number(type_of(expr.type->scalar), *expr.value)};
  switch (expr.kind) {
    case Kind::Literal: return {emit_.decimal(type_of(expr.type->scalar), expr.real)};
    case Kind::Variable:
    case Kind::Member:
    case Kind::Swizzle:
    case Kind::Index: return place_of(expr).load(emit_);
    case Kind::Convert: return convert(evaluate(*expr.operands[0]), expr.type);
    case Kind::Saturate:
      return saturate(emit_, evaluate(*expr.operands[0]), type_of(expr.type->scalar));
    case Kind::BitCast:
      return reinterpret(emit_, evaluate(*expr.operands[0]), type_of(expr.type->scalar));
    case Kind::Compose: {
      Values values = emit_.zeros(expr.type);
      auto next = values.begin();
      for (const lang::Expr* part : expr.operands)
        next = std::ranges::copy(evaluate(*part), next).out;
      return values;
    }
    case Kind::Negate:
    case Kind::Not: {
      Values values = evaluate(*expr.operands[0]);
      for (Value& value : values)
        value = emit_.apply(expr.kind == Kind::Not ? Op::Not : Op::Neg, {value});
      return values;
    }
    case Kind::Binary: return binary(expr);
    case Kind::Conditional: return conditional(expr);
    case Kind::Comma: evaluate(*expr.operands[0]); return evaluate(*expr.operands[1]);
    case Kind::Assign:
    case Kind::Postfix: return assign(expr);
    case Kind::Current: return assigned_->load(emit_);
    case Kind::Call: return call(expr);
    case Kind::Intrinsic: return intrinsic(expr);
    case Kind::Builtin: return builtin(expr);
    case Kind::Position: return position(expr);
    case Kind::Extents: {
      Values extents = place_of(*expr.operands[0]).extents(emit_);
      extents.resize(kMaxRank, emit_.number(Type::I32, 0));
      return extents;
    }
    default: throw std::logic_error("an erroneous expression reached lowering");
  }
}

Place Frame::place_of(const lang::Expr& expr) {
  if (expr.kind == Kind::Variable && !expr.value) {
    return expr.variable->is_global ? global(*expr.variable) : places_.at(expr.variable);
  }
  if (expr.kind == Kind::Index) return index(expr);
  if (expr.kind != Kind::Member && expr.kind != Kind::Swizzle)
    return Place::of_values(expr.type, evaluate(expr));
  Place place = place_of(*expr.operands[0]);
  if (expr.kind == Kind::Member) {
    place.select_member(*expr.member);
  } else {
    place.select_components(expr.components);
  }
  return place;
}

Place Frame::index(const lang::Expr& expr) {
  Place place = place_of(*expr.operands[0]);
  const Values subscripts = evaluate(*expr.operands[1]);
  emit_.locate(expr.location);
  for (size_t axis = subscripts.size(); axis-- > 0;) {
    Value subscript = subscripts[axis];
    if (is_float(subscript.type)) {
      // The quarter forgives an index that rounding left just short.
      const Value nudged = emit_.add(subscript, emit_.decimal(subscript.type, 0.25));
      subscript = emit_.convert(Type::I32, emit_.apply(Op::Floor, {nudged}));
    }
    place.select_element(emit_, subscript, expr.operands[1]->value);
  }
  return place;
}

Values Frame::convert(Values values, const lang::Type* type) {
  if (type->is_void()) return {};
  if (!type->is_numeric()) return values;
  if (values.size() > type->width) values.resize(type->width);
  for (Value& value : values) value = emit_.convert(type_of(type->scalar), value);
  values.resize(type->width, Value(values.front()));
  return values;
}

Values Frame::binary(const lang::Expr& expr) {
  if (lang::is_logical(expr.op) && expr.type->is_scalar()) return logical(expr);
  const bool is_sum = expr.op == Operator::Add || expr.op == Operator::Subtract;
  if (is_sum && lang::is_real(expr.type->scalar) && emit_.kernel().float_mode != FloatMode::Strict)
    return sum(expr);
  Values left = evaluate(*expr.operands[0]);
  Values right = evaluate(*expr.operands[1]);
  emit_.locate(expr.location);
  if (expr.op == Operator::Greater || expr.op == Operator::GreaterEqual) std::swap(left, right);
  for (size_t i = 0; i < left.size(); ++i)
    left[i] = emit_.apply(op_of(expr.op), {left[i], right[i]});
  return left;
}

Values Frame::logical(const lang::Expr& expr) {
  const Value left = evaluate(*expr.operands[0]).front();
  const auto right = [&] { return evaluate(*expr.operands[1]); };
  const auto settled = [&] { return Values{emit_.truth(expr.op == Operator::Or)}; };
  return expr.op == Operator::Or ? emit_.choose(left, settled, right)
                                 : emit_.choose(left, right, settled);
}

Frame::Term Frame::term(const lang::Expr& expr) {
  const lang::Expr* product = product_in(expr);
  if (product == nullptr) return {evaluate(expr)};
  return {convert(evaluate(*product->operands[0]), expr.type),
          convert(evaluate(*product->operands[1]), expr.type)};
}

// Fuses a product on either side; if there are two, the left.
Values Frame::sum(const lang::Expr& expr) {
  Term left = term(*expr.operands[0]);
  const Term right =
      left.factor.empty() ? term(*expr.operands[1]) : Term{evaluate(*expr.operands[1])};
  emit_.locate(expr.location);
  const bool subtracts = expr.op == Operator::Subtract;
  for (size_t i = 0; i < left.value.size(); ++i) {
    Value& result = left.value[i];
    if (left.factor.empty() && right.factor.empty()) {
      result = emit_.apply(op_of(expr.op), {result, right.value[i]});
      continue;
    }
    const Value other = subtracts ? emit_.apply(Op::Neg, {right.value[i]}) : right.value[i];
    result = left.factor.empty() ? emit_.multiply_add(other, right.factor[i], result)
                                 : emit_.multiply_add(result, left.factor[i], other);
  }
  return std::move(left.value);
}

Values Frame::conditional(const lang::Expr& expr) {
  Values tests = evaluate(*expr.operands[0]);
  const auto then = [&] { return evaluate(*expr.operands[1]); };
  const auto otherwise = [&] { return evaluate(*expr.operands[2]); };
  if (tests.size() == 1) return emit_.choose(tests.front(), then, otherwise);
  const Values yes = then();
  const Values no = otherwise();
  for (size_t i = 0; i < tests.size(); ++i) tests[i] = emit_.select(tests[i], yes[i], no[i]);
  return tests;
}

Values Frame::assign(const lang::Expr& expr) {
  Place target = place_of(*expr.operands[0]);
  const lang::Expr& value = *expr.operands[1];
  if ((value.kind == Kind::Call && accumulates(value, root_of(*expr.operands[0]))) ||
      (target.type()->packed && adds_to_current(value))) {
    target.mark_scatters(kAccumulates);
  }
  const Values earlier = expr.kind == Kind::Postfix ? target.load(emit_) : Values();
  // A Current is the first thing that its value evaluates, so no other assignment comes between.
  assigned_ = &target;
  const Values values = evaluate(value);
  assigned_ = nullptr;
  emit_.locate(expr.location);
  target.store(emit_, values);
  return expr.kind == Kind::Postfix ? earlier : values;
}

Values Frame::position(const lang::Expr& expr) {
  const std::optional<uint32_t> input = input_of(expr.variable);
  Values values;
  for (uint32_t axis = 0; axis < kMaxRank; ++axis) {
    values.push_back(
        input ? emit_.emit({.op = Op::InputPosition, .slot = *input, .field = axis}, Type::I32)
              : emit_.position(axis));
  }
  return values;
}

}  // namespace freshet::ir::lowering
