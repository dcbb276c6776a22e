// The complex functions at the ends of the range, against std::complex in a wider type.
#include "complex_range.h"

#include <algorithm>
#include <complex>
#include <limits>

#include "support/streams.h"

namespace freshet::test {
namespace {

using WideComplex = std::complex<long double>;

enum RangeFunction : uint8_t { kProduct, kQuotient, kPolar, kExp, kLog, kRoot, kPower };

// `size` is what the error is measured against.
template <class Real>
bool is_near(Real got, long double exact, long double size) {
  using Limits = std::numeric_limits<Real>;
  const auto want = static_cast<Real>(exact);
  if (std::isnan(want)) return std::isnan(got);
  // Rounding may take the very largest numbers over the edge.
  if (std::isfinite(want)) got = std::clamp(got, Limits::lowest(), Limits::max());
  return got == want ||
         std::abs(got - exact) <= 32 * Limits::epsilon() * size + 2 * Limits::denorm_min();
}

template <class Real, class Pair>
bool agrees_over_range(RangeFunction function, Pair got, WideComplex want) {
  // Each part of a product or a quotient is a sum, which may cancel.
  const bool cancels = function <= kQuotient && std::isfinite(abs(want));
  const auto size = [&](long double part) {
    return cancels ? abs(want) : std::isfinite(part) ? std::abs(part) : 0;
  };
  if (function <= kQuotient && std::isinf(abs(want))) return std::isinf(got.x) || std::isinf(got.y);
  if (function == kRoot && std::isnan(want.real()))  // the sign is unspecified
    return std::isnan(got.x) && is_near<Real>(std::abs(got.y), std::abs(want.imag()), 0);
  return is_near<Real>(got.x, want.real(), size(want.real())) &&
         is_near<Real>(got.y, want.imag(), size(want.imag()));
}

template <class Real, class Pair, class Results, class Kernel>
void expect_right_over_range(const Kernel& kernel) {
  using Limits = std::numeric_limits<Real>;
  const Real overflowing = std::log(Limits::max()) + Real(0.5);
  const std::vector<Real> parts = {0,
                                   Real(0.6),
                                   Real(-0.8),
                                   3,
                                   overflowing,
                                   Limits::max(),
                                   Limits::max() * Real(-0.6),
                                   std::sqrt(Limits::max()) * Real(1.05),
                                   Limits::min(),
                                   -3 * Limits::denorm_min(),
                                   Limits::infinity(),
                                   -Limits::infinity(),
                                   Limits::quiet_NaN()};
  const size_t n = parts.size();
  const auto number = [&](size_t i) { return Pair(parts[i % n], parts[i / n % n]); };
  const auto a = tabulate<Pair>(n * n * n * n, number);
  const auto b = tabulate<Pair>(a.size(), [&](size_t i) { return number(i / (n * n)); });
  const auto stream = blank<Results>(a.size());
  kernel(upload(a), upload(b), stream);
  const std::vector<Results> results = download(stream);
  int faults = 0;
  for (size_t i = 0; i < a.size() && faults < 10; i++) {
    const WideComplex x(a[i].x, a[i].y);
    const WideComplex y(b[i].x, b[i].y);
    std::vector<WideComplex> wanted = {x * y, x / y};
    if (i < n * n) wanted.insert(wanted.end(), {{abs(x), arg(x)}, exp(x), log(x), sqrt(x)});
    for (size_t f = 0; f < wanted.size(); f++) {
      const Pair got = results[i].of[f];
      if (agrees_over_range<Real>(RangeFunction(f), got, wanted[f])) continue;
      faults++;
      ADD_FAILURE() << "function " << f << " of " << x << " and " << y << " is "
                    << WideComplex(got.x, got.y) << ", not " << wanted[f];
    }
  }

  const Real infinity = Limits::infinity();
  const auto powers = blank<Results>(5);
  kernel(
      upload<Pair>({{0, 0}, {0, 0}, {infinity, 0}, {infinity, 0}, {Limits::max(), Limits::max()}}),
      upload<Pair>({{-1, 0}, {0, 0}, {2, 0}, {-2, 0}, {0.5, 0}}), powers);
  const std::vector<Results> got = download(powers);
  EXPECT_EQ(got[0].of[kPower], Pair(infinity, 0));
  EXPECT_EQ(got[1].of[kPower], Pair(1, 0));
  EXPECT_EQ(got[2].of[kPower], Pair(infinity, 0));
  EXPECT_EQ(got[3].of[kPower], Pair(0, 0));
  EXPECT_NEAR(got[4].of[kPower].x / got[4].of[kRoot].x, 1, 2000 * Limits::epsilon());
}

TEST(ComplexRange, Floats) { expect_right_over_range<float, float2, FloatRange>(float_range); }

TEST(ComplexRange, Doubles) { expect_right_over_range<double, double2, DoubleRange>(double_range); }

}  // namespace
}  // namespace freshet::test
