#include "lang/predefined.h"

#include <algorithm>
#include <array>
#include <climits>
#include <cmath>
#include <set>

namespace freshet::lang {
namespace {

constexpr std::string_view kPredefined = R"(
#define __FRESHET__ 1
#define __cplusplus 201703L
#define __STDC__ 1
#define __GNUC__ 12
#define __linux__ 1
#define __unix__ 1
#define __LP64__ 1
)"
#if defined(__x86_64__)
                                         "#define __x86_64__ 1"
#elif defined(__aarch64__)
                                         "#define __aarch64__ 1"
#endif
                                         R"(
#define CHAR_BIT 8
#define SCHAR_MIN (-128)
#define SCHAR_MAX 127
#define UCHAR_MAX 255
#define SHRT_MIN (-32768)
#define SHRT_MAX 32767
#define USHRT_MAX 65535
#define INT_MIN (-2147483647 - 1)
#define INT_MAX 2147483647
#define UINT_MAX 4294967295u
#define LLONG_MIN (-9223372036854775807ll - 1)
#define LLONG_MAX 9223372036854775807ll
#define ULLONG_MAX 18446744073709551615ull
#define LONG_MIN LLONG_MIN
#define LONG_MAX LLONG_MAX
#define ULONG_MAX ULLONG_MAX
#define INT8_MIN SCHAR_MIN
#define INT8_MAX SCHAR_MAX
#define UINT8_MAX UCHAR_MAX
#define INT16_MIN SHRT_MIN
#define INT16_MAX SHRT_MAX
#define UINT16_MAX USHRT_MAX
#define INT32_MIN INT_MIN
#define INT32_MAX INT_MAX
#define UINT32_MAX UINT_MAX
#define INT64_MIN LLONG_MIN
#define INT64_MAX LLONG_MAX
#define UINT64_MAX ULLONG_MAX
#define SIZE_MAX ULLONG_MAX
#define FLT_MIN 0x1p-126f
#define FLT_MAX 0x1.fffffep127f
#define FLT_EPSILON 0x1p-23f
#define DBL_MIN 0x1p-1022l
#define DBL_MAX 0x1.fffffffffffffp1023l
#define DBL_EPSILON 0x1p-52l
#define INFINITY (1.0f / 0.0f)
#define NAN (0.0f / 0.0f)
#define M_E 2.718281828459045235
#define M_LN2 0.693147180559945309
#define M_LN10 2.302585092994045684
#define M_PI 3.141592653589793238
#define M_PI_2 1.570796326794896619
#define M_PI_4 0.785398163397448310
#define M_SQRT2 1.414213562373095049
#define M_SQRT1_2 0.707106781186547524
)";

constexpr auto kMathConstants = std::to_array<MathConstant>({
    {"M_LOG2E", Scalar::Float, M_LOG2E},
    {"M_LOG10E", Scalar::Float, M_LOG10E},
    {"M_1_PI", Scalar::Float, M_1_PI},
    {"M_2_PI", Scalar::Float, M_2_PI},
    {"M_2_SQRTPI", Scalar::Float, M_2_SQRTPI},
    {"HUGE_VAL", Scalar::Float, HUGE_VAL},
    {"HUGE_VALF", Scalar::Float, HUGE_VALF},
    {"FP_NAN", Scalar::Int, FP_NAN},
    {"FP_INFINITE", Scalar::Int, FP_INFINITE},
    {"FP_ZERO", Scalar::Int, FP_ZERO},
    {"FP_SUBNORMAL", Scalar::Int, FP_SUBNORMAL},
    {"FP_NORMAL", Scalar::Int, FP_NORMAL},
    {"FP_ILOGB0", Scalar::Int, INT_MIN},
    {"FP_ILOGBNAN", Scalar::Int, INT_MIN},
});

std::set<std::string_view> predefined_names() {
  constexpr std::string_view kStart = "#define ";
  std::set<std::string_view> names;
  for (size_t at = 0; (at = kPredefined.find(kStart, at)) != std::string_view::npos;) {
    at += kStart.size();
    names.insert(kPredefined.substr(at, kPredefined.find(' ', at) - at));
  }
  return names;
}

}  // namespace

std::string_view predefined_text() { return kPredefined; }

const MathConstant* find_math_constant(std::string_view name) {
  const auto* found = std::ranges::find(kMathConstants, name, &MathConstant::name);
  return found == kMathConstants.end() ? nullptr : found;
}

bool is_predefined(std::string_view name) {
  static const auto& names = *new std::set(predefined_names());  // for use at exit too
  return names.contains(name);
}

}  // namespace freshet::lang
