// What expressions, variables and calls compute.
#include <gtest/gtest.h>

#include <cmath>

#include "ir/lower/lower.h"
#include "lower/instance.h"

namespace freshet::ir {
namespace {

struct Case {
  std::string type;
  std::string body;
  Numbers expected;
};

void check(const std::vector<Case>& cases, const std::string& declarations = "") {
  for (const auto& [type, body, expected] : cases) {
    // `one` is a 1 that the compiler cannot see.
    const std::string source =
        declarations + "kernel void k(int one, out " + type + " o<>) {" + body + ";}";
    EXPECT_EQ(output_of(source, {{"one", {1}}}), expected) << body;
  }
}

TEST(Values, Integers) {
  check({
      {"int", "o = 2147483647 + one", {-2147483648.0}},
      {"int2", "o = int2(-8 >> one, 0xfffffff8 >> one)", {-4, 2147483644}},
      {"int3", "o = int3(-7 / (2 * one), -7 % (2 * one), 7 / (one - 1))", {-3, -1, 0}},
      {"int3", "o = int3(-7 / 2, 7 % 0, 1 << 33)", {-3, 7, 2}},
      {"int", "o = -one < 1u", {0}},
      {"long", "o = (long)one << 40", {1099511627776.0}},
      {"long", "o = one << 33ll", {2}},
      {"long", "o = 3000000000 * one", {3e9}},
      {"int2", "char c = 100; o.x = c + c; c += c; o.y = c", {200, -56}},
      {"uchar2", "o = uchar2(200, 100); o += o", {144, 200}},
      {"int4", "o = int4('e', L'é', '\\n', '\\xff')", {101, 233, 10, -1}},
      {"int4", "o = int4(010, 0b11, 1'000, sizeof(double3))", {8, 3, 1000, 24}},
      {"bool2", "o.x = 256 * one; o.y = !o.x", {1, 0}},
      {"int3", "o = int3(!0, !5, ~0)", {1, 0, -1}},
  });
}

TEST(Values, UnsuffixedLiteralsAdoptPrecision) {
  check({
      {"double", "o = 0.1", {0.1}},
      {"double", "o = 0.1f", {0.1F}},
      {"double", "o = (float)0.1", {0.1F}},
      {"double", "o = 1.0 / 3.0", {1.0 / 3}},
      {"double", "o = -sqrt(2.0)", {-std::sqrt(2.0)}},
      {"double", "o = one * 0.1", {0.1}},
      {"double", "float f = one; o = f * 0.1", {0.1F}},
      {"double", "double d = one; o = d * 0.1", {0.1}},
      {"double2", "o = one ? 0.1 : 0.2", {0.1, 0.1}},
      {"double", "o = M_PI", {M_PI}},
      {"long", "o = 1e12", {1e12}},
      {"long", "long n = 123456789012 * one; o = n * 0.5", {61728394506.0}},
  });
}

TEST(Values, LeftToRight) {
  check({
      {"int", "int x = one; o = x + (x = 5) * x", {26}},
      {"int", "int x = one; x += (x = 5); o = x", {6}},
      {"float", "float x = one; o = x * x++ + x", {3}},
      {"int2", "int i = 0; o[i] = ++i", {1, 0}},
      {"int2", "o.x = o.y = (one, 4)", {4, 4}},
      {"int2", "o.y = one ? o.x++ : o.x--", {1, 0}},
      {"int", "(o) = 3", {3}},
  });
}

TEST(Values, Vectors) {
  check({
      {"float4", "o = float4(float2(1, 2), 3, 4).wzyx", {4, 3, 2, 1}},
      {"float4", "o = float4(2)", {2, 2, 2, 2}},
      {"float4", "float4 v = {2}; o = v", {2, 0, 0, 0}},
      {"float4", "float2 p = {1, 2}; float4 v = {p, p.yx}; o = v", {1, 2, 2, 1}},
      {"float3", "o.bg = float2(1, 2); o.zy.y += one", {0, 3, 1}},
      {"float2", "o = float2(1, 2); o.xy = o.yx", {2, 1}},
      {"int3", "o = one.xxx * 2", {2, 2, 2}},
      {"float3", "o = float3(1, 5, 3) > 2", {0, 1, 1}},
      {"float3", "o = float3(1, 5, 3) > 4 ? 7 : float3(1, 2, 3)", {1, 7, 3}},
      {"int2", "o = int2(1, 0) && int2(2, 2)", {1, 0}},
      {"int4", "o.wzyx[one] = 7; o.x = o[one + 1]", {7, 0, 7, 0}},
      {"int4", "o = instance()", {3, 5, 0, 0}},
      {"float2", "o = indexof o", {3, 5}},
      {"uint2", "unsigned int2 v = 4; o = v", {4, 4}},
  });
}

TEST(Values, Intrinsics) {
  check({
      {"float3", "o = round(float3(0.5, 2.5, -2.5))", {1, 3, -3}},
      {"float2", "o = frac(float2(-1.25, -3))", {0.75, 0}},
      {"float2", "o = float2(fmod(-7.0, 3.0), 7.5 % 2)", {-1, 1.5}},
      {"int3", "o = sign(int3(-5, 0, 9))", {-1, 0, 1}},
      {"float2", "o = float2(lerp(2, 4, 1.5), clamp(9, 0, 3))", {5, 3}},
      {"int3",
       "float3 v = {1, INFINITY, NAN}; o = isfinite(v) + 2 * isinf(v) + 3 * isnan(v)",
       {1, 2, 3}},
      {"int2", "o = int2(any(int2(0, 2)), all(float2(0, 2)))", {1, 0}},
      {"int3", "o = cross(int3(1, 2, 3), int3(4, 5, 6))", {-3, 6, -3}},
      {"float3",
       "float2 v = {3, 4}; o = float3(dot(v, v), length(v), distance(v, 3 * v))",
       {25, 5, 10}},
      {"float2", "o = normalize(float2(3, 4))", {0.6F, 0.8F}},
      {"float4",
       "o = float4(step(2, 2), step(2, 1), smoothstep(0, 4, 1), saturate(7))",
       {1, 0, 0.15625, 1}},
      {"float2", "o.x = modf(-2.75, o.y)", {-0.75, -2}},
      {"uint2",
       "float w; o = bit_cast<uint2>(float2(modf(-3, w), modf(INFINITY, w)))",
       {0x1p31, 0}},
      {"float2", "sincos(0, o.x, o.y)", {0, 1}},
      {"float3", "o = float3(rsqrt(4), degrees(radians(90)), sqrtf(9))", {0.5, 90, 3}},
      {"float2", "int e; o.x = frexp(-48.0f, e); o.y = e", {-0.75, 6}},
      {"double2", "o.x = frexp(0x1.8p-1060l, o.y)", {0.75, -1059}},
      {"float2", "o.x = frexp(0.0f, o.y)", {0, 0}},
      {"float3",
       "o = ldexp(float3(3, 0x1p-140f, 0x1p120f), int3(4, 260, -265))",
       {48, 0x1p120, 0x1p-145}},
  });
}

TEST(Values, LocalArrays) {
  check({
      {"int3", "int a[] = {4, 5, 6}; o = int3(a[-one], a[one], a[9 * one])", {4, 5, 6}},
      {"int2", "int a[3] = {4, 5, 6}; o = int2(a[-1], a[9])", {4, 6}},
      {"int2",
       "int a[2][3] = {{1, 2}, 4, 5, 6}; o = int2(a[one - 1][one + 1], a[int2(2, one)])",
       {0, 6}},
      {"int2", "int a[2][2] = {1, 2, 3, 4}; a[0][5 * one] = 9; o = int2(a[0][1], a[1][0])", {9, 3}},
      {"int2",
       "int a[100] = {one}; a[50 * one] += 2; o = int2(a[one - 1] + a[50], a[99 * one])",
       {3, 0}},
      {"float2", "float2 a[3]; a[one].y = 2; a[one][one - 1] = 7; o = a[1]", {7, 2}},
      {"int", "int a[] = {4, 5, 6}; o = a[0.8f * one]", {5}},
      {"int", "bool seen[4]; seen[one] = 7; o = seen[one] + seen[2]", {1}},
      {"int4", "const int n = 3; float a[2][n]; o = extents(a)", {3, 2, 0, 0}},
  });
}

TEST(Values, Structs) {
  check(
      {
          {"Row", "Row r = {1, {{2, 3}, {4, 5}}}; o = r", {1, 2, 3, 4, 5}},
          {"Row", "o.cells[one].b = 7", {0, 0, 0, 0, 7}},
          {"Row",
           "Row r[2] = {1, 2, 3, 4, 5, 6, 7, 8, 9, 10}; r[0] = r[one]; o = r[one - 1]",
           {6, 7, 8, 9, 10}},
          {"Cell", "Row r[2]; Cell c = {1, 2}; r[one].cells[one] = c; o = r[1].cells[1]", {1, 2}},
          {"int", "o = make().cells[one].a", {4}},
          {"Cell", "o = one ? (Cell){8, 9} : o", {8, 9}},
      },
      R"(struct Cell { short a; double b; };
           typedef struct { char id; struct Cell cells[2]; } Row;
           kernel Row make() { Row r = {1, 2, 3, 4, 5}; return r; })");
}

TEST(Values, FileScopeConstants) {
  check(
      {
          {"int3", "o = int3(Green, Blue, kCount)", {5, 6, 12}},
          {"float2", "o = float2(kTable[one], kTable[kCount])", {1.5, 3}},
          {"float2", "if (one) o.x = kRoots[one]; o.y = kRoots[0]", {8, 1}},
          {"float2", "o = kUp * kHalf", {0, 0.5}},
      },
      R"(enum Colour { Red, Green = 5, Blue };
           static const int kCount = 2 * Blue;
           constexpr float kHalf = 0.5;
           const float kTable[] = {kHalf, 3 * kHalf, 3};
           const float kRoots[] = {exp2(0), exp2(kTable[2])};
           const float2 kUp = float2(0, 1);)");
}

TEST(Values, EnumsHoldAllTheirValues) {
  check({{"int4",
          "High h = kTop; o = int4(h > 0, sizeof h, sizeof(Wide), sizeof(Mixed))",
          {1, 4, 8, 8}},
         {"long", "Wide w = kFar; o = w", {0x1p40}}},
        R"(enum High { kTop = 1u << 31 };
           enum Wide { kFar = 1ll << 40 };
           enum Mixed { kBelow = -1, kAbove = 0xffffffff };)");
}

TEST(Values, SubKernels) {
  check(
      {
          {"int2", "int x = 4; o = int2(twice(x), x)", {8, 4}},
          {"int2", "o = int2(1, 2); swap(o.x, o.y)", {2, 1}},
          {"float2", "o = float2(1, 2); swap(o.x, o.y)", {2, 1}},
          {"int", "int a[] = {1, 2, 3}; o = total(a)", {6}},
          {"int", "int a[2][2] = {1, 2, 3, 4}; o = total(a[one])", {7}},
          {"int", "int a[3]; count_up(a); o = total(a)", {3}},
          {"int2", "struct { int n, a[1]; } s; count_up(s.a); o = int2(s.n, s.a[0])", {0, 2}},
          {"int", "o = 5; add(2, o)", {7}},
          {"int", "int length = 2; o = length(length) + lerp(length)", {4}},
      },
      R"(kernel int twice(int x) { x *= 2; return x; }
           kernel void swap(out int a<>, out int b<>) { int t = a; a = b; b = t; }
           kernel int total(int a[]) {
             int sum;
             for (int i = 0; i < extents(a).x; i++) sum += a[i];
             return sum;
           }
           kernel void count_up(out int a[]) { for (int i = 0; i < 3; i++) a[i] = i; }
           kernel int lerp(int x) { return x; }
           reduce void add(int a<>, reduce int r<>) { r += a; })");
}

TEST(Values, GathersAndScatters) {
  const Kernel kernel = lower_source(R"(
    typedef struct { int v[3]; } Triple;
    kernel float at(float a[], float i) { return a[i]; }
    kernel void k(float g[], Triple t[], int i, out float2 s[], out float4 o<>) {
      o = float4(at(g, 0.74f), at(g, 0.75f), g[~0ull], t[1].v[i]);
      s[1].y = 4;
      s[1][i] += streamSize(g).x;
    })");
  const Arguments after = run_instance(
      kernel, {{"g", {10, 20, 30}}, {"t", {1, 2, 3, 4, 5, 6}}, {"i", {1}}, {"s", {1, 1, 1, 1}}});
  EXPECT_EQ(after.at("o"), (Numbers{10, 20, 30, 5}));
  EXPECT_EQ(after.at("s"), (Numbers{1, 1, 1, 7}));
}

TEST(Values, OutputsKeepWhatIsNotAssigned) {
  EXPECT_EQ(
      output_of("kernel void k(float3 out o<>) { o.y += 1; return; o.z = 0; }", {{"o", {1, 2, 3}}}),
      (Numbers{1, 3, 3}));
}

}  // namespace
}  // namespace freshet::ir
