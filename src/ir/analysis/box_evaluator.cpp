#include "ir/analysis/box_evaluator.h"

#include <bit>
#include <cmath>
#include <cstring>

#include "ir/evaluate.h"

namespace freshet::ir {
namespace {

using Known = BoxEvaluator::Known;

constexpr uint32_t kMaxIndexDepth = 96;  // of an expression, which bounds the recursion
constexpr int64_t kFinestFraction = 256;
constexpr int64_t kLargestExact = int64_t{1} << 50;

// As far as they can be exact here.
Interval values_of(Type type) {
  if (type == Type::Bool) return {0, 1};
  if (type == Type::F32) return {-(1 << 24), 1 << 24};
  if (size_of(type) == 8) return {type == Type::U64 ? 0 : -kLargestExact, kLargestExact};
  const int64_t count = int64_t{1} << 8 * size_of(type);
  return Interval::below(count) + (is_signed(type) ? -count / 2 : 0);
}

bool is_narrow_integer(Type type) { return !is_float(type) && size_of(type) < 8; }

std::optional<Linear> linear_of(Type type, uint64_t bits) {
  if (!is_float(type)) {
    const int64_t value = as_integer(type, bits);
    return values_of(type).contains(value) ? std::optional(Linear::of(value)) : std::nullopt;
  }
  for (int64_t divisor = 1; divisor <= kFinestFraction; divisor *= 2) {
    const double numerator = as_real(type, bits) * divisor;
    if (!(std::abs(numerator) <= kLargestExact)) break;
    if (numerator != std::floor(numerator)) continue;
    return Linear{.offsets = Interval::of(static_cast<int64_t>(numerator)),
                  .divisor = divisor,
                  .is_fraction = divisor > 1};
  }
  return std::nullopt;
}

Known exactly(Type type, uint64_t bits, ScalarSet scalars = 0) {
  return {linear_of(type, bits), bits, scalars};
}

}  // namespace

Known BoxEvaluator::evaluate(Value value) {
  if (const auto found = known_.find(value.id); found != known_.end()) return found->second;
  Known known = known_[value.id] = {};
  if (depth_ < kMaxIndexDepth) {
    depth_++;
    const Instr* instr = definitions_[value.id];
    known = instr != nullptr ? compute(*instr, value) : counter(value);
    depth_--;
  }
  if (!known.bits) known.linear = in_type(value.type, known.linear);
  if (!known.linear && is_narrow_integer(value.type)) known = {Linear::of(values_of(value.type))};
  if (known.linear && known.linear->constant() && !is_float(value.type)) {
    known.bits = integer_bits(value.type, *known.linear->constant());
  }
  return known_[value.id] = known;
}

Known BoxEvaluator::compute(const Instr& instr, Value value) {
  switch (instr.op) {
    case Op::Const: return exactly(value.type, instr.bits);
    case Op::Extent:
      return exactly(value.type, call_.operands[kernel_.params[instr.slot].binding][instr.field]);
    case Op::SpaceExtent:
      if (!call_.is_flat) return exactly(value.type, call_.space[instr.field]);
      return exactly(value.type, instr.field == 0 ? Shape{call_.space}.count() : 1);
    case Op::Scalar: {
      const Param& param = kernel_.params[instr.slot];
      uint64_t bits = 0;
      std::memcpy(&bits, call_.scalars + param.binding + param.layout.fields[instr.field].offset,
                  size_of(value.type));
      return exactly(value.type, bits, scalar_bit(instr.slot));
    }
    case Op::Position: return position(instr.field);
    case Op::Select: return choice(instr.args[0], instr.args[1], instr.args[2]);
    case Op::If: {
      const size_t index = std::ranges::find(instr.results, value) - instr.results.begin();
      return choice(instr.args[0], instr.blocks[0].yields[index], instr.blocks[1].yields[index]);
    }
    case Op::ArrayLoad: return table_entry(instr);
    default: return info(instr.op).effect == Effect::None ? arithmetic(instr) : Known{};
  }
}

// A carried value to which each trip adds the same number.
Known BoxEvaluator::counter(Value param) {
  for (uint32_t depth = 0; depth < loops_.size(); depth++) {
    const Block& body = loops_[depth]->blocks[0];
    const size_t index = std::ranges::find(body.params, param) - body.params.begin();
    if (index == body.params.size()) continue;
    const Instr* next = definitions_[body.yields[index].id];
    if (next == nullptr || (next->op != Op::Add && next->op != Op::Sub)) return {};
    const bool is_second = next->op == Op::Add && next->args[1] == param;
    if (!is_second && next->args[0] != param) return {};

    // Seen from outside the loop, where nothing that changes with it is known.
    BoxEvaluator outside(kernel_, definitions_, call_, loops_.first(depth), algebra_.box());
    outside.depth_ = depth_;
    const Known step = outside.evaluate(next->args[is_second ? 0 : 1]);
    const Known first = evaluate(loops_[depth]->args[index]);
    if (!step.bits) return {};
    if (is_float(param.type) && !in_type(param.type, algebra_.sum(first.linear, step.linear)))
      return {};
    const Result added = algebra_.product(algebra_.variable(kMaxRank + depth), step.linear);
    return {
        .linear = algebra_.sum(first.linear, next->op == Op::Add ? added : algebra_.negated(added)),
        .scalars = step.scalars | first.scalars};
  }
  return {};
}

Known BoxEvaluator::position(uint32_t axis) {
  if (!call_.is_flat) return {algebra_.variable(axis)};
  Result flat = Linear::of(0);
  for (uint32_t slower = axis == 0 ? kMaxRank : 0; slower-- > 0;) {
    flat = algebra_.sum(algebra_.product(flat, Linear::of(call_.space[slower])),
                        algebra_.variable(slower));
  }
  return {flat};
}

Known BoxEvaluator::choice(Value condition, Value if_true, Value if_false) {
  const Known test = evaluate(condition);
  if (test.bits) {
    Known chosen = evaluate(*test.bits != 0 ? if_true : if_false);
    chosen.scalars |= test.scalars;
    return chosen;
  }
  const Known a = evaluate(if_true);
  const Known b = evaluate(if_false);
  return {.linear = algebra_.either(a.linear, b.linear), .scalars = a.scalars | b.scalars};
}

Known BoxEvaluator::table_entry(const Instr& load) {
  const Array& table = kernel_.arrays[load.slot];
  if (table.space != Space::Constant) return {};
  if (const Known index = evaluate(load.args[0]); index.bits && *index.bits < table.contents.size())
    return exactly(table.type, table.contents[*index.bits], index.scalars);
  Result any = linear_of(table.type, table.contents.front());
  for (const uint64_t bits : table.contents)
    any = algebra_.either(any, linear_of(table.type, bits));
  return {any};
}

Known BoxEvaluator::arithmetic(const Instr& instr) {
  std::array<Known, 3> args;
  args.fill({.bits = 0});
  std::ranges::transform(instr.args, args.begin(), [&](Value arg) { return evaluate(arg); });
  const auto& [a, b, c] = args;
  const ScalarSet scalars = a.scalars | b.scalars | c.scalars;
  const Type type = instr.result().type;
  if (!a.bits || !b.bits || !c.bits) {
    return {.linear = apply(instr, a.linear, b.linear, c.linear), .scalars = scalars};
  }
  return exactly(type, ir::evaluate(instr.op, type, instr.args[0].type, *a.bits, *b.bits, *c.bits),
                 scalars);
}

// With unbounded numbers. Floats have a value only if no step of it was rounded.
BoxEvaluator::Result BoxEvaluator::apply(const Instr& instr, const Result& a, const Result& b,
                                         const Result& c) {
  LinearAlgebra& algebra = algebra_;
  const Type type = instr.result().type;
  const int64_t by = b ? b->constant().value_or(-1) : -1;
  const bool is_shift = by >= 0 && by < 8 * size_of(type) && by < 32;
  switch (instr.op) {
    case Op::Add: return algebra.sum(a, b);
    case Op::Sub: return algebra.difference(a, b);
    case Op::Neg: return algebra.negated(a);
    case Op::Mul: return algebra.product(a, b);
    case Op::Fma: return algebra.sum(algebra.product(a, b), c);
    case Op::Min: return algebra.least(a, b);
    case Op::Max: return algebra.greatest(a, b);
    case Op::Abs: return algebra.greatest(a, algebra.negated(a));
    case Op::Not: return algebra.difference(Linear::of(type == Type::Bool ? 1 : -1), a);
    case Op::Or: return type == Type::Bool ? algebra.greatest(a, b) : Result();
    case Op::And:
      if (type == Type::Bool) return algebra.least(a, b);
      return by >= 0 && std::has_single_bit(by + uint64_t{1}) ? algebra.remainder(a, by + 1)
                                                              : Result();
    case Op::Shl: return is_shift ? algebra.product(a, Linear::of(int64_t{1} << by)) : Result();
    case Op::Shr: return is_shift ? algebra.quotient(a, int64_t{1} << by) : Result();
    case Op::Rem: return by > 0 ? truncating(Op::Rem, a, by) : Result();
    case Op::Div:
      if (by <= 0) return std::nullopt;
      if (!is_float(type)) return truncating(Op::Div, a, by);
      if (by == 1 || by > kFinestFraction || kFinestFraction % by != 0) return std::nullopt;
      return algebra.product(a, Linear{.offsets = {1, 1}, .divisor = by, .is_fraction = true});
    case Op::Floor:
    case Op::Ceil:
    case Op::Trunc:
    case Op::Round: return rounded(instr.op, a);
    case Op::Convert: {
      if (type == Type::Bool) return comparison(Op::Ne, a, Linear::of(0));
      if (is_float(type) || !is_float(instr.args[0].type)) return a;
      const Result whole = rounded(Op::Trunc, a);  // which would saturate, and not wrap
      return whole && values_of(type).contains(whole->bounds(algebra.box())) ? whole : Result();
    }
    case Op::Bitcast: return is_integer(type) && is_integer(instr.args[0].type) ? a : Result();
    case Op::Eq:
    case Op::Ne:
    case Op::Lt:
    case Op::Le: return comparison(instr.op, a, b);
    default: return std::nullopt;
  }
}

BoxEvaluator::Result BoxEvaluator::comparison(Op op, const Result& a, const Result& b) {
  const auto truth = [](bool holds) { return Linear::of(holds ? 1 : 0); };
  const std::optional<bool> is_less = op != Op::Le ? algebra_.is_less(a, b) : std::nullopt;
  if (op == Op::Lt) return is_less ? truth(*is_less) : Result();
  if (is_less == true) return truth(op == Op::Ne);
  const std::optional<bool> is_greater = algebra_.is_less(b, a);
  if (op == Op::Le) return is_greater ? truth(!*is_greater) : Result();
  if (is_greater == true) return truth(op == Op::Ne);
  return is_less && is_greater ? truth(op == Op::Eq) : Result();
}

// Div or Rem as C has them, which round towards zero.
BoxEvaluator::Result BoxEvaluator::truncating(Op op, const Result& a, int64_t divisor) {
  const auto of_size = [&](const Result& size) {
    return op == Op::Div ? algebra_.quotient(size, divisor) : algebra_.remainder(size, divisor);
  };
  const std::optional<bool> is_negative = algebra_.is_negative(a);
  if (is_negative == false) return of_size(a);
  const Result if_negative = algebra_.negated(of_size(algebra_.negated(a)));
  return is_negative ? if_negative : algebra_.either(of_size(a), if_negative);
}

BoxEvaluator::Result BoxEvaluator::rounded(Op op, const Result& a) {
  if (!a || !a->is_fraction) return a;
  if (op == Op::Floor) return algebra_.quotient(a, 1);
  if (op == Op::Ceil) return algebra_.negated(algebra_.quotient(algebra_.negated(a), 1));
  if (op == Op::Trunc) return truncating(Op::Div, a, 1);
  const std::optional<bool> is_negative = algebra_.is_negative(a);
  if (!is_negative) return std::nullopt;
  const Linear half{
      .offsets = Interval::of(*is_negative ? -1 : 1), .divisor = 2, .is_fraction = true};
  return rounded(*is_negative ? Op::Ceil : Op::Floor, algebra_.sum(a, half));
}

// Integers wrap, and a float that would be rounded is not known.
BoxEvaluator::Result BoxEvaluator::in_type(Type type, const Result& a) {
  if (!a) return std::nullopt;
  const Interval values = values_of(type);
  const VariableBox& box = algebra_.box();
  if (values.contains(a->is_fraction ? a->numerators(box) : a->bounds(box))) return a;
  if (!is_narrow_integer(type)) return std::nullopt;
  const Result wrapped =
      algebra_.remainder(algebra_.difference(a, Linear::of(values.low)), values.count());
  return algebra_.sum(wrapped, Linear::of(values.low));
}

}  // namespace freshet::ir
