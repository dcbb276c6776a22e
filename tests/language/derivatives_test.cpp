// The newer functions, operators, matrices and sums by key, on a tape.
#include <freshet/collectives.h>
#include <freshet/tape.h>

#include "language/kernels.h"

namespace freshet::test {
namespace {

struct Formula {
  const char* text;
  double x;
};

// Several lie where a function is smooth but its parts are not.
constexpr Formula kFormulas[] = {
    {"erfc(x)", 0.7},
    {"cbrt(x)", -2},
    {"exp10(x)", 0.3},
    {"asinh(x)", 0},
    {"asinh(x)", -3},
    {"acosh(x)", 1.5},
    {"atanh(x)", -0.4},
    {"hypot(x, 2 * x - 3)", 3},
    {"hypot(x, 2)", 0},
    {"lgamma(x)", 0.2},
    {"lgamma(x)", -2.3},
    {"tgamma(x)", 4.5},
    {"tgamma(x)", -0.5},
    {"copysign(x, -1)", 2},
    {"copysign(2, x) * x", -2},
    {"fdim(3 * x, x * x) + fdim(x, 5)", 1},
    {"remainder(x, 0.7)", 0},
    {"remainder(x, 0.7) + remainder(-9, x)", -2.2},
    {"nextafter(x, 9)", 1},
    {"nextafter(x, 9)", 0},
    {"scalbn(x, 3) + rint(x) + logb(x)", 2.7},
    {"frexp(x, t) + modf(x, t)", -5.5},
    {"cabs(double2(x, x * x))", 1},
    {"(Pair{x, 2} * Pair{3, x} * Pair{x, x}).b", 1.5},
    {"determinant(matrix_of(x))", 0.5},
    {"determinant(outer(double2(x, 1), double2(2, 3)) + diagonal(double2(x - 1, 0)))", 1},
    {"trace(inverse(matrix_of(x)) * transpose(matrix_of(x * x)))", 0},
    {"length(solve(matrix_of(x), double3(1, x, 2)) * matrix_of(x))", 0.8},
};

// Instance i computes formula i.
Kernel all_formulas() {
  std::string source = R"(
    #include <freshet/std/complex.br>
    #include <freshet/std/matrix.br>
    struct Pair { double a, b; };
    kernel Pair operator*(Pair p, Pair q) { return {p.a * q.a - p.b * q.b, p.a * q.b + p.b * q.a}; }
    kernel double3x3 matrix_of(double x) { return {{x, 2, 1}, {3, x * x, -1}, {1, 1 - x, 4}}; }
    kernel void k(double x<>, out double y<>) {
      double t;
  )";
  for (size_t i = 0; i < std::size(kFormulas); i++)
    source += "if (instance().x == " + std::to_string(i) + ") y = " + kFormulas[i].text + ";\n";
  return kernel_in(source + "}");
}

TEST(Derivatives, MatchDifferencesInBothModes) {
  constexpr size_t kCount = std::size(kFormulas);
  constexpr double kStep = 1e-5;
  const Kernel formulas = all_formulas();
  const auto points = [](double shift) {
    return upload(tabulate<double>(kCount, [&](int i) { return kFormulas[i].x + shift; }));
  };
  const auto values_at = [&](const brook::Stream<double>& where) {
    auto values = blank<double>(kCount);
    formulas(where, values);
    return values;
  };
  const std::vector<double> above = download(values_at(points(kStep)));
  const std::vector<double> below = download(values_at(points(-kStep)));
  const auto x = points(0);
  const auto ones = upload(std::vector<double>(kCount, 1));
  Tape tape;
  const auto y = values_at(x);
  for (const Quantities& found : {tape.vjp({y}, {x}, {ones}), tape.jvp({y}, {x}, {ones})}) {
    const std::vector<double> slopes = download(brook::Stream<double>(found[0].stream()));
    for (size_t i = 0; i < kCount; i++) {
      const double want = (above[i] - below[i]) / (2 * kStep);
      EXPECT_NEAR(slopes[i], want, 1e-7 * (1 + std::abs(want))) << kFormulas[i].text;
    }
  }
}

TEST(Derivatives, OfSumsByKeyGoToEachValue) {
  const auto keys = upload(std::vector<int>{1, 0, 7, 1, 2});
  const auto values = upload(std::vector<float>{0.5, 0, 3, -1e20F, 2});
  const auto by_bin = upload(std::vector<float>{10, 20, 30});
  const auto by_value = upload(counting<float>(5, 1));
  auto sums = blank<float>(3);
  Tape tape;
  sum_by_key(keys, values, sums);
  EXPECT_TRUE(holds(brook::Stream<float>(tape.vjp({sums}, {values}, {by_bin})[0].stream()),
                    std::vector<float>{20, 10, 0, 20, 30}));
  EXPECT_TRUE(holds(brook::Stream<float>(tape.jvp({sums}, {values}, {by_value})[0].stream()),
                    std::vector<float>{2, 5, 5}));
}

TEST(Derivatives, OfAnAtomicExtremeGoToTheWinner) {
  const Kernel fold =
      kernel_in("kernel void k(float x<>, out float low[]) { atomicMin(low[0], x); }");
  const auto x = upload(std::vector<float>{3, -2, 5});
  const auto seed = upload(std::vector<float>{4});
  auto low = upload(std::vector<float>{INFINITY});
  Tape tape;
  fold(x, low);
  EXPECT_TRUE(holds(brook::Stream<float>(tape.vjp({low}, {x}, {seed})[0].stream()),
                    std::vector<float>{0, 4, 0}));
}

}  // namespace
}  // namespace freshet::test
