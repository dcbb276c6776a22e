#pragma once

#include <cstdint>

namespace freshet::lang {

// In order of rank: arithmetic on two of them is done in the later, and at least in Int.
enum class Scalar : uint8_t {
  Bool,
  Char,
  UChar,
  Short,
  UShort,
  Int,
  UInt,
  Long,
  ULong,
  Float,
  Double
};

constexpr bool is_real(Scalar scalar) { return scalar >= Scalar::Float; }

constexpr bool is_signed(Scalar scalar) {
  return scalar == Scalar::Char || scalar == Scalar::Short || scalar == Scalar::Int ||
         scalar == Scalar::Long;
}

constexpr uint32_t size_of(Scalar scalar) {
  if (scalar <= Scalar::UChar) return 1;
  if (scalar <= Scalar::UShort) return 2;
  return scalar <= Scalar::UInt || scalar == Scalar::Float ? 4 : 8;
}

// What an integer becomes when it is converted to this integer type.
constexpr int64_t wrap(Scalar scalar, int64_t value) {
  if (scalar == Scalar::Bool) return value != 0 ? 1 : 0;
  const uint32_t spare = 64 - 8 * size_of(scalar);
  const uint64_t raised = static_cast<uint64_t>(value) << spare;
  return is_signed(scalar) ? static_cast<int64_t>(raised) >> spare
                           : static_cast<int64_t>(raised >> spare);
}

// The host's wchar_t.
inline constexpr Scalar kWideChar = sizeof(wchar_t) == 2 ? Scalar::UShort : Scalar::Int;

}  // namespace freshet::lang
