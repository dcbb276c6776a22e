#include "grad/calculus.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numbers>

#include "ir/analysis/operands.h"
#include "ir/digamma.h"
#include "ir/evaluate.h"

namespace freshet::grad {

using ir::Instr;
using ir::Op;
using ir::Type;
using ir::Value;

Calculus::Calculus(const ir::Kernel& source, ir::Builder& builder)
    : source_(source),
      definitions_(ir::definitions(source)),
      builder_(builder),
      algebra_(builder) {}

Value Calculus::real(Type type, double value) {
  return algebra_.constant(type, ir::real_bits(type, value));
}

Value Calculus::or_zero(Value derivative, Type type) {
  return derivative ? derivative : algebra_.constant(type, 0);
}

Value Calculus::apply(Op op, ir::Values args) {
  const Type type = op >= Op::Eq && op <= Op::Le ? Type::Bool : args.back().type;
  return algebra_.make(op, type, std::move(args));
}

Value Calculus::convert(Type type, Value value) {
  return value ? algebra_.make(Op::Convert, type, {value}) : value;
}

Value Calculus::sum(Value a, Value b) {
  if (!a || !b) return a ? a : b;
  const Instr* term = algebra_.definition(b);
  if (term != nullptr && term->op == Op::Neg) return apply(Op::Sub, {a, term->args[0]});
  if (term != nullptr && term->op == Op::Mul && source_.float_mode != ir::FloatMode::Strict)
    return apply(Op::Fma, {term->args[0], term->args[1], a});
  return apply(Op::Add, {a, b});
}

void Calculus::inside(ir::Block& block, const std::function<void()>& fill) {
  const ir::Algebra::Scope scope(algebra_);
  builder_.inside(block, fill);
}

ir::Values Calculus::operands_of(const Instr& instr) const {
  if (instr.op == Op::Convert && !is_float(instr.args[0].type)) return {};
  if (instr.op != Op::Bitcast && instr.op != Op::FromHalf) return instr.args;
  const Value original = real_behind(instr.args[0], instr.result().type);
  return original ? ir::Values{original} : ir::Values();
}

void Calculus::refuse(const Instr& instr) const {
  if (instr.op == Op::Bitcast)
    refuse_at(source_, instr.location,
              "makes a float from the bits of another, which has no derivative");
  refuse_at(source_, instr.location,
            fmt::format("reads a {} that depends on a source, and only floats and doubles carry "
                        "derivatives between calls",
                        instr.op == Op::FromHalf ? "half" : "fixed-point number"));
}

// Constants are made anew, so that they are known as such.
ir::Values Calculus::copies_of(const ir::Values& operands, const ir::Rewriter& primal) {
  ir::Values copies;
  for (const Value operand : operands) {
    const Instr* made = definitions_[operand.id];
    const bool is_constant = made != nullptr && made->op == Op::Const;
    copies.push_back(is_constant ? algebra_.constant(operand.type, made->bits)
                                 : primal.mapped(operand));
  }
  return copies;
}

// The float that these bits give back, to within their last place. None if there is none.
Value Calculus::real_behind(Value bits, Type type) const {
  const Instr* made = definitions_[bits.id];
  if (made == nullptr) return {};
  const auto is_unit = [&](Value value) {
    return std::abs(ir::constant_of(value, definitions_).value_or(0)) == 1;
  };
  if (made->op == Op::Add) {  // as in nextafter
    const Instr* step = definitions_[made->args[1].id];
    const bool is_one_place = step != nullptr && step->op == Op::Select &&
                              std::ranges::all_of(std::span(step->args).subspan(1), is_unit);
    return is_one_place ? real_behind(made->args[0], type) : Value();
  }
  const bool keeps_bits = made->op == Op::Bitcast || made->op == Op::ToHalf ||
                          (made->op == Op::Convert && is_integer(made->args[0].type) &&
                           size_of(made->args[0].type) == size_of(bits.type));
  if (!keeps_bits) return {};
  return made->args[0].type == type ? made->args[0] : real_behind(made->args[0], type);
}

Value Calculus::times(Value derivative, Value factor, Op op) {
  const Value product = apply(op, {derivative, factor});
  if (const auto bits = algebra_.constant_bits(factor)) {
    const double number = ir::as_real(factor.type, *bits);
    if (std::isfinite(number) && number != 0) return number == 1 ? derivative : product;
  }
  const Value zero = real(factor.type, 0);
  return apply(Op::Select, {apply(Op::Eq, {derivative, zero}), zero, product});
}

bool Calculus::is_sum_of_squares(Value value) const {
  const Instr* made = definitions_[value.id];
  if (made == nullptr) return false;
  const ir::Values& args = made->args;
  if (made->op == Op::Add) return is_sum_of_squares(args[0]) && is_sum_of_squares(args[1]);
  if (made->op == Op::Fma) return args[0] == args[1] && is_sum_of_squares(args[2]);
  return made->op == Op::Mul && args[0] == args[1];
}

Value Calculus::chain(const Instr& instr, const ir::Values& operands, Value result, size_t by,
                      Value derivative) {
  const Op op = instr.op;
  const Value zero = real(derivative.type, 0);
  switch (op) {
    case Op::Add:
    case Op::Convert:
    case Op::Bitcast:
    case Op::FromHalf: return derivative;
    case Op::Sub: return by == 0 ? derivative : apply(Op::Neg, {derivative});
    case Op::Neg: return apply(Op::Neg, {derivative});
    case Op::Mul:
    case Op::Fma: return by == 2 ? derivative : times(derivative, operands[1 - by]);
    case Op::Select:
      return apply(Op::Select,
                   {operands[0], by == 1 ? derivative : zero, by == 1 ? zero : derivative});
    case Op::Abs: {
      const Value below = apply(
          Op::Select, {apply(Op::Lt, {operands[0], zero}), apply(Op::Neg, {derivative}), zero});
      return apply(Op::Select, {apply(Op::Lt, {zero, operands[0]}), derivative, below});
    }
    case Op::Log: return times(derivative, operands[0], Op::Div);
    case Op::Sqrt:
      if (is_sum_of_squares(instr.args[0]))
        derivative = apply(Op::Select, {apply(Op::Eq, {result, zero}), zero, derivative});
      break;
    default: break;
  }
  if (operands.size() == 1) return times(derivative, slope(op, operands[0], result));
  return chain_of_two(op, operands[0], operands[1], result, by == 0, derivative);
}

Value Calculus::chain_of_two(Op op, Value a, Value b, Value result, bool is_by_first,
                             Value derivative) {
  const Value zero = real(a.type, 0);
  const auto unless_zero = [&](Value test, Value value) {
    return apply(Op::Select, {apply(Op::Eq, {test, zero}), zero, value});
  };
  const auto over = [&](Value dividend, Value divisor) {
    return apply(Op::Div, {dividend, divisor});
  };
  switch (op) {
    case Op::Div:
      return is_by_first ? times(derivative, b, Op::Div)
                         : apply(Op::Neg, {times(derivative, over(result, b))});
    case Op::Rem: {
      if (is_by_first) return derivative;
      const Value quotient = apply(Op::Round, {over(apply(Op::Sub, {a, result}), b)});
      return apply(Op::Neg, {times(derivative, quotient)});
    }
    case Op::Min:
    case Op::Max: {
      const Value half = apply(Op::Mul, {derivative, real(a.type, 0.5)});
      const Value share = apply(Op::Select, {apply(Op::Eq, {a, b}), half, derivative});
      return apply(Op::Select, {apply(Op::Eq, {is_by_first ? a : b, result}), share, zero});
    }
    case Op::Pow: {
      if (!is_by_first)
        return times(derivative, unless_zero(a, apply(Op::Mul, {result, apply(Op::Log, {a})})));
      const Value lower = apply(Op::Pow, {a, apply(Op::Sub, {b, real(a.type, 1)})});
      return times(derivative, unless_zero(b, apply(Op::Mul, {b, lower})));
    }
    case Op::Atan2: {
      const Value length = apply(Op::Hypot, {a, b});
      const Value across = is_by_first ? b : apply(Op::Neg, {a});
      return times(derivative, unless_zero(length, over(over(across, length), length)));
    }
    case Op::Hypot:
      return times(derivative, unless_zero(result, over(is_by_first ? a : b, result)));
    default: throw std::logic_error("an operation on two floats has no derivative");
  }
}

Value Calculus::slope(Op op, Value x, Value result) {
  using std::numbers::inv_sqrtpi, std::numbers::ln10, std::numbers::ln2;
  const auto number = [&](double value) { return real(x.type, value); };
  const auto of = [&](Op function, Value operand) { return apply(function, {operand}); };
  const auto product = [&](Value a, Value b) { return apply(Op::Mul, {a, b}); };
  const auto over = [&](double dividend, Value divisor) {
    return apply(Op::Div, {number(dividend), divisor});
  };
  const auto plus = [&](double term, Value value) { return apply(Op::Add, {value, number(term)}); };
  const auto one_less_square = [&] { return product(plus(1, of(Op::Neg, x)), plus(1, x)); };
  const auto bell = [&](double height) {
    return product(of(Op::Exp, of(Op::Neg, product(x, x))), number(height));
  };
  switch (op) {
    case Op::Sqrt: return over(0.5, result);
    case Op::Cbrt: return over(1.0 / 3, product(result, result));
    case Op::Exp: return result;
    case Op::Exp2: return product(result, number(ln2));
    case Op::Exp10: return product(result, number(ln10));
    case Op::Expm1: return of(Op::Exp, x);
    case Op::Log2: return over(1 / ln2, x);
    case Op::Log10: return over(1 / ln10, x);
    case Op::Log1p: return over(1, plus(1, x));
    case Op::Sin: return of(Op::Cos, x);
    case Op::Cos: return of(Op::Neg, of(Op::Sin, x));
    case Op::Tan: return plus(1, product(result, result));
    case Op::Asin: return over(1, of(Op::Sqrt, one_less_square()));
    case Op::Acos: return over(-1, of(Op::Sqrt, one_less_square()));
    case Op::Atan: return over(1, plus(1, product(x, x)));
    case Op::Sinh: return of(Op::Cosh, x);
    case Op::Cosh: return of(Op::Sinh, x);
    case Op::Tanh: return product(plus(1, of(Op::Neg, result)), plus(1, result));
    case Op::Asinh: return over(1, apply(Op::Hypot, {x, number(1)}));
    case Op::Acosh: return over(1, product(of(Op::Sqrt, plus(-1, x)), of(Op::Sqrt, plus(1, x))));
    case Op::Atanh: return over(1, one_less_square());
    case Op::Erf: return bell(2 * inv_sqrtpi);
    case Op::Erfc: return bell(-2 * inv_sqrtpi);
    case Op::Lgamma: return ir::digamma(builder_, x);
    case Op::Tgamma: return product(result, ir::digamma(builder_, x));
    default: throw std::logic_error("an operation on a float has no derivative");
  }
}

}  // namespace freshet::grad
