#include "ir/lower/intrinsics.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>
#include <stdexcept>

namespace freshet::ir::lowering {
namespace {

using enum lang::Intrinsic;

constexpr auto kOperations = std::to_array<std::pair<lang::Intrinsic, Op>>({
    {Abs, Op::Abs},     {Acos, Op::Acos},   {Asin, Op::Asin},   {Atan, Op::Atan},
    {Atan2, Op::Atan2}, {Ceil, Op::Ceil},   {Cos, Op::Cos},     {Cosh, Op::Cosh},
    {Exp, Op::Exp},     {Exp2, Op::Exp2},   {Floor, Op::Floor}, {Fmod, Op::Rem},
    {Log, Op::Log},     {Log10, Op::Log10}, {Log2, Op::Log2},   {Max, Op::Max},
    {Min, Op::Min},     {Pow, Op::Pow},     {Round, Op::Round}, {Sin, Op::Sin},
    {Sinh, Op::Sinh},   {Sqrt, Op::Sqrt},   {Tan, Op::Tan},     {Tanh, Op::Tanh},
    {Trunc, Op::Trunc}, {Clz, Op::Clz},     {Erf, Op::Erf},     {Expm1, Op::Expm1},
    {Fma, Op::Fma},     {Log1p, Op::Log1p}, {MulHi, Op::MulHi}, {Popcount, Op::Popcount},
});

// How a float's bits are divided.
struct Format {
  Type bits;
  int64_t fraction_bits;
  int64_t bias;
};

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
      case Degrees: return {emit_.mul(x, real(180 / std::numbers::pi))};
      case Radians: return {emit_.mul(x, real(std::numbers::pi / 180))};
      case Frac: return {emit_.sub(x, emit_.apply(Op::Floor, {x}))};
      case Frexp: return frexp(x);
      case IsFinite: return {emit_.convert(Type::I32, is_finite(x))};
      case IsInf:
        return {emit_.convert(Type::I32, emit_.apply(Op::Eq, {magnitude(x), real(HUGE_VAL)}))};
      case IsNan: return {emit_.convert(Type::I32, emit_.apply(Op::Ne, {x, x}))};
      case Ldexp: return {ldexp(x, in[1])};
      case Lerp: return {emit_.multiply_add(in[2], emit_.sub(in[1], x), x)};
      case Modf: return modf(x);
      case Rsqrt: return {divide(real(1), emit_.apply(Op::Sqrt, {x}))};
      case Saturate: return {clamp(x, real(0), real(1))};
      case Sign: return {sign(x)};
      case SinCos: return {emit_.apply(Op::Sin, {x}), emit_.apply(Op::Cos, {x})};
      case SmoothStep: return {smooth_step(x, in[1], in[2])};
      case Step: return {emit_.select(emit_.apply(Op::Le, {x, in[1]}), real(1), real(0))};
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
  Value clamp(Value x, Value low, Value high) {
    return emit_.apply(Op::Min, {emit_.apply(Op::Max, {x, low}), high});
  }

  Value sign(Value x) {
    const Value zero = emit_.number(type_, 0);
    const Value otherwise = emit_.select(emit_.less(x, zero), emit_.number(type_, -1), zero);
    return emit_.select(emit_.less(zero, x), emit_.number(type_, 1), otherwise);
  }

  Value smooth_step(Value low, Value high, Value x) {
    const Value offset = emit_.sub(x, low);
    const Value t = clamp(divide(offset, emit_.sub(high, low)), real(0), real(1));
    const Value square = emit_.mul(t, t);
    return emit_.mul(square, emit_.multiply_add(real(-2), t, real(3)));
  }

  Values modf(Value x) {
    const Value whole = emit_.apply(Op::Trunc, {x});
    const Value is_whole = emit_.apply(Op::Eq, {x, whole});
    const Value signed_zero = emit_.mul(clamp(x, real(-1), real(1)), real(0));
    return {emit_.select(is_whole, signed_zero, emit_.sub(x, whole)), whole};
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

  Values frexp(Value x) {
    const Value is_denormal =
        emit_.less(magnitude(x), real(std::ldexp(1.0, static_cast<int>(1 - format_.bias))));
    const Value lift = emit_.select(is_denormal, bits(format_.fraction_bits + 1), bits(0));
    const Value pattern = emit_.bitcast(format_.bits, scale(x, lift));
    const Value field = emit_.apply(
        Op::And,
        {emit_.apply(Op::Shr, {pattern, bits(format_.fraction_bits)}), bits(2 * format_.bias + 1)});
    const Value excess = emit_.sub(field, bits(format_.bias - 1));
    const Value fraction = emit_.bitcast(
        type_, emit_.sub(pattern, emit_.apply(Op::Shl, {excess, bits(format_.fraction_bits)})));
    const Value exponent = emit_.convert(type_, emit_.sub(excess, lift));
    const Value is_nonzero = emit_.apply(Op::Ne, {x, real(0)});
    const Value is_ordinary = emit_.apply(Op::And, {is_finite(x), is_nonzero});
    return {emit_.select(is_ordinary, fraction, x), emit_.select(is_ordinary, exponent, real(0))};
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
