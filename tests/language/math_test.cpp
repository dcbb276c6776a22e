// C's math library against the host's own, and atomic minima and maxima of floats.
#include <algorithm>
#include <bit>
#include <functional>
#include <limits>

#include "language/kernels.h"

namespace freshet::test {
namespace {

template <class Real>
struct Formula {
  std::string text;  // of x and y, with a spare variable t
  std::function<Real(Real, Real)> on_host;
};

template <class Real>
std::vector<Real> awkward_numbers() {
  using Limits = std::numeric_limits<Real>;
  std::vector<Real> numbers = {Limits::quiet_NaN()};
  for (const double size : std::initializer_list<double>{0,
                                                         Limits::denorm_min(),
                                                         3 * Limits::denorm_min(),
                                                         Limits::min(),
                                                         1e-20,
                                                         1e-4,
                                                         0.3,
                                                         0.5,
                                                         0.999,
                                                         1,
                                                         1.001,
                                                         1.5,
                                                         2,
                                                         2.5,
                                                         3,
                                                         7.25,
                                                         9,
                                                         26.3,
                                                         1234.5,
                                                         1e15,
                                                         Limits::max() / 3,
                                                         Limits::max(),
                                                         Limits::infinity()}) {
    numbers.insert(numbers.end(), {static_cast<Real>(size), static_cast<Real>(-size)});
  }
  return numbers;
}

// Expects `check(formula, got, want)` for every pair of awkward numbers. Floats go two to a vector.
template <class Real, class Check>
void for_each_result(const std::vector<Formula<Real>>& formulas, const Check& check) {
  using Element = std::conditional_t<sizeof(Real) == 4, float2, double>;
  std::string source = std::string("typedef ") + (sizeof(Real) == 4 ? "float2" : "double") +
                       " T;\nkernel void k(T x<>, T y<>, out T all[][]) {\n T t;";
  for (size_t i = 0; i < formulas.size(); i++)
    source += "all[" + std::to_string(i) + "][instance().x] = " + formulas[i].text + ";\n";
  const std::vector<Real> numbers = awkward_numbers<Real>();
  const size_t count = numbers.size() * (numbers.size() + 1);
  const auto xs = tabulate<Real>(count, [&](size_t i) { return numbers[i % numbers.size()]; });
  const auto ys =
      tabulate<Real>(count, [&](size_t i) { return numbers[i / numbers.size() % numbers.size()]; });
  const size_t elements = count * sizeof(Real) / sizeof(Element);
  auto x = blank<Element>(elements);
  auto y = blank<Element>(elements);
  auto all = blank<Element>(formulas.size(), elements);
  x.read(static_cast<const void*>(xs.data()));
  y.read(static_cast<const void*>(ys.data()));
  ASSERT_TRUE(kernel_in(source + "}")(x, y, all));
  std::vector<Real> got(formulas.size() * count);
  all.write(static_cast<void*>(got.data()));
  for (size_t f = 0; f < formulas.size(); f++) {
    for (size_t i = 0; i < count; i++) {
      const Real want = formulas[f].on_host(xs[i], ys[i]);
      if (check(formulas[f].text, got[f * count + i], want)) continue;
      ADD_FAILURE() << formulas[f].text << " of " << xs[i] << " and " << ys[i] << " is "
                    << testing::PrintToString(got[f * count + i]) << ", not "
                    << testing::PrintToString(want);
      break;
    }
  }
}

// clang-format off
#define AS(text, ...) {text, [](Real x, [[maybe_unused]] Real y) -> Real { return __VA_ARGS__; }}
#define AS_IN_C(call) AS(#call, std::call)
// clang-format on

template <class Real>
Real last_bits_of_quotient(Real x, Real y) {
  int quotient = 0;
  return std::isnan(std::remquo(x, y, &quotient)) ? 0 : quotient % 8;
}

template <class Real>
Real fraction_by(Real (*split)(Real, Real*), Real x) {
  return split(x, &x);
}

template <class Real>
Real significand_of(Real x) {
  int exponent = 0;
  return std::frexp(x, &exponent);
}

template <class Real>
class Math : public testing::Test {};
using Reals = testing::Types<float, double>;
TYPED_TEST_SUITE(Math, Reals, );

TYPED_TEST(Math, ExactFunctionsHaveTheBitsOfC) {
  using Real = TypeParam;
  const std::vector<Formula<Real>> formulas = {
      AS_IN_C(copysign(x, y)),
      AS_IN_C(fdim(x, y)),
      AS_IN_C(remainder(x, y)),
      AS_IN_C(nextafter(x, y)),
      AS_IN_C(rint(x)),
      AS_IN_C(nearbyint(x)),
      AS_IN_C(logb(x)),
      AS_IN_C(ilogb(x)),
      AS_IN_C(scalbn(x, -30)),
      AS_IN_C(signbit(x)),
      AS_IN_C(isnormal(x)),
      AS_IN_C(fpclassify(x)),
      AS_IN_C(isgreater(x, y)),
      AS_IN_C(isgreaterequal(x, y)),
      AS_IN_C(isless(x, y)),
      AS_IN_C(islessequal(x, y)),
      AS_IN_C(islessgreater(x, y)),
      AS_IN_C(isunordered(x, y)),
      AS("fpclassify(x) == FP_SUBNORMAL", std::fpclassify(x) == FP_SUBNORMAL),
      AS("lround(clamp(x, -1e15, 1e15))", std::fabs(x) < Real(1e15) ? std::lround(x)
                                          : x > 0                   ? 1e15
                                                                    : -1e15),
      AS("lrint(clamp(x, -9, 9))", std::lrint(std::fmin(std::fmax(x, -9), 9))),
      AS("isnan(remquo(x, y, t)) ? 0 : fmod(t, 8) + 0", last_bits_of_quotient(x, y)),
      AS("modf(x, t)", fraction_by<Real>(std::modf, x)),
      AS("frexp(x, t)", significand_of(x)),
      AS("x * M_2_SQRTPI", x * Real(M_2_SQRTPI)),
  };
  for_each_result(formulas,
                  [](const std::string&, Real got, Real want) { return identical(got, want); });
}

TYPED_TEST(Math, OtherFunctionsAreAsCloseAsPromised) {
  using Real = TypeParam;
  using Limits = std::numeric_limits<Real>;
  const std::vector<Formula<Real>> formulas = {
      AS_IN_C(erfc(x)),     AS_IN_C(cbrt(x)),   AS_IN_C(asinh(x)),
      AS_IN_C(acosh(x)),    AS_IN_C(atanh(x)),  AS_IN_C(lgamma(x)),
      AS_IN_C(hypot(x, y)), AS_IN_C(tgamma(x)), AS("exp10(x)", std::pow(10.0L, x)),
  };
  for_each_result(formulas, [](const std::string& text, Real got, Real want) {
    if (!std::isfinite(want)) return identical(got, want);
    const bool is_rough = text.starts_with("erfc") || text.ends_with("gamma(x)");
    const Real least = text.starts_with("lgamma") ? 1 : Limits::min();
    const Real place = std::ldexp(Limits::epsilon(), std::ilogb(std::max(std::abs(want), least)));
    return std::abs(got - want) <= (is_rough ? 16 : 6) * place;
  });
}

TEST(Ctz, CountsInTheOperandsWidth) {
  const std::vector<uint64_t> words = {0, 1, 8, 12, 1ULL << 31, 1ULL << 32, 1ULL << 63, ~0ULL};
  auto counts = blank<int4>(words.size());
  kernel_in(R"(kernel void k(ulong a<>, out int4 n<>) {
    n = int4(ctz(a), ctz((uint)a), ctz(int2(a, 40)));
  })")(upload(words), counts);
  EXPECT_TRUE(holds(counts, [&](int i) {
    const int narrow = std::countr_zero(static_cast<uint32_t>(words[i]));
    return int4(std::countr_zero(words[i]), narrow, narrow, 3);
  }));
}

// Bin 0 meets only NaNs, 1 both zeros, and the others numbers and NaNs.
template <class Real>
Real candidate(int i) {
  if (i % 5 == 0 || i % 7 == 0) return NAN;
  if (i % 5 == 1) return i % 3 == 0 ? -0.0 : 0.0;
  return static_cast<Real>(static_cast<int>(scramble(i))) / 7;
}

template <class Real>
std::vector<Real> extremes(int count, bool greatest) {
  std::vector<Real> bins(5, NAN);
  for (int i = 0; i < count; i++) {
    Real& bin = bins[i % 5];
    bin = greatest ? std::fmax(bin, candidate<Real>(i)) : std::fmin(bin, candidate<Real>(i));
  }
  bins[1] = greatest ? 0.0 : -0.0;
  return bins;
}

// A plain update is atomic too. The larger count gets private copies of the bins.
TYPED_TEST(Math, AtomicExtremesIgnoreNansAndOrderZeros) {
  using Real = TypeParam;
  const Kernel fold =
      kernel_in(std::string("typedef ") + (sizeof(Real) == 4 ? "float" : "double") + R"( T;
    kernel void k(T a<>, int bin<>, out T lows[], out T highs[]) {
      atomicMin(lows[bin], a);
      highs[bin] = max(highs[bin], a);
    })");
  for (const int count : {50, 70'000}) {
    auto lows = upload(std::vector<Real>(5, NAN));
    auto highs = upload(std::vector<Real>(5, -NAN));
    fold(upload(tabulate<Real>(count, candidate<Real>)),
         upload(tabulate<int>(count, [](int i) { return i % 5; })), lows, highs);
    EXPECT_TRUE(holds(lows, extremes<Real>(count, false)));
    EXPECT_TRUE(holds(highs, extremes<Real>(count, true)));
  }
}

TEST(AtomicExtremes, ReturnWhatWasHeldAndWorkOnSharedVariables) {
  auto seen = blank<float2>(128);
  auto top = upload(std::vector<float>{-5});
  kernel_in(R"(Attribute[GroupSize(64, 1, 1)]
    kernel void k(out float2 seen<>, out float top[]) {
      shared double least;
      if (instanceInGroup().x == 0) least = 1000;
      syncGroup();
      atomicMin(least, instance().x + 0.5);
      syncGroup();
      seen = float2(least, atomicMax(top[0], 2.5));
    })")(seen, top);
  const std::vector<float2> got = download(seen);
  EXPECT_EQ(std::ranges::count(got, -5.0F, [](float2 pair) { return pair.y; }), 1);
  EXPECT_EQ(std::ranges::count(got, 2.5F, [](float2 pair) { return pair.y; }), 127);
  EXPECT_EQ(got[63].x, 0.5);
  EXPECT_EQ(got[127].x, 64.5);
  EXPECT_TRUE(holds(top, std::vector<float>{2.5}));
}

}  // namespace
}  // namespace freshet::test
