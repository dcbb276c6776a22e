// The built-in functions.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

namespace freshet::lang {

// clang-format off
enum class Intrinsic : uint8_t {
  Abs, Acos, Acosh, All, Any, Asin, Asinh, Atan, Atan2, Atanh, Cbrt, Ceil, Clamp, Clz, CopySign,
  Cos, Cosh, Cross, Ctz, Degrees, Distance, Dot, Erf, Erfc, Exp, Exp10, Exp2, Expm1, Fdim, Floor,
  Fma, Fmod, FpClassify, Frac, Frexp, Hypot, Ilogb, IsFinite, IsGreater, IsGreaterEqual, IsInf,
  IsLess, IsLessEqual, IsLessGreater, IsNan, IsNormal, IsUnordered, Ldexp, Length, Lerp, Lgamma,
  Log, Log10, Log1p, Log2, Logb, Max, Min, Modf, MulHi, NextAfter, Normalize, Popcount, Pow,
  Radians, Remainder, Remquo, Rint, Round, Rsqrt, Saturate, Sign, SignBit, Sin, SinCos, Sinh,
  SmoothStep, Sqrt, Step, StopGradient, Tan, Tanh, Tgamma, Trunc,
};

// What is called like a function, but is more than arithmetic on its operands.
enum class Builtin : uint8_t {
  Instance, IndexOf, Extents, StreamSize,
  InstanceInGroup, SyncGroup, MemoryFence, Shuffle, ShuffleXor, Ballot,
  Printf, Assert, Push,
  AtomicAdd, AtomicMin, AtomicMax, AtomicAnd, AtomicOr, AtomicXor, AtomicExchange,
  AtomicCompareExchange,
};
// clang-format on

// The operands are converted to one type, as those of `+` are.
struct IntrinsicInfo {
  enum class Domain : uint8_t { Real, Number, Integer, Truth };
  enum class Result : uint8_t {
    Same,
    Component,  // one scalar of the operands' type
    Ints,       // an int for each component
    Flag,       // one int
    Longs,      // a long for each component
    None,
  };

  std::string_view name;
  Intrinsic intrinsic;
  uint8_t operands;
  Domain domain = Domain::Real;
  Result result = Result::Same;
  uint8_t outputs = 0;  // further arguments, which are assigned
};

struct BuiltinInfo {
  std::string_view name;
  Builtin builtin;
  uint8_t operands;  // printf takes more
  bool needs_group = false;

  bool is_atomic() const { return builtin >= Builtin::AtomicAdd; }
  bool changes_first_operand() const { return is_atomic() || builtin == Builtin::Push; }
};

const IntrinsicInfo* find_intrinsic(std::string_view name);
const BuiltinInfo* find_builtin(std::string_view name);
// Of both kinds.
std::vector<std::string_view> intrinsic_names();

}  // namespace freshet::lang
