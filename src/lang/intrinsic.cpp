#include "lang/intrinsic.h"

#include <algorithm>
#include <array>

namespace freshet::lang {
namespace {

using enum Intrinsic;
using enum IntrinsicInfo::Domain;
using enum IntrinsicInfo::Result;

constexpr auto kIntrinsics = std::to_array<IntrinsicInfo>({
    {"abs", Abs, 1, Number},
    {"acos", Acos, 1},
    {"acosh", Acosh, 1},
    {"all", All, 1, Truth, Flag},
    {"any", Any, 1, Truth, Flag},
    {"asin", Asin, 1},
    {"asinh", Asinh, 1},
    {"atan", Atan, 1},
    {"atan2", Atan2, 2},
    {"atanh", Atanh, 1},
    {"cbrt", Cbrt, 1},
    {"ceil", Ceil, 1},
    {"clamp", Clamp, 3, Number},
    {"clz", Clz, 1, Integer},
    {"copysign", CopySign, 2},
    {"cos", Cos, 1},
    {"cosh", Cosh, 1},
    {"cross", Cross, 2, Number},
    {"ctz", Ctz, 1, Integer},
    {"degrees", Degrees, 1},
    {"distance", Distance, 2, Real, Component},
    {"dot", Dot, 2, Number, Component},
    {"erf", Erf, 1},
    {"erfc", Erfc, 1},
    {"exp", Exp, 1},
    {"exp10", Exp10, 1},
    {"exp2", Exp2, 1},
    {"expm1", Expm1, 1},
    {"fabs", Abs, 1},
    {"fdim", Fdim, 2},
    {"floor", Floor, 1},
    {"fma", Fma, 3},
    {"fmax", Max, 2},
    {"fmin", Min, 2},
    {"fmod", Fmod, 2},
    {"fpclassify", FpClassify, 1, Real, Ints},
    {"frac", Frac, 1},
    {"frexp", Frexp, 1, Real, Same, 1},
    {"hypot", Hypot, 2},
    {"ilogb", Ilogb, 1, Real, Ints},
    {"isfinite", IsFinite, 1, Real, Ints},
    {"isgreater", IsGreater, 2, Real, Ints},
    {"isgreaterequal", IsGreaterEqual, 2, Real, Ints},
    {"isinf", IsInf, 1, Real, Ints},
    {"isless", IsLess, 2, Real, Ints},
    {"islessequal", IsLessEqual, 2, Real, Ints},
    {"islessgreater", IsLessGreater, 2, Real, Ints},
    {"isnan", IsNan, 1, Real, Ints},
    {"isnormal", IsNormal, 1, Real, Ints},
    {"isunordered", IsUnordered, 2, Real, Ints},
    {"ldexp", Ldexp, 2},
    {"length", Length, 1, Real, Component},
    {"lerp", Lerp, 3},
    {"lgamma", Lgamma, 1},
    {"llrint", Rint, 1, Real, Longs},
    {"llround", Round, 1, Real, Longs},
    {"log", Log, 1},
    {"log10", Log10, 1},
    {"log1p", Log1p, 1},
    {"log2", Log2, 1},
    {"logb", Logb, 1},
    {"lrint", Rint, 1, Real, Longs},
    {"lround", Round, 1, Real, Longs},
    {"max", Max, 2, Number},
    {"min", Min, 2, Number},
    {"modf", Modf, 1, Real, Same, 1},
    {"mulhi", MulHi, 2, Integer},
    {"nearbyint", Rint, 1},
    {"nextafter", NextAfter, 2},
    {"normalize", Normalize, 1},
    {"popcount", Popcount, 1, Integer},
    {"pow", Pow, 2},
    {"radians", Radians, 1},
    {"remainder", Remainder, 2},
    {"remquo", Remquo, 2, Real, Same, 1},
    {"rint", Rint, 1},
    {"round", Round, 1},
    {"roundeven", Rint, 1},
    {"rsqrt", Rsqrt, 1},
    {"saturate", Saturate, 1},
    {"scalbln", Ldexp, 2},
    {"scalbn", Ldexp, 2},
    {"sign", Sign, 1, Number},
    {"signbit", SignBit, 1, Real, Ints},
    {"sin", Sin, 1},
    {"sincos", SinCos, 1, Real, None, 2},
    {"sinh", Sinh, 1},
    {"smoothstep", SmoothStep, 3},
    {"sqrt", Sqrt, 1},
    {"step", Step, 2},
    {"stop_gradient", StopGradient, 1},
    {"tan", Tan, 1},
    {"tanh", Tanh, 1},
    {"tgamma", Tgamma, 1},
    {"trunc", Trunc, 1},
});

constexpr auto kBuiltins = std::to_array<BuiltinInfo>({
    {"instance", Builtin::Instance, 0},
    {"indexof", Builtin::IndexOf, 1},
    {"extents", Builtin::Extents, 1},
    {"streamSize", Builtin::StreamSize, 1},
    {"instanceInGroup", Builtin::InstanceInGroup, 0, true},
    {"syncGroup", Builtin::SyncGroup, 0, true},
    {"memoryFence", Builtin::MemoryFence, 0},
    {"shuffle", Builtin::Shuffle, 2, true},
    {"shuffleXor", Builtin::ShuffleXor, 2, true},
    {"ballot", Builtin::Ballot, 1, true},
    {"printf", Builtin::Printf, 1},
    {"assert", Builtin::Assert, 1},
    {"push", Builtin::Push, 1},
    {"atomicAdd", Builtin::AtomicAdd, 2},
    {"atomicMin", Builtin::AtomicMin, 2},
    {"atomicMax", Builtin::AtomicMax, 2},
    {"atomicAnd", Builtin::AtomicAnd, 2},
    {"atomicOr", Builtin::AtomicOr, 2},
    {"atomicXor", Builtin::AtomicXor, 2},
    {"atomicExchange", Builtin::AtomicExchange, 2},
    {"atomicCompareExchange", Builtin::AtomicCompareExchange, 3},
});

}  // namespace

const IntrinsicInfo* find_intrinsic(std::string_view name) {
  const auto* found = std::ranges::find(kIntrinsics, name, &IntrinsicInfo::name);
  // C's names for the float forms, such as sqrtf.
  if (found == kIntrinsics.end() && name.ends_with('f')) {
    found = std::ranges::find(kIntrinsics, name.substr(0, name.size() - 1), &IntrinsicInfo::name);
  }
  return found == kIntrinsics.end() ? nullptr : found;
}

const BuiltinInfo* find_builtin(std::string_view name) {
  const auto* found = std::ranges::find(kBuiltins, name, &BuiltinInfo::name);
  return found == kBuiltins.end() ? nullptr : found;
}

std::vector<std::string_view> intrinsic_names() {
  std::vector<std::string_view> names;
  for (const IntrinsicInfo& info : kIntrinsics) names.push_back(info.name);
  for (const BuiltinInfo& info : kBuiltins) names.push_back(info.name);
  return names;
}

}  // namespace freshet::lang
