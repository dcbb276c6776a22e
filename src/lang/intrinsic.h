// The built-in functions.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

namespace freshet::lang {

// clang-format off
enum class Intrinsic : uint8_t {
  Abs, Acos, All, Any, Asin, Atan, Atan2, Ceil, Clamp, Cos, Cosh, Cross, Degrees, Distance, Dot,
  Exp, Exp2, Floor, Fmod, Frac, Frexp, IsFinite, IsInf, IsNan, Ldexp, Length, Lerp, Log, Log10,
  Log2, Max, Min, Modf, Normalize, Pow, Radians, Round, Rsqrt, Saturate, Sign, Sin, SinCos, Sinh,
  SmoothStep, Sqrt, Step, Tan, Tanh, Trunc,
};
// clang-format on

// The operands are converted to one type, as those of `+` are.
struct IntrinsicInfo {
  enum class Domain : uint8_t { Real, Number, Truth };
  enum class Result : uint8_t {
    Same,
    Component,  // one scalar of the operands' type
    Flags,      // an int for each component
    Flag,       // one int
    None,
  };

  std::string_view name;
  Intrinsic intrinsic;
  uint8_t operands;
  Domain domain = Domain::Real;
  Result result = Result::Same;
  uint8_t outputs = 0;  // further arguments, which are assigned
};

const IntrinsicInfo* find_intrinsic(std::string_view name);
std::vector<std::string_view> intrinsic_names();

}  // namespace freshet::lang
