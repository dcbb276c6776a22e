#include "ir/lower/intrinsics.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>
#include <stdexcept>

#include "ir/implied.h"

namespace freshet::ir::lowering {
namespace {

using enum lang::Intrinsic;

constexpr auto kOperations = std::to_array<std::pair<lang::Intrinsic, Op>>({
    {Abs, Op::Abs},     {Acos, Op::Acos},     {Asin, Op::Asin},   {Atan, Op::Atan},
    {Atan2, Op::Atan2}, {Ceil, Op::Ceil},     {Cos, Op::Cos},     {Cosh, Op::Cosh},
    {Exp, Op::Exp},     {Exp2, Op::Exp2},     {Floor, Op::Floor}, {Fmod, Op::Rem},
    {Log, Op::Log},     {Log10, Op::Log10},   {Log2, Op::Log2},   {Max, Op::Max},
    {Min, Op::Min},     {Pow, Op::Pow},       {Round, Op::Round}, {Sin, Op::Sin},
    {Sinh, Op::Sinh},   {Sqrt, Op::Sqrt},     {Tan, Op::Tan},     {Tanh, Op::Tanh},
    {Trunc, Op::Trunc}, {Clz, Op::Clz},       {Erf, Op::Erf},     {Expm1, Op::Expm1},
    {Fma, Op::Fma},     {Log1p, Op::Log1p},   {MulHi, Op::MulHi}, {Popcount, Op::Popcount},
    {Acosh, Op::Acosh}, {Asinh, Op::Asinh},   {Atanh, Op::Atanh}, {Cbrt, Op::Cbrt},
    {Erfc, Op::Erfc},   {Exp10, Op::Exp10},   {Hypot, Op::Hypot}, {Lgamma, Op::Lgamma},
    {Rint, Op::Rint},   {Tgamma, Op::Tgamma},
});

// How a float's bits are divided.
struct Format {
  Type bits;
  int64_t fraction_bits;
  int64_t bias;
};

// Bits only choose and scale. A result depends on an operand through arithmetic alone, so that it
// has the right derivative.
class Mathematics {
 public:
  Mathematics(Emitter& emit, Type type)
      : emit_(emit),
        type_(type),
        format_(type == Type::F64 ? Format{Type::I64, 52, 1023} : Format{Type::I32, 23, 127}) {}

  // One component of each result, from one of each operand.
  Values component(lang::Intrinsic intrinsic, const Values& in) {
    const auto* direct =
        std::ranges::find(kOperations, intrinsic, &std::pair<lang::Intrinsic, Op>::first);
    if (direct != kOperations.end()) return {emit_.apply(direct->second, in)};
    const Value x = in.front();
    switch (intrinsic) {
      case Clamp: return {clamp(x, in[1], in[2])};
      case CopySign: return {copy_sign(x, in[1])};
      case Ctz: return {trailing_zeros(x)};
      case Degrees: return {emit_.mul(x, real(180 / std::numbers::pi))};
      case Radians: return {emit_.mul(x, real(std::numbers::pi / 180))};
      case Fdim: return {emit_.select(at_most(x, in[1]), real(0), emit_.sub(x, in[1]))};
      case FpClassify: return {classify(x)};
      case Frac: return {emit_.sub(x, emit_.apply(Op::Floor, {x}))};
      case Frexp: return frexp(x);
      case Ilogb: return {emit_.select(is_nan(x), real(-HUGE_VAL), logb(x))};  // which saturates
      case IsFinite: return {is_finite(x)};
      case IsGreater: return {emit_.less(in[1], x)};
      case IsGreaterEqual: return {at_most(in[1], x)};
      case IsInf: return {is_infinite(x)};
      case IsLess: return {emit_.less(x, in[1])};
      case IsLessEqual: return {at_most(x, in[1])};
      case IsLessGreater: return {emit_.either(emit_.less(x, in[1]), emit_.less(in[1], x))};
      case IsNan: return {is_nan(x)};
      case IsNormal: return {both(is_finite(x), emit_.negation(is_tiny(x)))};
      case IsUnordered: return {emit_.either(is_nan(x), is_nan(in[1]))};
      case Ldexp: return {ldexp(x, in[1])};
      case Lerp: return {emit_.multiply_add(in[2], emit_.sub(in[1], x), x)};
      case Logb: return {logb(x)};
      case Modf: return modf(x);
      case NextAfter: return {next_after(x, in[1])};
      case Remainder:
      case Remquo: return remainder(x, in[1]);
      case Rsqrt: return {divide(real(1), emit_.apply(Op::Sqrt, {x}))};
      case Saturate: return {clamp(x, real(0), real(1))};
      case Sign: return {sign(x)};
      case SignBit: return {has_sign(x)};
      case SinCos: return {emit_.apply(Op::Sin, {x}), emit_.apply(Op::Cos, {x})};
      case SmoothStep: return {smooth_step(x, in[1], in[2])};
      case Step: return {emit_.select(at_most(x, in[1]), real(1), real(0))};
      case StopGradient: return {emit_.bitcast(type_, constant_pattern_of(x))};
      default: throw std::logic_error("this intrinsic does not work component by component");
    }
  }

  Value dot(const Values& a, const Values& b) {
    Value sum = emit_.mul(a[0], b[0]);
    for (size_t i = 1; i < a.size(); ++i) sum = emit_.multiply_add(a[i], b[i], sum);
    return sum;
  }

  Value length(const Values& a) { return emit_.apply(Op::Sqrt, {dot(a, a)}); }

  Value distance(Values a, const Values& b) {
    for (size_t i = 0; i < a.size(); ++i) a[i] = emit_.sub(a[i], b[i]);
    return length(a);
  }

  Values normalize(Values a) {
    const Value norm = length(a);
    for (Value& value : a) value = divide(value, norm);
    return a;
  }

  // Not fused, so that parallel vectors give exactly zero.
  Values cross(const Values& a, const Values& b) {
    Values product;
    for (size_t i = 0; i < 3; ++i) {
      const Value forward = emit_.mul(a[(i + 1) % 3], b[(i + 2) % 3]);
      product.push_back(emit_.sub(forward, emit_.mul(a[(i + 2) % 3], b[(i + 1) % 3])));
    }
    return product;
  }

  Value fold(Op op, const Values& flags) {
    Value result = flags.front();
    for (const Value flag : std::span(flags).subspan(1)) result = emit_.apply(op, {result, flag});
    return emit_.convert(Type::I32, result);
  }

 private:
  Value real(double value) { return emit_.decimal(type_, value); }
  Value bits(int64_t value) { return emit_.number(format_.bits, value); }
  Value divide(Value a, Value b) { return emit_.apply(Op::Div, {a, b}); }
  Value magnitude(Value x) { return emit_.apply(Op::Abs, {x}); }
  Value is_finite(Value x) { return emit_.less(magnitude(x), real(HUGE_VAL)); }
  Value is_infinite(Value x) { return equal(magnitude(x), real(HUGE_VAL)); }
  Value is_nan(Value x) { return emit_.apply(Op::Ne, {x, x}); }
  Value is_tiny(Value x) { return emit_.less(magnitude(x), power_of_two(1 - format_.bias)); }
  Value is_ordinary(Value x) { return both(is_finite(x), emit_.apply(Op::Ne, {x, real(0)})); }
  Value has_sign(Value x) { return emit_.less(pattern_of(x), bits(0)); }
  Value equal(Value a, Value b) { return emit_.apply(Op::Eq, {a, b}); }
  Value at_most(Value a, Value b) { return emit_.apply(Op::Le, {a, b}); }
  Value both(Value a, Value b) { return emit_.apply(Op::And, {a, b}); }
  Value pattern_of(Value x) { return emit_.bitcast(format_.bits, x); }
  // Derivatives take whatever is made from it for a constant.
  Value constant_pattern_of(Value x) {
    return emit_.emit({.op = Op::Bitcast, .bits = kStopsGradient, .args = {x}}, format_.bits);
  }
  Value power_of_two(int64_t exponent) { return real(std::ldexp(1.0, static_cast<int>(exponent))); }
  Value negated_if(Value test, Value x) { return emit_.select(test, emit_.apply(Op::Neg, {x}), x); }
  Value clamp(Value x, Value low, Value high) {
    return emit_.apply(Op::Min, {emit_.apply(Op::Max, {x, low}), high});
  }

  Value sign(Value x) {
    const Value zero = emit_.number(type_, 0);
    const Value otherwise = emit_.select(emit_.less(x, zero), emit_.number(type_, -1), zero);
    return emit_.select(emit_.less(zero, x), emit_.number(type_, 1), otherwise);
  }

  Value signs_differ(Value a, Value b) {
    return emit_.less(emit_.apply(Op::Xor, {pattern_of(a), pattern_of(b)}), bits(0));
  }

  Value copy_sign(Value x, Value from) { return negated_if(signs_differ(x, from), x); }

  Value trailing_zeros(Value x) {
    const Value lowered = emit_.sub(x, emit_.number(type_, 1));
    return emit_.apply(Op::Popcount, {both(emit_.apply(Op::Not, {x}), lowered)});
  }

  Value classify(Value x) {
    const auto kind = [&](int number) { return emit_.number(Type::I32, number); };
    const Value small = emit_.select(equal(x, real(0)), kind(FP_ZERO), kind(FP_SUBNORMAL));
    const Value finite = emit_.select(is_tiny(x), small, kind(FP_NORMAL));
    const Value other = emit_.select(is_nan(x), kind(FP_NAN), kind(FP_INFINITE));
    return emit_.select(is_finite(x), finite, other);
  }

  Value smooth_step(Value low, Value high, Value x) {
    const Value offset = emit_.sub(x, low);
    const Value t = clamp(divide(offset, emit_.sub(high, low)), real(0), real(1));
    const Value square = emit_.mul(t, t);
    return emit_.mul(square, emit_.multiply_add(real(-2), t, real(3)));
  }

  Values modf(Value x) {
    const Value whole = emit_.apply(Op::Trunc, {x});
    return {copy_sign(emit_.select(is_infinite(x), real(0), emit_.sub(x, whole)), x), whole};
  }

  // With the last three bits of the quotient. Every step is exact, and a multiple of the divisor
  // that overflows is rightly never subtracted.
  Values remainder(Value x, Value y) {
    const Value divisor = magnitude(y);
    Value rest = emit_.apply(Op::Rem, {negated_if(has_sign(x), x), emit_.mul(divisor, real(8))});
    Value quotient = real(0);
    const auto subtract_if = [&](Value test, Value multiple, int count) {
      rest = emit_.select(test, emit_.sub(rest, multiple), rest);
      quotient = emit_.add(quotient, emit_.select(test, real(count), real(0)));
    };
    Value fits;
    for (const int count : {4, 2, 1}) {
      const Value multiple = emit_.mul(divisor, real(count));
      fits = at_most(multiple, rest);
      subtract_if(fits, multiple, count);
    }
    const Value twice = emit_.add(rest, rest);
    subtract_if(emit_.either(emit_.less(divisor, twice), both(fits, equal(divisor, twice))),
                divisor, 1);
    return {negated_if(has_sign(x), rest), negated_if(signs_differ(x, y), quotient)};
  }

  Value next_after(Value x, Value toward) {
    const Value rises = emit_.less(x, toward);
    const Value shrinks = equal(rises, emit_.less(x, real(0)));
    const Value pattern = constant_pattern_of(x);
    const Value stepped = emit_.add(pattern, emit_.select(shrinks, bits(-1), bits(1)));
    // The gap between two neighbours is the last place of the smaller.
    const Value smaller = emit_.select(shrinks, stepped, pattern);
    const Value exponent_field = bits((2 * format_.bias + 1) << format_.fraction_bits);
    const Value place = emit_.mul(emit_.bitcast(type_, both(smaller, exponent_field)),
                                  power_of_two(-format_.fraction_bits));
    const Value least = power_of_two(1 - format_.bias - format_.fraction_bits);
    const Value gap = emit_.select(equal(x, real(0)), least, emit_.apply(Op::Max, {place, least}));
    Value next = emit_.add(x, negated_if(emit_.negation(rises), gap));
    // A sum neither leaves an infinity nor gives -0.
    next = emit_.select(emit_.either(is_infinite(x), equal(next, real(0))),
                        emit_.bitcast(type_, stepped), next);
    const Value moves = emit_.either(rises, emit_.less(toward, x));
    return emit_.select(moves, next, emit_.select(is_nan(x), x, toward));
  }

  // The exponent is that of a normal number.
  Value scale(Value x, Value exponent) {
    const Value power = emit_.apply(
        Op::Shl, {emit_.add(exponent, bits(format_.bias)), bits(format_.fraction_bits)});
    return emit_.mul(x, emit_.bitcast(type_, power));
  }

  // Three steps span every exponent. Those downward stop short, so that only the last one rounds.
  Value ldexp(Value x, Value count) {
    Value exponent = emit_.convert(format_.bits, count);
    const Value highest = bits(format_.bias);
    const Value lowest = bits(1 - format_.bias);
    for (int pass = 0; pass < 2; ++pass) {
      const Value down = emit_.select(emit_.less(exponent, lowest),
                                      bits(2 - format_.bias + format_.fraction_bits), bits(0));
      const Value step = emit_.select(emit_.less(highest, exponent), highest, down);
      x = scale(x, step);
      exponent = emit_.sub(exponent, step);
    }
    return scale(x, clamp(exponent, lowest, highest));
  }

  // For an ordinary number: the power of two that it is from a half up to one of.
  Value exponent_of(Value x) {
    const Value lift = emit_.select(is_tiny(x), bits(format_.fraction_bits + 1), bits(0));
    const Value field =
        both(emit_.apply(Op::Shr, {pattern_of(scale(x, lift)), bits(format_.fraction_bits)}),
             bits(2 * format_.bias + 1));
    return emit_.sub(emit_.sub(field, bits(format_.bias - 1)), lift);
  }

  Values frexp(Value x) {
    const Value exponent = emit_.select(is_ordinary(x), exponent_of(x), bits(0));
    // In two halves, since the whole may be no normal number's.
    const Value down = emit_.apply(Op::Neg, {exponent});
    const Value half = emit_.apply(Op::Shr, {down, bits(1)});
    return {scale(scale(x, half), emit_.sub(down, half)), emit_.convert(type_, exponent)};
  }

  Value logb(Value x) {
    const Value special = emit_.select(equal(x, real(0)), real(-HUGE_VAL), magnitude(x));
    return emit_.select(is_ordinary(x), emit_.convert(type_, emit_.sub(exponent_of(x), bits(1))),
                        special);
  }

  Emitter& emit_;
  Type type_;
  Format format_;
};

}  // namespace

std::vector<Values> lower_intrinsic(Emitter& emit, lang::Intrinsic intrinsic,
                                    const std::vector<Values>& operands) {
  const Values& first = operands.front();
  Mathematics mathematics(emit, first.front().type);
  switch (intrinsic) {
    case All: return {Values{mathematics.fold(Op::And, first)}};
    case Any: return {Values{mathematics.fold(Op::Or, first)}};
    case Cross: return {mathematics.cross(first, operands[1])};
    case Distance: return {Values{mathematics.distance(first, operands[1])}};
    case Dot: return {Values{mathematics.dot(first, operands[1])}};
    case Length: return {Values{mathematics.length(first)}};
    case Normalize: return {mathematics.normalize(first)};
    default: break;
  }
  std::vector<Values> results;
  for (size_t i = 0; i < first.size(); ++i) {
    Values in;
    for (const Values& operand : operands) in.push_back(operand[i]);
    const Values out = mathematics.component(intrinsic, in);
    results.resize(out.size());
    for (size_t k = 0; k < out.size(); ++k) results[k].push_back(out[k]);
  }
  if (intrinsic == SinCos) results.emplace(results.begin());  // it has only outputs
  return results;
}

}  // namespace freshet::ir::lowering
