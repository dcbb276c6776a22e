#include "vectors.h"

#include <algorithm>

#include "table.h"
#include "vector_cases.h"

namespace freshet::test {
namespace {

template <class Vector, class Function>
Vector each(Vector a, Vector b, Vector c, Function component) {
  Vector result;
  for (int i = 0; i < 4; i++) result[i] = component(a[i], b[i], c[i]);
  return result;
}

#define EACH(expression)                                                                         \
  each(a, b, c, [&]([[maybe_unused]] auto x, [[maybe_unused]] auto y, [[maybe_unused]] auto z) { \
    return expression;                                                                           \
  })

template <class Vector>
Vector splat(decltype(Vector::x) value) {
  return Vector(value, value, value, value);
}

template <class Vector>
auto inner(Vector a, Vector b, int width) {
  decltype(Vector::x) sum = 0;
  for (int i = 0; i < width; i++) sum += a[i] * b[i];
  return sum;
}

template <class Vector>
Vector crossed(Vector a, Vector b) {
  const auto z = a.x * b.y - a.y * b.x;
  return Vector(a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, z, z);
}

double smooth(double t) { return t <= 0 ? 0 : t >= 1 ? 1 : t * t * (3 - 2 * t); }

// Small multiples of `unit`, but never zero.
template <class Vector>
std::vector<Vector> samples(decltype(Vector::x) unit) {
  return tabulate<Vector>(13, [&](int i) {
    Vector vector;
    for (int k = 0; k < 4; k++) {
      const uint32_t random = scramble(4 * i + k);
      vector[k] = unit * static_cast<int>(1 + random % 20) * (random & 64 ? 1 : -1);
    }
    return vector;
  });
}

TEST(Vectors, SwizzlesAndConstructors) {
  using In = float4;
  using Out = float4;
  const auto values = samples<In>(0.25);
  check_table(swizzles, Table<In, Out>{SWIZZLE_CASES(HOST_CASE)}, values, values);
}

TEST(Vectors, IntegerOperatorsAndIntrinsics) {
  using In = int4;
  using Out = int4;
  const auto values = samples<In>(1);
  check_table(int4_ops, Table<In, Out>{INTEGER_VECTOR_CASES(HOST_CASE)}, values, values);
}

template <class In, class Out = In>
void check_reals(const auto& kernel, double tolerance) {
  const auto values = samples<In>(0.25);
  check_table(kernel, Table<In, Out>{REAL_VECTOR_CASES(HOST_CASE)}, values, values,
              {tolerance, tolerance});
}

TEST(Vectors, FloatOperatorsAndIntrinsics) { check_reals<float4>(float4_ops, 2e-6); }
TEST(Vectors, DoubleOperatorsAndIntrinsics) { check_reals<double4>(double4_ops, 4e-15); }

TEST(Intrinsics, SomeHaveTwoResults) {
  const std::vector<float> values = {0, 1, -2.75F, 0.1F, 100.5F, 1e-40F};
  const auto sine_cosine = blank<float2>(6);
  const auto part_whole = blank<float2>(6);
  const auto mantissa_exponent = blank<float2>(6);
  take_apart(upload(values), sine_cosine, part_whole, mantissa_exponent);

  const std::vector<float2> got = download(sine_cosine);
  for (size_t i = 0; i < values.size(); i++) {
    EXPECT_NEAR(got[i].x, std::sin(values[i]), 1e-6);
    EXPECT_NEAR(got[i].y, std::cos(values[i]), 1e-6);
  }
  EXPECT_TRUE(holds(part_whole, [&](int i) {
    return float2(values[i] - std::trunc(values[i]), std::trunc(values[i]));
  }));
  EXPECT_TRUE(holds(mantissa_exponent, [&](int i) {
    int exponent = 0;
    const float mantissa = std::frexp(values[i], &exponent);
    return float2(mantissa, exponent);
  }));
}

}  // namespace
}  // namespace freshet::test
