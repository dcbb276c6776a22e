// Where a float would lose digits that the program never asked to lose.
#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>

#include "ir/analysis/float_positions.h"
#include "ir/lower/lower.h"
#include "ir/simplify.h"
#include "lower/instance.h"

namespace freshet::ir {
namespace {

double result_of(const std::string& body) {
  return output_of(R"(
    #include <freshet/std/complex.br>
    template <class T> kernel T same(T x) { return x; }
    template <class T> kernel double as_double(T x) { return x; }
    template <class T> kernel void put(T x, out double to) { to = x; }
    kernel float cosine(float x) { return cos(x); }
    kernel double cosine(double x) { return cos(x); }
    kernel void k(int n, out double o<>) {)" +
                       body + "}",
                   {{"n", {7}}})
      .front();
}

TEST(Literals, KeepTheirDigitsOnTheWayToADouble) {
  for (const char* body : {
           "double s; sincos(M_PI / n, s, o);",
           "double whole; double part = modf(n + cos(M_PI / n), whole); o = part;",
           "o = cpolar(1.0, M_PI / n).x;",
           "o = cpolar(1, M_PI / n)[0];",
           "o = cmul(double2(1, 0), cpolar(1.0, M_PI / n)).x;",
           "o = cexp(cpolar(M_PI / n, M_PI / 2)).x;",
           "o = same(cosine(same(M_PI) / n));",
           "o = 1 - (1 - same(cos(M_PI / n)));",
           "o = n > 0 ? cosine(M_PI / n) : 0;",
           "o = as_double(cos(M_PI / n));",
           "put(cos(M_PI / n), o);",
           "o = (n++, cos(M_PI / 7));",
           "o = cos(M_PI / int2(1, n)).y;",
           "o = cos(M_PI / n) * hypot(n, 1) / sqrt(50);",
       })
    EXPECT_NEAR(result_of(body), std::cos(M_PI / 7), 2e-15) << body;
  EXPECT_EQ(result_of("long big = n * 1000000001.0; o = big;"), 7000000007);
}

TEST(Literals, StayFloatsWhereThatIsAsked) {
  for (const char* body : {"o = same(0.1f);", "o = same<float>(0.1);", "o = (float)same(0.1);",
                           "float f = same(0.1); o = f;", "float f = 0; o = hypot(f, 0.1);"})
    EXPECT_EQ(result_of(body), 0.1F) << body;
}

TEST(ComplexFunctions, TakeARealOperandAsSuch) {
  EXPECT_EQ(result_of("o = cabs(-n) + carg(n);"), 7);
}

TEST(NarrowVectors, GainZeros) {
  EXPECT_EQ(output_of("kernel void k(int2 a<>, out float4 o<>) { o = 9; o = a; }", {{"a", {1, 2}}}),
            (Numbers{1, 2, 0, 0}));
}

std::vector<AxisOf> float_axes_of(const std::string& body) {
  return axes_counted_in_floats(simplify(lower_source(R"(
    kernel float at(float a[][], float2 p) { return a[p]; }
    kernel void k(float a[][], float line[], int n, out float o<>) {)" +
                                                      body + "}")));
}

TEST(FloatPositions, AreFoundWhereverTheyBecomeSubscripts) {
  const AxisOf x{{}, 0};
  const AxisOf y{{}, 1};
  const AxisOf line{1, 0};
  const std::vector<std::pair<std::string, std::vector<AxisOf>>> cases = {
      {"o = line[indexof(o).x + 1];", {x, line}},
      {"float2 p = indexof(o).xy; o = at(a, p + float2(1, 0));", {x, y, {0, 0}, {0, 1}}},
      {"float2 p = indexof(o).xy; int i = p.y * n + p.x; o = line[i];", {x, y, line}},
      {"o = line[streamSize(line).x - 1];", {line}},
      {"float p = instance().x; for (int i = 0; i < n; i++) o += line[p++];", {x, line}},
      {"o = line[indexof(o).x] + a[indexof(o)];", {}},
      {"int i = indexof(o).x; double d = indexof(o).x; o = line[i + 1] + line[d + 1];", {}},
      {"o = sin(indexof(o).x) * line[instance().x];", {}},
      {"o = line[(instance().x % 10) * 0.5] + line[instance().x * 2654435761u * 1e-9];", {}},
  };
  for (const auto& [body, want] : cases) {
    const std::vector<AxisOf> got = float_axes_of(body);
    EXPECT_TRUE(std::ranges::is_permutation(got, want)) << body;
  }
}

}  // namespace
}  // namespace freshet::ir
