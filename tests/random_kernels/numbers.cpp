#include "numbers.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>

namespace freshet::test {
namespace {

uint64_t sign_bit(Scalar scalar) { return uint64_t{1} << (8 * bytes_of(scalar) - 1); }

uint64_t wrapped(Scalar scalar, uint64_t bits) { return bits & (2 * sign_bit(scalar) - 1); }

uint64_t real_bits(Scalar scalar, double value) {
  return scalar == Scalar::Float ? std::bit_cast<uint32_t>(static_cast<float>(value))
                                 : std::bit_cast<uint64_t>(value);
}

double real_value(Scalar scalar, uint64_t bits) {
  return scalar == Scalar::Float ? std::bit_cast<float>(static_cast<uint32_t>(bits))
                                 : std::bit_cast<double>(bits);
}

uint64_t awkward_integer(Dice& dice, Scalar scalar) {
  const uint64_t power = uint64_t{1} << dice.below(size_t{8} * bytes_of(scalar));
  const auto centre = dice.among<uint64_t>({0, 0, sign_bit(scalar), power, 32, 64});
  return centre + dice.among({0, 0, -1, 1});
}

// The neighbours of zero and infinity are denormals, the largest number and signalling NaNs.
uint64_t awkward_real(Dice& dice, Scalar scalar) {
  const bool is_float = scalar == Scalar::Float;
  const double least_normal =
      is_float ? std::numeric_limits<float>::min() : std::numeric_limits<double>::min();
  const double power = std::ldexp(1.0, dice.among({7, 8, 15, 16, 23, 24, 31, 32, 52, 53, 63, 64}));
  const auto centre =
      dice.among<double>({0, 0, HUGE_VAL, NAN, least_normal, power, power, 0.5, 0.75, 1, 2.5});
  const uint64_t bits = real_bits(scalar, centre) + dice.among({0, 0, -1, 1});
  return dice.one_in(2) ? bits ^ sign_bit(scalar) : bits;
}

uint64_t ordinary_real(Dice& dice, Scalar scalar) {
  if (dice.one_in(3)) return real_bits(scalar, dice.between(-8, 32) / 4.0);
  if (dice.one_in(12)) return dice.bits();
  const auto digits = static_cast<double>(static_cast<int64_t>(dice.bits()));
  return real_bits(scalar, std::ldexp(digits, dice.between(-3, 6) - 63));
}

uint64_t ordinary_integer(Dice& dice) {
  if (dice.one_in(2)) return dice.between(-3, 12);
  const auto digits = static_cast<int64_t>(dice.bits());
  return digits >> dice.below(64);
}

std::string spell_real(Scalar scalar, double value) {
  const std::string name = Numeric{scalar}.name();
  if (std::isnan(value)) return name + "(NAN)";
  if (std::isinf(value)) return name + (value < 0 ? "(-INFINITY)" : "(INFINITY)");
  const std::string text = scalar == Scalar::Float ? fmt::format("{:#}f", static_cast<float>(value))
                                                   : fmt::format("{:#}l", value);
  return std::signbit(value) ? "(" + text + ")" : text;
}

}  // namespace

uint64_t random_number(Dice& dice, Scalar scalar, uint32_t awkward_one_in) {
  if (scalar == Scalar::Bool) return dice.below(2);
  if (dice.one_in(awkward_one_in)) {
    return wrapped(scalar,
                   is_real(scalar) ? awkward_real(dice, scalar) : awkward_integer(dice, scalar));
  }
  return wrapped(scalar, is_real(scalar) ? ordinary_real(dice, scalar) : ordinary_integer(dice));
}

std::string spell(Scalar scalar, uint64_t bits) {
  if (scalar == Scalar::Bool) return bits != 0 ? "true" : "false";
  if (is_real(scalar)) return spell_real(scalar, real_value(scalar, bits));
  const bool is_negative = is_signed(scalar) && bits >= sign_bit(scalar);
  if (scalar == Scalar::Int && !is_negative) return std::to_string(bits);
  const uint64_t magnitude = is_negative ? wrapped(scalar, -bits) : bits;
  return fmt::format("{}({}{}{})", Numeric{scalar}.name(), is_negative ? "-" : "", magnitude,
                     magnitude > INT32_MAX ? "ull" : "");
}

uint64_t distance(Scalar scalar, uint64_t a, uint64_t b) {
  if (a == b || !is_real(scalar)) return a == b ? 0 : 1;
  const bool is_a_nan = std::isnan(real_value(scalar, a));
  const bool is_b_nan = std::isnan(real_value(scalar, b));
  if (is_a_nan || is_b_nan) return is_a_nan == is_b_nan ? 0 : UINT64_MAX;
  const uint64_t sign = sign_bit(scalar);
  if (((a ^ b) & sign) != 0) return (a & ~sign) + (b & ~sign) + 1;
  return std::max(a, b) - std::min(a, b);
}

}  // namespace freshet::test
