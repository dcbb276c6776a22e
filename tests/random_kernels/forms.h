// The operators and built-in functions that are exact, as forms for Expressions::fill.
#pragma once

#include <string_view>

namespace freshet::test {

// clang-format off

// For numbers and vectors of any type but bool. Those of char and short give ints.
inline constexpr std::string_view kArithmeticForms[] = {
    "($T + $T)", "($T - $T)", "($T * $T)", "($T / $T)", "($T % $T)", "($T * $S)", "($S - $T)",
    "($T + $K)", "($T * $K)", "($T / $K)", "($T % $K)", "($K / $T)", "(-$T)", "($T * $T + $T)",
    "($T - $T * $T)", "($T * $T - $T * $T)", "$t($N + $N)", "$t($N * $N)", "$t($N / $N)", "$t($N)",
    "(($t)-$N)", "$t($R)", "$t($I)", "($C ? $T : $T)", "($N < $N ? $T : $T)", "($i, $T)", "abs($T)",
    "sign($T)", "min($T, $T)", "max($T, $T)", "min($T, $K)", "max($K, $T)", "clamp($T, $T, $T)",
    "clamp($T, $K, $K)", "$t(dot($W, $W))", "$t($W[$i & 3])",
    "$t(cross($S.xxx * $W.xyx, $W.yxy).z)"};

inline constexpr std::string_view kIntegerForms[] = {
    "($T & $T)", "($T | $T)", "($T ^ $T)", "($T & $K)", "(~$T)", "($T << $I)", "($T >> $I)",
    "($T << $K)", "($T >> $K)", "$t(popcount($T))", "$t(clz($T))", "mulhi($T, $T)",
    "saturate_cast<$t>($N)", "$t($N < $N)", "$t($p + $k)", "($T + $t($c))"};

inline constexpr std::string_view kRealForms[] = {
    "sqrt($T)", "sqrt(fabs($T))", "rsqrt($T)", "fma($T, $T, $T)", "fmod($T, $T)", "floor($T)",
    "ceil($T)", "trunc($T)", "round($T)", "frac($T)", "saturate($T)", "fmin($T, $T)",
    "fmax($T, $T)", "$t(ldexp($T, $I))", "degrees($T)", "radians($T)", "lerp($T, $T, $T)",
    "step($T, $T)", "smoothstep($T, $T, $T)", "normalize($T)", "$t(length($W))",
    "$t(distance($W, $W))", "$t(indexof(trace).x)"};

inline constexpr std::string_view kTruthForms[] = {
    "($N < $N)", "($N <= $N)", "($N > $N)", "($N >= $N)", "($N == $N)", "($N != $N)", "($N < $k)",
    "($N > $k)", "(($I & 1) == 0)", "($I % 3 != 0)", "$t($p < $k)", "$t($c > $k)", "($T && $T)",
    "($T || $T)", "($T != $T)", "(!$T)", "(!$N)", "$t($T & $T)", "($C ? $T : $T)", "$t(any($W))",
    "$t(all($W))", "$t(isnan($R))", "$t(isinf($R))", "$t(isfinite($R))"};

// `#` is the axis.
inline constexpr std::string_view kRegularSubscriptForms[] = {
    "$c", "$c + $k", "instance().#", "instance().# + $k", "instance().# - $c"};

inline constexpr std::string_view kOtherSubscriptForms[] = {
    "$k", "$p", "2 * $p + $k", "$p / 2", "n - $p", "indexof(trace).# - 0.25f", "$i & 3", "$i % 6",
    "$i", "$N", "$R"};

// clang-format on

}  // namespace freshet::test
