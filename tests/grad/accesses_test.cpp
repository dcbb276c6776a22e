// Gathers, resizes, scatters, reductions and scans.
#include <freshet/collectives.h>

#include "grad/checker.h"

namespace freshet::test {
namespace {

testing::AssertionResult gather_has_derivatives(const std::string& body, const Shape& from,
                                                const Shape& to) {
  return kernel_has_derivatives(
      "#include <freshet/std/sample.br>\nkernel void f(double a[][], double w<>, out double r<>) "
      "{\n"
      "int x = instance().x, y = instance().y, n = extents(a).x, m = extents(a).y;\n" +
          body + "; r *= w + r;\n}",
      {from, to}, to);
}

using Borders = TestOfText;
INSTANTIATE_TEST_SUITE_P(, Borders, testing::Values("CLAMP", "ZERO", "WRAP", "MIRROR", "REFLECT"));

TEST_P(Borders, HaveDerivatives) {
  const std::string& border = GetParam();
  const auto at = [&](const std::string& place) {
    return "sample(a, int2(" + place + "), BORDER_" + border + ")";
  };
  const std::string near = "r = " + at("x - 1, y") + " + " + at("x + 1, y") + " + " +
                           at("x + 3, y - 2") + " * " + at("x - 2, y + 1");
  for (const Shape& shape : {Shape{7, 12}, Shape{2, 3}, Shape{1, 1}})
    EXPECT_TRUE(gather_has_derivatives(near, shape, shape));
  EXPECT_TRUE(gather_has_derivatives(near, {7, 12}, {9, 10}));
  EXPECT_TRUE(gather_has_derivatives("r = " + at("x - 17, y + 11") + " + " + at("x + 35, y"),
                                     {14, 40}, {14, 40}));
  EXPECT_TRUE(gather_has_derivatives("r = " + at("2 * x - 1, 2 * y + 2"), {8, 80}, {4, 40}));
}

using Indices = TestOfText;
INSTANTIATE_TEST_SUITE_P(
    , Indices,
    testing::Values(
        "r = a[x][y]", "r = a[m - 1 - y][n - 1 - x]", "r = a[y / 2][(x + 1) / 3]",
        "r = a[y][y] + a[x][x]", "r = a[0][x] * a[y][3] + a[2][5]",
        "r = a[y][x + (w > 0 ? 1 : -1)] + a[y + (w > 0.5)][x - (w < 0)]",
        "r = a[(int)(9 * w)][x * x % n]", "r = a[x + y][x - y]",
        "r = bilinear(a, float2(x * 0.75f, y * 0.5f), BORDER_CLAMP)",
        "if (x > 0 && y < m - 1) r = a[y + 1][x - 1]", "if (x == 4) r = a[y][x + 1]",
        "for (int k = 0; k < n; k++) r += a[y][k] * a[k][x]",
        "for (int k = -1; k < 3 * w; k++) r = 0.5 * r + a[y][x + k]",
        "for (int j = -1; j <= 1; j++) for (int i = -1; i <= 1; i++) r += a[y + j][x + i]"));

TEST_P(Indices, HaveDerivatives) {
  const std::string& body = GetParam();
  EXPECT_TRUE(gather_has_derivatives(body, {12, 12}, {12, 12}));
  EXPECT_TRUE(gather_has_derivatives(body, {5, 70}, {9, 20}));
}

using SharedWeights = TestOfText;
INSTANTIATE_TEST_SUITE_P(
    , SharedWeights,
    testing::Values(
        "r = 2 * (a[y][x - 1] + a[y][x + 1]) - 3 * a[y][x + 2] - a[y - 1][x] + a[y + 1][x] / 7",
        "r = w * (a[y][x - 1] * n + a[y][x + 1] / m) * 3 + sin(w) * (a[y + 1][x] - a[y - 1][x])",
        "r = x % 3 ? a[y][x - 1] + a[y][x + 1] : 2 * a[y - 1][x]; if (y < m - 2) r -= a[y + 2][x]",
        "r = (x == 0 ? 0 : a[y][x - 1] + a[y][x + 1]) + (x + 1 < n ? 3 * a[y + 1][x] : 0)",
        "r = a[y][x - 1] * exp(a[1][2]) + a[y][x + 1] / (2 + a[0][0] * a[0][0]) - a[x][y]"));

TEST_P(SharedWeights, HaveDerivatives) {
  const std::string& body = GetParam();
  EXPECT_TRUE(gather_has_derivatives(body, {12, 12}, {12, 12}));
  EXPECT_TRUE(gather_has_derivatives(body, {5, 70}, {9, 20}));
}

using LongLoops = TestOfText;
INSTANTIATE_TEST_SUITE_P(
    , LongLoops,
    testing::Values(
        "for (int k = 0; k < n; k++) r += a[y][k] * a[k][x]",
        "for (int k = n - 2; k > 0; k--) r -= w * a[k + 1][y] / (2 + a[x][n - k - 1])",
        "for (int k = 0; k < n; k++) if (k != x) r += w > 0 ? sin(a[y][k] - w) : a[k][y] * k",
        "for (int k = 0; k < x + 33; k++) r += a[y][k]; r = tanh(r / 9)",
        "for (int k = 0; k < n; k++) { r += a[y][k] * w; if (r > 1) break; }",
        "for (int k = 0; k < n; k++) r = 0.5 * r * w + a[y][k]",
        "for (int k = -3; k < n + 2; k++) r += a[y][k] * w"));

TEST_P(LongLoops, HaveDerivatives) {
  const std::string& body = GetParam();
  EXPECT_TRUE(gather_has_derivatives(body, {40, 40}, {3, 5}));
}

using LinesThatAreRows = TestOfText;
INSTANTIATE_TEST_SUITE_P(
    , LinesThatAreRows,
    testing::Values(
        "if (x > 0 && x < 11 && y > 0 && y < 9) r = a[i - 1] + a[i + 1] + a[i - 12] * a[i + 12]",
        "r = a[i - 12] * a[i + 12] + a[i + 1]", "r = a[(y + 1) % 10 * 12 + (x + 11) % 12] * a[i]",
        "r = a[y * 12 + max(x - 1, 0)] + a[y * 12 + min(x + 1, 11)]", "r = a[x * 10 + y]"));

TEST_P(LinesThatAreRows, HaveDerivatives) {
  const std::string& body = GetParam();
  EXPECT_TRUE(
      kernel_has_derivatives("kernel void f(double a[], out double r<>) {\n"
                             "int i = instance().x, x = i % 12, y = i / 12;\n" +
                                 body + "; r *= r; }",
                             {{120}}, {120}));
}

using FlatLongLoops = TestOfText;
INSTANTIATE_TEST_SUITE_P(, FlatLongLoops,
                         testing::Values("a[y * n + k] * b[k * 6 + x]",
                                         "a[(4 - y) * n + n - 1 - k] * b[(k << 2) + x + i % 1]",
                                         "a[x + k] * b[200 - 2 * k - x] * i",
                                         "a[y * (n - 40) + k] * b[y * (n - 42) + k + 9]",
                                         "a[y * n + k + 7] * b[k * 7 + x]"));

TEST_P(FlatLongLoops, HaveDerivatives) {
  const auto source = [](const std::string& position) {
    return "kernel void f(double a[], double b[], out double r<>) {\nint n = extents(a).x / 5, " +
           position + ";\nfor (int k = 0; k < n; k++) r += " + GetParam() + "; r = sin(r); }";
  };
  EXPECT_TRUE(kernel_has_derivatives(source("x = instance().x, y = instance().y, i = 6 * y + x"),
                                     {{200}, {240}}, {5, 6}));
  EXPECT_TRUE(kernel_has_derivatives(source("i = instance().x, y = i / 6, x = i - 6 * y"),
                                     {{200}, {240}}, {30}));
}

TEST(Gathers, OfMatrixProductsAndPairs) {
  EXPECT_TRUE(kernel_has_derivatives(R"(kernel void f(double a[][], double b[][], out double r<>) {
    for (int k = 0; k < extents(a).x; k++) r += a[instance().y][k] * b[k][instance().x];
    r = sin(r); })",
                                     {{5, 40}, {40, 7}}, {5, 7}));
  EXPECT_TRUE(kernel_has_derivatives(R"(kernel void f(double all[], double own<>, out double r<>) {
    for (int k = 0; k < extents(all).x; k++) r += rsqrt(1 + (all[k] - own) * (all[k] - own)); })",
                                     {{50}, {9}}, {9}));
}

TEST(Gathers, ResizedInputs) {
  const std::string product = "kernel double f(double a<>, double b<>) { return sin(a) * b; }";
  for (const Shape& shape : {Shape{1, 1}, Shape{1, 24}, Shape{6, 1}, Shape{6}, Shape{3, 12},
                             Shape{2, 3}, Shape{12, 48}, Shape{18, 4}})
    EXPECT_TRUE(kernel_has_derivatives(product, {shape, {6, 24}}, {6, 24}));
  const Kernel f = module_of(product).kernel("f");
  EXPECT_TRUE(has_derivatives({{7, 5}, {3, 17}}, [&](const Streams& in) {
    f(resampled(in[0]), in[1], in[1]);
    return in;
  }));
}

testing::AssertionResult scatter_has_derivatives(const std::string& body) {
  const Kernel f =
      module_of("kernel void f(double v<>, out double s[]) {\nint i = instance().x;\n" + body +
                ";\n}")
          .kernel("f");
  return has_derivatives({{12}, {40}},
                         [&](const Streams& in) {
                           f(in[0], in[1].domain(2, 38));
                           return in;
                         })
         << '\n'
         << body;
}

using StoresUpdatesAndAtomics = TestOfText;
INSTANTIATE_TEST_SUITE_P(
    , StoresUpdatesAndAtomics,
    testing::Values("s[i * 7 % 36] = v * v", "if (v > 0) s[i] = 1",
                    "s[i] = v; s[i] = sin(v); s[i + 12] = v", "s[(int)(3 * v + 4)] += v * v",
                    "atomicAdd(s[i / 5], v); atomicAdd(s[i / 3], -v * v)", "s[i] *= v; s[i] += v",
                    "s[2 * i] = s[2 * i + 1] * s[2 * i + 3] * v",
                    "for (int k = 0; k < 2 + v; k++) s[3 * i + k] += v * k", "s[i / 4] += v * v",
                    "s[i] += v; s[i + 1] -= v * v", "atomicMax(s[i / 4], v)",
                    "if (v > s[i / 4]) s[i / 4] = v", "s[i % 3] = s[i % 3] < v ? s[i % 3] : v",
                    "atomicMin(s[i % 3], v * v - 0.5)"));

TEST_P(StoresUpdatesAndAtomics, HaveDerivatives) {
  const std::string& body = GetParam();
  EXPECT_TRUE(scatter_has_derivatives(body));
}

// The order of the list may differ from run to run, and the loss does not depend on it.
TEST(Sample, AppendsThroughACounter) {
  const Module m = module_of(R"(
    kernel void append(double v<>, double k, out int count[], out double2 list[]) {
      if (v > 0) list[count[0]++] = double2(k * v * v, instance().x + 9 * instance().y);
    }
    reduce void weigh(double2 item<>, reduce double t<>) { t += sin(item.x + item.y); })");
  EXPECT_TRUE(has_derivatives({{7, 9}, {1}}, [&](const Streams& in) {
    const auto count = blank<int>(1);
    const auto list = blank<double2>(126);
    const Doubles loss = blank<double>(1);
    for (int i = 0; i < 2; i++) m.kernel("append")(in[0], Scalar<double>(in[1]), count, list);
    m.kernel("weigh")(list, loss);
    return Streams{loss};
  }));
}

TEST(Scatters, AnAppendKeepsTheOrderThatItHad) {
  constexpr int kCount = 20000;
  const Kernel append =
      module_of(R"(kernel void f(double v<>, out uint count[], out double list[]) {
    list[atomicAdd(count[0], 1u)] = v; })")
          .kernel("f");
  const Doubles values = upload(tabulate<double>(kCount, [](int i) { return i; }));
  const Doubles list = blank<double>(kCount);
  Tape tape;
  append(values, blank<unsigned>(1), list);
  EXPECT_EQ(download(tape.vjp({list}, {values}, {list})[0].like(list)), download(values));
  EXPECT_EQ(download(tape.jvp({list}, {values}, {values})[0].like(list)), download(list));
}

TEST(Scatters, EqualStoresToOneElementCountOnce) {
  EXPECT_TRUE(
      kernel_has_derivatives("kernel void f(double a[], double v<>, out double s[]) { int k = "
                             "instance().x / 4; s[k] = a[k] * a[k]; }",
                             {{3}, {12}}, {5}));
}

TEST(Sample, ComputedIndicesScattersAndScans) {
  const Module m = module_of(R"(
    kernel void f(double a[], double v<>, out double s[]) { s[(int)(4 * v + 4)] += v * a[(int)(9 * v * v)]; }
    reduce void most(double x<>, reduce double t<>) { t = max(t, x); })");
  EXPECT_TRUE(has_derivatives({{9}, {30}}, [&](const Streams& in) {
    const Doubles sums = blank<double>(8);
    const Doubles peaks = blank<double>(2);
    m.kernel("f")(in[0], in[1], sums);
    m.kernel("most")(sums, peaks);
    return Streams{sums, peaks};
  }));
}

using Reduction = testing::TestWithParam<std::tuple<const char*, Shape>>;
INSTANTIATE_TEST_SUITE_P(
    , Reduction,
    testing::Combine(
        testing::Values("t += a * b", "t -= sin(a) * b", "if (a > 0) t += b", "t *= 1 + a * b",
                        "t = max(t, a * b)", "t = min(t, abs(a) + b)", "if (a + b < t) t = a + b"),
        testing::Values(Shape{1}, Shape{6, 1}, Shape{1, 15}, Shape{2, 3}, Shape{6, 15}, Shape{5})));

TEST_P(Reduction, OfEveryKindWholeAndInPart) {
  const auto& [body, target] = GetParam();
  EXPECT_TRUE(kernel_has_derivatives(
      std::string("reduce void f(double a<>, double b<>, reduce double t<>) { ") + body + "; }",
      {{6, 15}, {6, 1}}, target));
}

TEST(Reductions, OfALogarithmOfSums) {
  EXPECT_TRUE(
      kernel_has_derivatives("reduce void f(double a<>, reduce double t<>) { double m = max(t, a); "
                             "t = m + log(exp(t - m) + exp(a - m)); }",
                             {{7, 9}}, {7, 1}));
}

TEST(Reductions, KeepTheirOrder) {
  const Module m = module_of(R"(
    kernel double2 pair(double a<>, double b<>) { return double2(1 + a / 4, b); }
    reduce void compose(double2 f<>, reduce double2 g<>) { g = double2(f.x * g.x, f.x * g.y + f.y); }
    kernel double apply(double2 g<>) { return g.x + g.y; })");
  EXPECT_TRUE(has_derivatives({{6, 7}, {6, 7}}, [&](const Streams& in) {
    const auto pairs = blank<double2>(6, 7);
    const auto composed = blank<double2>(2, 1);
    const Doubles result = blank<double>(2, 1);
    m.kernel("pair")(in[0], in[1], pairs);
    m.kernel("compose")(pairs, composed);
    m.kernel("apply")(composed, result);
    return Streams{result};
  }));
}

TEST(Reductions, EqualExtremesShareAndZerosInProductsCount) {
  const Module m = module_of(R"(
    reduce void most(double x<>, reduce double t<>) { t = max(t, x); }
    reduce void product(double x<>, reduce double t<>) { t *= x; })");
  const Doubles x = upload(std::vector{4.0, 0.0, 4.0, 4.0, 2.0, 4.0});
  Scalar<double> most;
  Scalar<double> product;
  Tape tape;
  m.kernel("most")(x, most);
  m.kernel("product")(x, product);
  EXPECT_EQ(download(tape.gradient(most, x)), (std::vector{0.25, 0.0, 0.25, 0.25, 0.0, 0.25}));
  EXPECT_EQ(download(tape.gradient(product, x)), (std::vector{0.0, 512.0, 0.0, 0.0, 0.0, 0.0}));
}

TEST(Collectives, SumsHaveDerivatives) {
  const Kernel squares =
      module_of("reduce void f(double x<>, reduce double t<>) { t += x * x; }").kernel("f");
  const auto keys = upload(tabulate<int>(12, [](int i) { return i * i % 5; }));
  EXPECT_TRUE(has_derivatives({{3, 4}, {12}, {5, 6}}, [&](const Streams& in) {
    const Doubles sums = blank<double>(4);
    exclusive_sum(in[0], in[1], 2.0);
    inclusive_scan(squares, in[1], in[2].domain(int2(1, 1), int2(5, 4)));
    inclusive_sum(in[0], in[0]);
    exclusive_sum(in[0], in[0], Scalar<double>(in[1].domain(5, 6)));
    sum_by_key(keys, in[1], sums);
    return Streams{in[0], in[1], in[2], sums};
  }));
}

}  // namespace
}  // namespace freshet::test
