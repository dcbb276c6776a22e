#include "arithmetic.h"

#include <algorithm>
#include <utility>

#include "arithmetic_cases.h"
#include "fast_math.h"
#include "strict_float.h"
#include "table.h"

namespace freshet::test {
namespace {

template <class T>
uint64_t wrapping(T a) {
  return static_cast<uint64_t>(a);
}

template <class T>
bool is_negative(T a) {
  return std::cmp_less(+a, 0);
}

template <class T>
T quotient(T a, T b) {
  if (b == 0) return 0;
  return std::cmp_equal(+b, -1) ? -wrapping(a) : a / b;
}

template <class T>
T residue(T a, T b) {
  if (b == 0) return a;
  return std::cmp_equal(+b, -1) ? 0 : a % b;
}

// A shift's count, once the operand has been promoted as in C.
template <class T>
unsigned count(T a, T b) {
  return wrapping(b) % (8 * sizeof(+a));
}

template <class T>
T least(T a, T b) {
  if (a == b) return std::signbit(a) ? a : b;
  return std::fmin(a, b);
}

template <class Integer>
Integer saturated(long double a) {
  using Limits = std::numeric_limits<Integer>;
  return std::isnan(a) ? 0 : Integer(std::clamp<long double>(a, Limits::min(), Limits::max()));
}

template <class In, class Out = In>
void check_integers(const auto& kernel) {
  const auto values = edge_values<In>();
  check_table(kernel, Table<In, Out>{INTEGER_CASES(HOST_CASE)}, values, values);
}

TEST(Integers, Char) { check_integers<char>(char_ops); }
TEST(Integers, UnsignedChar) { check_integers<uchar>(uchar_ops); }
TEST(Integers, Short) { check_integers<short>(short_ops); }
TEST(Integers, UnsignedShort) { check_integers<ushort>(ushort_ops); }
TEST(Integers, Int) { check_integers<int>(int_ops); }
TEST(Integers, UnsignedInt) { check_integers<uint>(uint_ops); }
TEST(Integers, Long) { check_integers<long>(long_ops); }
TEST(Integers, UnsignedLong) { check_integers<ulong>(ulong_ops); }

template <class In, class Out = In>
void check_uniform_division(const auto& kernel) {
  check_uniform_table(kernel, Table<In, Out>{DIVISION_CASES(HOST_CASE)}, edge_values<In>());
}

TEST(Integers, DivideAndShiftByAConstantArgument) {
  check_uniform_division<int>(int_by_uniform);
  check_uniform_division<uint>(uint_by_uniform);
  check_uniform_division<long>(long_by_uniform);
}

TEST(Integers, LiteralsAndFoldingFollowTheSameRules) {
  using In = int;
  using Out = long;
  check_table(folded_ops, Table<In, Out>{FOLDED_CASES(HOST_CASE)}, {5}, {0});
}

template <class In, class Out = In>
Table<In, Out> real_table() {
  return {REAL_CASES(HOST_CASE)};
}

TEST(Reals, FloatIsExact) {
  check_table(float_ops, real_table<float>(), edge_values<float>(), edge_values<float>());
}

TEST(Reals, DoubleIsExact) {
  check_table(double_ops, real_table<double>(), edge_values<double>(), edge_values<double>());
}

TEST(Reals, ConstantArgumentsAreExact) {
  check_uniform_table(float_by_uniform, real_table<float>(), edge_values<float>());
}

TEST(Reals, DivisionAndSquareRootRoundCorrectly) {
  const auto values = tabulate<float>(40, [](int i) { return scramble(i) * 0x1p-20; });
  check_table(float_ops, real_table<float>(), values, values);
}

template <class In, class Out = long>
void check_saturation(const auto& kernel) {
  std::vector<In> values = edge_values<In>();
  for (const int bits : {7, 8, 15, 16, 31, 32, 63, 64}) {
    const In bound = std::ldexp(In(1), bits);
    values.insert(values.end(), {bound, -bound, std::nextafter(bound, In(0)), -bound - 1});
  }
  check_table(kernel, Table<In, Out>{REAL_TO_INTEGER_CASES(HOST_CASE)}, values, {0});
}

TEST(Conversions, RealsTruncateAndSaturate) {
  check_saturation<float>(float_to_integer);
  check_saturation<double>(double_to_integer);
}

TEST(Conversions, IntegersWrapOrRoundOnce) {
  using In = long;
  using Out = double;
  std::vector<long> values = edge_values<long>();
  values.push_back(0x4000004000000001);  // rounds differently by way of a double
  check_table(long_to_other, Table<In, Out>{INTEGER_TO_OTHER_CASES(HOST_CASE)}, values, {0});
}

template <class In, class Out = In>
void check_library(const auto& kernel) {
  using Limits = std::numeric_limits<In>;
  const std::vector<In> values = {0,  1,    -1,  0.5, -0.25, 0.001, 0.9,      2,
                                  -3, 7.75, -20, 80,  1000,  1e-20, INFINITY, NAN};
  check_table(kernel, Table<In, Out>{LIBRARY_CASES(HOST_CASE)}, values, values,
              {16 * Limits::epsilon(), 16 * Limits::denorm_min()});
}

TEST(Library, Float) { check_library<float>(float_library); }
TEST(Library, Double) { check_library<double>(double_library); }

TEST(Library, VaryingUniformAndLiteralOperandsGiveTheSameBits) {
  const auto results = blank<float3>(37);
  three_ways(upload(std::vector<float>(37, 1.3F)), 1.3F, results);
  const float first = download(results)[0].x;
  EXPECT_NEAR(first, std::exp(1.3) + std::sin(1.3) + std::log(1.3) + std::pow(1.3, 1.7), 1e-5);
  EXPECT_TRUE(holds(results, [&](int) { return float3(first, first, first); }));
}

// The square of this needs 25 bits, and only a fused operation keeps the last.
constexpr float kAwkward = 1 + 0x1p-12F;

TEST(Contraction, HappensWithinOneExpressionOnly) {
  const auto results = blank<float3>(1);
  contraction(upload<float>({kAwkward}), upload<float>({-1}), results);
  EXPECT_TRUE(holds(results, {float3(0x1p-11F + 0x1p-24F, 0x1p-11F, 0x1p-11F)}));
}

TEST(Contraction, IsOffUnderStrictFloat) {
  const auto results = blank<float>(1);
  strict_square_plus(upload<float>({kAwkward}), upload<float>({-1}), results);
  EXPECT_TRUE(holds(results, {0x1p-11F}));
}

TEST(FastMath, StaysClose) {
  const auto values = tabulate<float>(100, [](int i) { return 0.05 * (i + 1); });
  const auto results = blank<float>(100);
  fast_formula(upload(values), results);
  const std::vector<float> got = download(results);
  for (size_t i = 0; i < got.size(); i++) {
    const double a = values[i];
    ASSERT_NEAR(got[i], std::exp(-a) * std::sin(a) / std::sqrt(a) + std::log(a), 2e-3) << a;
  }
}

}  // namespace
}  // namespace freshet::test
