// What one instance does.
#include "grad/checker.h"

namespace freshet::test {
namespace {

testing::AssertionResult body_has_derivatives(const std::string& body, const Trial& trial = {},
                                              const std::string& before = "") {
  return kernel_has_derivatives(
      before + "kernel void f(double x<>, double y<>, out double r<>) {\n" + body + "\n}",
      {{23}, {23}}, {23}, trial);
}

// By x and by y, in both modes.
void expect_slopes(const std::string& expression, double x, double y, double by_x, double by_y) {
  SCOPED_TRACE(expression);
  const Kernel f =
      module_of("kernel double f(double x<>, double y<>) { return " + expression + "; }")
          .kernel("f");
  const Doubles xs = upload(std::vector{x});
  const Doubles ys = upload(std::vector{y});
  const Doubles result = blank<double>(1);
  Tape tape;
  f(xs, ys, result);
  const auto [dx, dy] = tape.gradient(result, xs, ys);
  EXPECT_EQ(download(dx)[0], by_x);
  EXPECT_EQ(download(dy)[0], by_y);
  const Quantities moved = tape.jvp({result}, {xs, ys}, {Scalar<double>(1), Scalar<double>(0)});
  EXPECT_EQ(download(Doubles(moved[0].stream()))[0], by_x);
}

using IntrinsicsOfOne = TestOfText;
INSTANTIATE_TEST_SUITE_P(, IntrinsicsOfOne,
                         testing::Values("abs", "sign", "saturate", "floor", "ceil", "trunc",
                                         "round", "rint", "frac", "sqrt", "rsqrt", "cbrt", "exp",
                                         "exp2", "exp10", "expm1", "log", "log2", "log10", "log1p",
                                         "logb", "erf", "erfc", "sin", "cos", "tan", "asin", "acos",
                                         "atan", "sinh", "cosh", "tanh", "asinh", "atanh",
                                         "degrees", "radians", "lgamma", "tgamma", "-"));

TEST_P(IntrinsicsOfOne, HaveDerivatives) {
  EXPECT_TRUE(body_has_derivatives("r = y * " + GetParam() + "(x);", {0.1, 0.9}));
}

using IntrinsicsOfTwo = TestOfText;
INSTANTIATE_TEST_SUITE_P(, IntrinsicsOfTwo,
                         testing::Values("min", "max", "fmod", "atan2", "hypot", "step", "copysign",
                                         "fdim", "remainder", "nextafter"));

TEST_P(IntrinsicsOfTwo, HaveDerivatives) {
  EXPECT_TRUE(body_has_derivatives("r = " + GetParam() + "(3 * x, y) + x / y;"));
}

using OtherIntrinsics = TestOfText;
INSTANTIATE_TEST_SUITE_P(
    , OtherIntrinsics,
    testing::Values(
        "r = pow(x + 2, y) + pow(x, 3) + acosh(y + 3) + lgamma(x - 2.5);",
        "r = clamp(x, -0.3, y) + lerp(x, y, x * y) + smoothstep(y - 2, y + 1, x) + fma(x, y, x);",
        "double w, s, c; r = modf(5 * x, w) * frexp(y, s) + w + s + ldexp(x, 3); sincos(x, s, c); "
        "r += s * c;",
        "double3 a = double3(x, y, x * y), b = double3(1, x, y);"
        "r = dot(normalize(a), cross(a, b) + b) + length(a) * distance(a, b);",
        "r = bit_cast<double>(bit_cast<ulong>(x)) * y + (int)(4 * x);"));

TEST_P(OtherIntrinsics, HaveDerivatives) { EXPECT_TRUE(body_has_derivatives(GetParam())); }

TEST(Kernels, TiesShareAndKinksAreLevel) {
  expect_slopes("max(x, y)", 2, 2, 0.5, 0.5);
  expect_slopes("min(x, y)", 2, NAN, 1, 0);
  expect_slopes("x > y ? x : y", 2, 2, 0, 1);
  expect_slopes("abs(x) + hypot(y, y)", 0, 0, 0, 0);
  expect_slopes("pow(x, y)", 0, 2, 0, 0);
  expect_slopes("pow(x, y)", 0, 0, 0, 0);
}

TEST(Kernels, WhatIsNotTakenLeaksNoNan) {
  expect_slopes("x > 0 ? sqrt(x) * y : y", -1, 3, 0, 1);
  expect_slopes("x != 0 ? y / x : 2 * x", 0, 3, 2, 0);
  expect_slopes("max(log(x) * y, y)", -1, 3, 0, 1);
  expect_slopes("x + 0 * y * sqrt(y - 3)", 1, 3, 1, 0);

  const Module m = module_of(R"(
    kernel double root(double x<>) { return sqrt(x) * log(x); }
    reduce void sum(double x<>, double r<>, reduce double t<>) { if (x > 0) t += r; })");
  const Doubles x = upload(std::vector{-1.0, 0.0, 1.0});
  const Doubles roots = blank<double>(3);
  Scalar<double> loss;
  Tape tape;
  m.kernel("root")(x, roots);
  m.kernel("sum")(x, roots, loss);
  EXPECT_EQ(download(tape.gradient(loss, x)), (std::vector{0.0, 0.0, 1.0}));
}

TEST(Sample, LoopsBranchesAndArrays) {
  EXPECT_TRUE(body_has_derivatives(R"(
    double t[5] = {x, y, x * y, 1, 2};
    r = x;
    for (int i = 0; i < 60 + 50 * y; i++) {
      if (i % 3 == 1) continue;
      t[i % 5] = sin(t[(i + 2) % 5] + r) * 0.7;
      if (t[0] > 0.69) break;
      r = 0.9 * r + 0.1 * t[i % 4] * y;
    })"));
}

TEST(Kernels, LoopsOfAnyLength) {
  for (const std::string trips : {"0", "1", "39", "40", "41", "700"}) {
    EXPECT_TRUE(body_has_derivatives("r = 1; for (int i = 0; i < " + trips +
                                     " + (x > 0); i++) r *= 1 + x * sin(r + y * i) / 200;"));
  }
  EXPECT_TRUE(body_has_derivatives(
      "r = x + 2; while (abs(r * r - y - 2) > 1e-14) r = (r + (y + 2) / r) / 2;"));
  EXPECT_TRUE(body_has_derivatives(R"(
    for (double s = x; s < 2; s += 0.3) {
      for (int k = 9; k > s; k -= 2) {
        r = cos(r * y + s * k);
        if (r > 0.99) return;
      }
    })"));
}

TEST(Kernels, LargeArraysThatChangeInLoops) {
  EXPECT_TRUE(body_has_derivatives(R"(
    double t[200];
    for (int i = 0; i < 200; i++) t[i] = sin(i * x) + y;
    for (int i = 1; i < 20 + 9 * x; i++) t[7 * i] *= t[7 * i - 7];
    if (y > 0) { r = t[(int)(90 * y)] * t[70]; t[70] = 0; }
    for (int i = 0; i < 200; i += 7) r += t[i] * t[i];)"));
}

TEST(Kernels, SubKernelsStructsAndMixedPrecision) {
  const Module m = module_of(R"(
    struct Body { int tag; double2 at; float unused; double mass; };
    kernel void turn(double by, out double2 v) { v = double2(v.x - by * v.y, v.y + by * v.x); }
    kernel Body make(double x<>, double y<>) { Body b = {instance().x, double2(x, y), 1, x * y}; return b; }
    kernel void move(Body all[], out Body b<>) { if (b.tag % 2) turn(all[b.tag - 1].mass, b.at); }
    kernel double weigh(Body b<>) { return b.mass * b.at.x + b.at.y * b.tag; })");
  struct Body {
    int tag;
    double2 at;
    float unused;
    double mass;
  };
  EXPECT_TRUE(has_derivatives({{9}, {9}}, [&](const Streams& in) {
    const auto bodies = blank<Body>(9);
    const auto copy = blank<Body>(9);
    m.kernel("make")(in[0], in[1], bodies);
    copy.assign(bodies);
    m.kernel("move")(copy, bodies);
    m.kernel("weigh")(bodies, in[0]);
    m.kernel("weigh")(copy, in[1]);
    return in;
  }));

  const auto narrow = upload(std::vector{1.5F, -2.0F});
  Scalar<double> loss;
  Tape tape;
  module_of("reduce void f(float x<>, reduce double t<>) { t += (double)x * x; }")
      .kernel("f")(narrow, loss);
  EXPECT_TRUE(holds(tape.gradient(loss, narrow), {3.0F, -4.0F}));
}

TEST(Kernels, PrintsAndAssertionsAreNotRepeated) {
  const Kernel f =
      module_of(
          R"(kernel double f(double x<>) { printf("%g\n", x); assert(x > 0); return x * x; })")
          .kernel("f");
  const Doubles x = upload(std::vector{3.0});
  testing::internal::CaptureStdout();
  const Doubles y = blank<double>(1);
  Tape tape;
  f(x, y);
  f(y, y);
  EXPECT_TRUE(holds(tape.gradient(y, x), {108.0}));
  EXPECT_EQ(testing::internal::GetCapturedStdout(), "3\n9\n");
}

}  // namespace
}  // namespace freshet::test
