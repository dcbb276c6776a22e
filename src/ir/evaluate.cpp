#include "ir/evaluate.h"

#include <bit>
#include <cmath>
#include <stdexcept>
#include <string>

#include "brook/detail/half_bits.h"

namespace freshet::ir {
namespace {

uint64_t mask_of(Type type) {
  return type == Type::Bool ? 1 : ~uint64_t{0} >> (64 - 8 * size_of(type));
}

uint64_t bits_of(float value) { return std::bit_cast<uint32_t>(value); }
uint64_t bits_of(double value) { return std::bit_cast<uint64_t>(value); }
float as_f32(uint64_t bits) { return std::bit_cast<float>(static_cast<uint32_t>(bits)); }
double as_f64(uint64_t bits) { return std::bit_cast<double>(bits); }

[[noreturn]] void reject(Op op) {
  throw std::logic_error("cannot evaluate " + std::string(info(op).name) + " on this type");
}

template <class Real>
Real least(Real a, Real b) {
  if (a == b) return std::signbit(a) ? a : b;
  return a < b || std::isnan(b) ? a : b;
}

// std::lgamma writes to a global.
double log_gamma(double x) {
  int sign = 0;
  return ::lgamma_r(x, &sign);
}

template <class Real>
uint64_t evaluate_real(Op op, Real a, Real b, Real c) {
  switch (op) {
    case Op::Add: return bits_of(a + b);
    case Op::Sub: return bits_of(a - b);
    case Op::Mul: return bits_of(a * b);
    case Op::Div: return bits_of(a / b);
    case Op::Rem: return bits_of(std::fmod(a, b));
    case Op::Neg: return bits_of(-a);
    case Op::Abs: return bits_of(std::abs(a));
    case Op::Min: return bits_of(least(a, b));
    case Op::Max: return bits_of(-least(-a, -b));
    case Op::Fma: return bits_of(std::fma(a, b, c));
    case Op::Sqrt: return bits_of(std::sqrt(a));
    case Op::Floor: return bits_of(std::floor(a));
    case Op::Ceil: return bits_of(std::ceil(a));
    case Op::Trunc: return bits_of(std::trunc(a));
    case Op::Rint: return bits_of(std::rint(a));
    case Op::Round: return bits_of(std::round(a));
    case Op::Exp: return bits_of(std::exp(a));
    case Op::Exp2: return bits_of(std::exp2(a));
    case Op::Log: return bits_of(std::log(a));
    case Op::Log2: return bits_of(std::log2(a));
    case Op::Log10: return bits_of(std::log10(a));
    case Op::Pow: return bits_of(std::pow(a, b));
    case Op::Sin: return bits_of(std::sin(a));
    case Op::Cos: return bits_of(std::cos(a));
    case Op::Tan: return bits_of(std::tan(a));
    case Op::Asin: return bits_of(std::asin(a));
    case Op::Acos: return bits_of(std::acos(a));
    case Op::Atan: return bits_of(std::atan(a));
    case Op::Atan2: return bits_of(std::atan2(a, b));
    case Op::Sinh: return bits_of(std::sinh(a));
    case Op::Cosh: return bits_of(std::cosh(a));
    case Op::Tanh: return bits_of(std::tanh(a));
    case Op::Erf: return bits_of(std::erf(a));
    case Op::Log1p: return bits_of(std::log1p(a));
    case Op::Expm1: return bits_of(std::expm1(a));
    case Op::Exp10: return bits_of(static_cast<Real>(::exp10(double{a})));
    case Op::Erfc: return bits_of(std::erfc(a));
    case Op::Cbrt: return bits_of(std::cbrt(a));
    case Op::Hypot: return bits_of(std::hypot(a, b));
    case Op::Asinh: return bits_of(std::asinh(a));
    case Op::Acosh: return bits_of(std::acosh(a));
    case Op::Atanh: return bits_of(std::atanh(a));
    case Op::Lgamma: return bits_of(static_cast<Real>(log_gamma(a)));
    case Op::Tgamma: return bits_of(std::tgamma(a));
    case Op::Eq: return a == b;
    case Op::Ne: return a != b;
    case Op::Lt: return a < b;
    case Op::Le: return a <= b;
    default: reject(op);
  }
}

uint64_t upper_product(Type type, uint64_t a, uint64_t b) {
  __extension__ using Wide = unsigned __int128;
  const auto widen = [&](uint64_t bits) {
    return is_signed(type) ? static_cast<Wide>(as_integer(type, bits)) : Wide{bits};
  };
  return static_cast<uint64_t>(widen(a) * widen(b) >> (8 * size_of(type)));
}

// The result may have bits set above the type's width.
uint64_t evaluate_integer(Op op, Type type, uint64_t a, uint64_t b) {
  const bool sign = is_signed(type);
  const int64_t signed_a = as_integer(type, a);
  const int64_t signed_b = as_integer(type, b);
  const bool less = sign ? signed_a < signed_b : a < b;
  const uint64_t shift = b & (8 * size_of(type) - 1);
  switch (op) {
    case Op::Add: return a + b;
    case Op::Sub: return a - b;
    case Op::Mul: return a * b;
    case Op::Div:
      if (b == 0) return 0;
      if (!sign) return a / b;
      return signed_b == -1 ? -a : signed_a / signed_b;
    case Op::Rem:
      if (b == 0) return a;
      if (!sign) return a % b;
      return signed_b == -1 ? 0 : signed_a % signed_b;
    case Op::Neg: return -a;
    case Op::Abs: return sign && signed_a < 0 ? -a : a;
    case Op::Min: return less ? a : b;
    case Op::Max: return less ? b : a;
    case Op::And: return a & b;
    case Op::Or: return a | b;
    case Op::Xor: return a ^ b;
    case Op::Not: return ~a;
    case Op::Shl: return a << shift;
    case Op::Shr: return sign ? signed_a >> shift : a >> shift;
    case Op::Popcount: return std::popcount(a);
    case Op::Clz: return 8 * size_of(type) - std::bit_width(a);
    case Op::MulHi: return upper_product(type, a, b);
    case Op::Eq: return a == b;
    case Op::Ne: return a != b;
    case Op::Lt: return less;
    case Op::Le: return less || a == b;
    default: reject(op);
  }
}

uint64_t saturate(Type type, double value) {
  if (std::isnan(value)) return 0;
  const uint64_t greatest = mask_of(type) >> (is_signed(type) ? 1 : 0);
  if (value >= static_cast<double>(greatest)) return greatest;
  if (value >= 0) return static_cast<uint64_t>(value);
  if (!is_signed(type)) return 0;
  if (value <= -static_cast<double>(greatest) - 1) return greatest + 1;
  return static_cast<int64_t>(value) & mask_of(type);
}

uint64_t convert(Type to, Type from, uint64_t bits) {
  if (is_float(from)) return real_bits(to, as_real(from, bits));
  if (from == Type::U64 && to == Type::F32) return bits_of(static_cast<float>(bits));
  if (from == Type::U64 && to == Type::F64) return bits_of(static_cast<double>(bits));
  return integer_bits(to, as_integer(from, bits));
}

}  // namespace

uint64_t integer_bits(Type type, int64_t value) {
  if (type == Type::F32) return bits_of(static_cast<float>(value));
  if (type == Type::F64) return bits_of(static_cast<double>(value));
  return type == Type::Bool ? value != 0 : value & mask_of(type);
}

uint64_t real_bits(Type type, double value) {
  if (type == Type::F32) return bits_of(static_cast<float>(value));
  if (type == Type::F64) return bits_of(value);
  return type == Type::Bool ? value != 0 : saturate(type, value);
}

int64_t as_integer(Type type, uint64_t bits) {
  const uint32_t spare = is_signed(type) ? 64 - 8 * size_of(type) : 0;
  return static_cast<int64_t>(bits << spare) >> spare;
}

double as_real(Type type, uint64_t bits) { return type == Type::F32 ? as_f32(bits) : as_f64(bits); }

uint64_t evaluate(Op op, Type result, Type operand, uint64_t a, uint64_t b, uint64_t c) {
  if (op == Op::Select) return a != 0 ? b : c;
  if (op == Op::Bitcast) return a;
  if (op == Op::ToHalf) return brook::detail::half_bits_of(as_f32(a));
  if (op == Op::FromHalf) return bits_of(brook::detail::value_of_half(a));
  if (op == Op::Convert) return convert(result, operand, a);
  if (operand == Type::F32) return evaluate_real(op, as_f32(a), as_f32(b), as_f32(c));
  if (operand == Type::F64) return evaluate_real(op, as_f64(a), as_f64(b), as_f64(c));
  return evaluate_integer(op, operand, a, b) & mask_of(result);
}

}  // namespace freshet::ir
