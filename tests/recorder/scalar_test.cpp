// A Scalar gives the bits of a plain variable, without its waits and with no launches of its own.
#include <freshet/exceptions.h>
#include <freshet/module.h>

#include <algorithm>
#include <cmath>
#include <stdexcept>

#include "recorder.h"
#include "support/streams.h"

namespace freshet::test {
namespace {

using brook::Stream;

constexpr int kLength = 5000;

class Scalars : public testing::Test {
 protected:
  static bool merges() { return std::string_view(backend_name()) != "check"; }

  // As a reduction leaves it.
  static Scalar<float> stored(float value) {
    Scalar<float> result;
    total(upload(std::vector{value}), result);
    return result;
  }

  static float seen_by_kernel(const Scalar<float>& value) {
    const Stream<float> cell{1};
    set_to(value, cell);
    return download(cell)[0];
  }

  const Stream<float> x = upload(tabulate<float>(kLength, [](int i) { return 1 + i % 7 * 0.3; }));
  const Stream<float> y{kLength};
};

template <class Number>
std::vector<float> conjugate_gradients(const Stream<float>& b, int iterations) {
  const Stream<float> x{kLength}, r{kLength}, p{kLength}, ap{kLength}, product{kLength};
  r.assign(b);
  p.assign(b);
  Number rr, pap, next;
  times(r, r, product);
  total(product, rr);
  for (int i = 0; i < iterations; i++) {
    smooth(-3, p, ap);
    times(p, ap, product);
    total(product, pap);
    const Number alpha = rr / pap;
    axpy(alpha, p, x, x);
    axpy(-alpha, ap, r, r);
    times(r, r, product);
    total(product, next);
    axpy(next / rr, p, r, p);
    rr = next;
  }
  return download(x);
}

TEST_F(Scalars, AWholeSolverGivesTheSameBitsAndNeverWaits) {
  const std::vector<float> plain = conjugate_gradients<float>(x, 6);
  const Counters counters;
  EXPECT_EQ(conjugate_gradients<Scalar<float>>(x, 6), plain);
  EXPECT_EQ(counters.grown(&Stats::bytes_downloaded), kLength * sizeof(float));
  EXPECT_EQ(counters.grown(&Stats::calls), 2 + 6 * 8);
  if (!merges()) return;
  EXPECT_LE(counters.grown(&Stats::launches), 1 + 6 * 4);
  const Counters again;
  conjugate_gradients<Scalar<float>>(x, 6);
  EXPECT_EQ(again.grown(&Stats::plans_made), 0);
}

TEST_F(Scalars, ArithmeticFollowsThePromotionsOfCpp) {
  const auto formulas = [](const auto& a, const auto& b, const auto& n) {
    using std::abs, std::floor, std::max, std::sqrt;
    return std::tuple(a * b + a, a / 3 - 0.1, sqrt(abs(-a)) / n, floor(a) + max(a, b),
                      (n % 4 << 3 | 1) - ~n, (a < b) + (n != 7) + !n,
                      n / 2U + sqrt(n));  // NOLINT(bugprone-integer-division)
  };
  Scalar<int> seven;
  int_total(upload(std::vector{3, 4}), seven);
  const auto check = [](auto want, const auto& got) {
    static_assert(std::is_same_v<decltype(got), const Scalar<decltype(want)>&>);
    EXPECT_EQ(got.value(), want);
    EXPECT_EQ(seen_by_kernel(got), static_cast<float>(want));
  };
  std::apply(
      [&](auto... want) {
        const auto compare = [&](const auto&... got) { (check(want, got), ...); };
        std::apply(compare, formulas(stored(1.7F), stored(2.9F), seven));
        std::apply(compare, formulas(Scalar<float>(1.7F), Scalar<float>(2.9F), Scalar<int>(7)));
      },
      formulas(1.7F, 2.9F, 7));
  EXPECT_EQ(seen_by_kernel(select((seven > 3) & (seven < 9), clamp(stored(5), 0, 2), 9)), 2);
}

TEST_F(Scalars, ALibraryFunctionHasOneValueForHostAndKernels) {
  const Scalar<float> power = exp(stored(0.37F)) + pow(stored(2), 1.5F);
  const float before = seen_by_kernel(power);
  EXPECT_EQ(power.value(), before);
  EXPECT_EQ(seen_by_kernel(power), before);
  EXPECT_NEAR(before, std::exp(0.37) + std::pow(2, 1.5), 1e-5);
}

TEST_F(Scalars, ACopyKeepsItsValue) {
  Scalar<float> a = stored(2);
  const Scalar<float> b = a, c = a + 1;
  total(upload(std::vector{5.0F}), a);
  const Stream<float> cell = upload(std::vector{8.0F});
  const Scalar<float> d(cell);
  set_to(9, cell);
  EXPECT_EQ(std::vector<float>({a, b, c, d, Scalar<float>()}), std::vector<float>({5, 2, 3, 8, 0}));
  EXPECT_TRUE(holds(Stream<float>(c.stream()), std::vector{3.0F}));
}

TEST_F(Scalars, VectorsAndStructsAreTargetsAndHaveMembers) {
  const Stream<float2> pairs{kLength};
  Scalar<float2> range;
  pair_up(x, pairs);
  bounds(pairs, range);
  stretch(x, range, y);
  const std::vector<float> want = download(y);
  EXPECT_EQ(std::ranges::max(want), 1);
  stretch(x, Scalar<float2>(1, range.member(&float2::y)), y);
  EXPECT_TRUE(holds(y, want));
  EXPECT_EQ(range.value(), float2(1, 2.8F));

  const Stream<Tally> tallies{3};
  Scalar<Tally> sum;
  tally(upload(std::vector<float>{1, 2, 6}), tallies);
  tally_total(tallies, sum);
  EXPECT_EQ(seen_by_kernel(sum.member(&Tally::weight) / sum.member(&Tally::count)), 3);
  EXPECT_EQ(sum.value().count, 3);
}

TEST_F(Scalars, EveryKindOfCallTakesOne) {
  Scalar<int> two, sum;
  any_total(upload(std::vector{1, 1}), two);
  const Stream<int> numbers = upload(counting(4)), doubled{4};
  scaled(numbers, two, doubled);
  EXPECT_TRUE(holds(doubled, std::vector{0, 2, 4, 6}));
  ring_total(doubled, two + 5, sum);
  EXPECT_EQ(sum.value(), 5);

  const Stream<float> four{4};
  put(two, two, upload(std::vector{1.0F}), four);
  set_to(two * 4, four.domain(0, 1));
  set_to.domainOffset(uint4(3));
  set_to(-two, four);
  checked(-two, four, four);
  EXPECT_TRUE(holds(four, std::vector<float>{8, 0, 3, -2}));
  float plain = 0;
  axpy(two, stored(3), 1, plain);
  EXPECT_EQ(plain, 7);
}

TEST_F(Scalars, ARecurrenceNeedsOnlyAFewKernels) {
  const Scalar<float> step = stored(0.25F);
  Scalar<float> time, sum;
  const auto run = [&] {
    for (int i = 0; i < 40; i++) {
      axpy(time += step, x, y, y);
      y.finish();
    }
  };
  run();
  const Counters counters;
  run();
  EXPECT_EQ(counters.grown(&Stats::compiles), 0);
  EXPECT_EQ(time.value(), 20);
  for (int i = 0; i < 1000; i++) sum += step;
  EXPECT_EQ(sum.value(), 250);
}

TEST_F(Scalars, AFailureTravelsThroughThem) {
  Scalar<float> sum = 1;
  total(Stream<float>{0}, sum);
  const Scalar<float> hidden = min(sum, 1);
  axpy(hidden, x, x, y);
  EXPECT_NE(std::string(y.errorLog()).find("'total'"), std::string::npos);
  EXPECT_EQ(hidden.error(), brook::BR_ERROR_INVALID_PARAMATER);
  EXPECT_TRUE(std::isnan(hidden.value()));
  EXPECT_FALSE(sum < 1 || sum >= 1);

  const Stream<float> four{4};
  put(9, 0, x, four);
  total(four, sum);
  set_to(sum, y);
  use_exceptions();
  EXPECT_THROW(sum.value(), Exception);
  EXPECT_THROW(sum.value(), Exception);
  use_exceptions(false);
  EXPECT_EQ(y.error(), brook::BR_ERROR_KERNEL);
}

TEST_F(Scalars, AnIntegerThatDoesNotFitIsAnError) {
  const Stream<int> out{1};
  const Scalar<int> large = stored(300);
  set_byte(large - 100, out);
  EXPECT_TRUE(holds(out, std::vector{200}));
  set_byte(large, out);
  EXPECT_STREQ(
      out.errorLog(),
      "kernel 'set_byte': argument 'value' is 300, which type unsigned char cannot hold\n");
}

TEST_F(Scalars, KernelsFromAStringTakeThemUntyped) {
  const Module module(R"(
    kernel void fill(int value, out float y<>) { y = value; }
    reduce void sum(float x<>, reduce float all<>) { all += x; })");
  AnyScalar sum;
  ASSERT_TRUE(module.kernel("sum")(upload(std::vector{1.5F, 2.0F}), sum));
  const AnyScalar square = AnyScalar::apply(AnyScalar::Operation::Multiply, sum, sum);
  EXPECT_TRUE(module.kernel("fill")(square.converted(Scalar<int>().component()), y));
  EXPECT_TRUE(holds(y, [](int) { return 12; }));
  EXPECT_FALSE(module.kernel("fill")(square, y));
  EXPECT_STREQ(y.errorLog(),
               "kernel 'fill': argument 'value' is a Scalar of float, but the kernel wants int\n");
  Scalar<double> wide;
  EXPECT_FALSE(module.kernel("sum")(x, wide));
  EXPECT_EQ(wide.error(), brook::BR_ERROR_INVALID_PARAMATER);
  EXPECT_THROW(AnyScalar::apply(AnyScalar::Operation::Add, sum, wide), std::invalid_argument);
}

}  // namespace
}  // namespace freshet::test
