// The built-in functions.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

namespace freshet::lang {

// clang-format off
enum class Intrinsic : uint8_t {
  Abs, Acos, All, Any, Asin, Atan, Atan2, Ceil, Clamp, Clz, Cos, Cosh, Cross, Degrees, Distance,
  Dot, Erf, Exp, Exp2, Expm1, Floor, Fma, Fmod, Frac, Frexp, IsFinite, IsInf, IsNan, Ldexp, Length,
  Lerp, Log, Log10, Log1p, Log2, Max, Min, Modf, MulHi, Normalize, Popcount, Pow, Radians, Round,
  Rsqrt, Saturate, Sign, Sin, SinCos, Sinh, SmoothStep, Sqrt, Step, Tan, Tanh, Trunc,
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
