// Measurements on a device without doubles, and the arithmetic that stands in for them.
#include <freshet/collectives.h>
#include <freshet/measure.h>

#include <bit>
#include <cfloat>

#include "support/streams.h"

namespace freshet::test {
namespace {

// Near each other in size, so that sums cancel and tie, or else far apart or special.
double operand(uint64_t n) {
  constexpr double kSpecial[] = {0.0, -0.0, 1, -1, INFINITY, -INFINITY, NAN, 0x1p-53, 0x1p53};
  if (scramble(n) % 4 == 0) return kSpecial[scramble(~n) % std::size(kSpecial)];
  const uint64_t digits =
      (uint64_t{scramble(3 * n)} << 32 | scramble(5 * n)) >> scramble(7 * n) % 64;
  const int scale = static_cast<int>(scramble(11 * n) % (n % 3 == 0 ? 200 : 3));
  return std::ldexp(static_cast<double>(static_cast<int64_t>(digits)), -scale) *
         (n % 5 < 2 ? -1 : 1);
}

TEST(SoftDoubles, HaveTheBitsOfRealOnes) {
  const Module module(R"(
    #include <freshet/std/detail/soft_double.br>
    kernel void compute(double2 pair<>, float single<>, out double4 results<>, out double4 converted<>) {
      ulong a = bit_cast<ulong>(pair.x), b = bit_cast<ulong>(pair.y);
      results = bit_cast<double4>(ulong4(soft_add(a, b), soft_multiply(a, b), soft_min(a, b), soft_max(a, b)));
      converted = bit_cast<double4>(ulong4(soft_from(single), soft_from(a), soft_from((long)a), 0));
    })");
  ASSERT_TRUE(module.ok()) << module.log();
  constexpr int kPairs = 20'000;
  const auto pairs = tabulate<double2>(kPairs, [](int i) {
    const double a = operand(2 * i);
    return double2(a, i % 9 == 0 ? -a * (1 + i % 4 * DBL_EPSILON) : operand(2 * i + 1));
  });
  const auto singles = tabulate<float>(kPairs, [](int i) {
    return i % 2 == 0 ? std::bit_cast<float>(scramble(i)) : static_cast<float>(operand(i));
  });
  const auto results = blank<double4>(kPairs);
  const auto converted = blank<double4>(kPairs);
  module.kernel("compute")(upload(pairs), upload(singles), results, converted);
  const std::vector<double4> got = download(results);
  const std::vector<double4> got_converted = download(converted);
  for (int i = 0; i < kPairs; i++) {
    const double a = pairs[i].x;
    const double b = pairs[i].y;
    ASSERT_TRUE(identical(got[i].x, a + b)) << a << " + " << b;
    ASSERT_TRUE(identical(got[i].y, a * b)) << a << " * " << b;
    // C lets either zero be the least.
    ASSERT_TRUE(identical(got[i].z + 0.0, std::fmin(a, b) + 0.0)) << a << ", " << b;
    ASSERT_TRUE(identical(got[i].w + 0.0, std::fmax(a, b) + 0.0)) << a << ", " << b;
    ASSERT_TRUE(identical<double>(got_converted[i].x, singles[i])) << singles[i];
    ASSERT_EQ(got_converted[i].y, static_cast<double>(std::bit_cast<uint64_t>(a)));
    ASSERT_EQ(got_converted[i].z, static_cast<double>(std::bit_cast<int64_t>(a)));
  }
}

TEST(WithoutDoubles, FloatsAndIntegersAreMeasuredAsWithThem) {
  const auto refused = blank<double>(1);
  sum(upload<double>({1}), refused);
  if (refused.finish()) GTEST_SKIP() << "the device has doubles";
  EXPECT_NE(std::string(refused.errorLog()).find("double"), std::string::npos);
  refused.error();

  constexpr int kItems = 70'001;
  std::vector<float2> pairs(kItems, {1, -FLT_MAX});
  pairs[0].x = 0x1p40F;
  EXPECT_EQ(sum(upload(pairs)), double2(0x1p40 + kItems - 1, -1.0 * FLT_MAX * kItems));

  const auto rows = blank<Summary>(2, 1);
  summarise(upload(counting(2 * kItems, 1'700'000'000), 2, kItems), rows);
  const Summary second = download(rows)[1];
  EXPECT_EQ(second.count, kItems);
  EXPECT_EQ(second.min, 1.7e9 + kItems);
  EXPECT_EQ(second.max, 1.7e9 + 2 * kItems - 1);
  EXPECT_EQ(second.mean(), 1.7e9 + kItems + (kItems - 1) / 2.0);
  EXPECT_NEAR(second.variance(), (1.0 * kItems * kItems - 1) / 12, 1e-3);

  const auto ones = upload(std::vector<float>(kItems, 1));
  inclusive_sum(ones, ones);
  EXPECT_TRUE(holds(ones, counting<float>(kItems, 1)));
}

}  // namespace
}  // namespace freshet::test
