#include <freshet/collectives.h>

#include <algorithm>
#include <limits>

#include "support/streams.h"

namespace freshet::test {
namespace {

template <class Real>
std::vector<Real> sums_of(const std::vector<int>& keys, const std::vector<Real>& values, int bins) {
  auto sums = upload(std::vector<Real>(bins, 99));
  sum_by_key(upload(keys), upload(values), sums);
  return download(sums);
}

template <class Real>
class SumByKey : public testing::Test {};
using Reals = testing::Types<float, double>;
TYPED_TEST_SUITE(SumByKey, Reals, );

TYPED_TEST(SumByKey, IsAccurateAndTheSameInAnyOrder) {
  using Real = TypeParam;
  constexpr int kCount = 20'000;
  auto keys = tabulate<int>(kCount, [](int i) { return static_cast<int>(scramble(i) % 9) - 1; });
  // Each bin has a scale of its own.
  auto values = tabulate<Real>(kCount, [&](int i) {
    return std::ldexp(1 / (0.5 + scramble(i + kCount) % 4096) - 0.0001, 30 * keys[i] - 100);
  });
  std::vector<long double> exact(7);
  for (int i = 0; i < kCount; i++) {
    if (keys[i] >= 0 && keys[i] < 7) exact[keys[i]] += values[i];
  }
  const std::vector<Real> sums = sums_of(keys, values, 7);
  for (int bin = 0; bin < 7; bin++)
    EXPECT_LE(std::abs(sums[bin] / exact[bin] - 1), std::numeric_limits<Real>::epsilon());
  std::ranges::reverse(keys);
  std::ranges::reverse(values);
  EXPECT_EQ(sums_of(keys, values, 7), sums);
}

TYPED_TEST(SumByKey, KeepsWhatCancellationAndTheEndsOfTheRangeLeave) {
  using Limits = std::numeric_limits<TypeParam>;
  const TypeParam top = Limits::max();
  const TypeParam least = Limits::denorm_min();
  const std::vector<TypeParam> sums =
      sums_of<TypeParam>({0, 0, 0, 1, 1, 1, 2, 2, 3, 3, 4, 4, 5, 5, 5},
                         {1e15, -0.375, -1e15, top, top, -top, least, least, INFINITY, -INFINITY,
                          NAN, 1, -INFINITY, top, top},
                         7);
  const std::vector<TypeParam> want = {-0.375, top, 2 * least, NAN, NAN, -INFINITY, 0};
  EXPECT_TRUE(std::ranges::equal(sums, want, identical<TypeParam>)) << testing::PrintToString(sums);
}

TEST(SumsByKey, WidenIntegersIntoADomainOfAnyRank) {
  auto sums = upload(std::vector<long>(9, -1), 3, 3);
  sum_by_key(upload(std::vector<uchar>{3, 0, 3, 4, 1, 3}, 2, 3),
             upload(std::vector<int>{INT32_MAX, -2, INT32_MAX, 5, 6, 2}, 2, 3),
             sums.domain(int2(1, 1), int2(3, 3)));
  EXPECT_TRUE(holds(sums, std::vector<long>{-1, -1, -1, -1, -2, 6, -1, 0, 1L << 32}));
}

TEST(SumsByKey, MayReplaceTheirValuesAndHaveNone) {
  auto values = upload(std::vector<float>{1, 2, 4});
  sum_by_key(upload(std::vector<int>{2, 0, 2}), values, values);
  EXPECT_TRUE(holds(values, std::vector<float>{2, 0, 5}));
  sum_by_key(blank<int>(0), blank<float>(0), values);
  EXPECT_TRUE(holds(values, std::vector<float>{0, 0, 0}));
}

TEST(WeightedHistograms, SumVectors) {
  auto sums = blank<float2>(2);
  histogram(upload(std::vector<float>{0, 0.4F, 0.5, 1, NAN, -1}), 0, 1,
            upload(tabulate<float2>(6, [](int i) { return float2(i + 1, i == 2 ? 1e-20F : -1); })),
            sums);
  EXPECT_TRUE(holds(sums, std::vector<float2>{float2(3, -2), float2(3, 1e-20F)}));
}

TEST(SumsByKey, NameTheirMistakesAndLeaveTheSumsAlone) {
  const auto expect_refusal = [](const auto& values, const std::string& reason) {
    auto sums = upload(std::vector<int>{7});
    sum_by_key(blank<int>(2, 3), values, sums);
    EXPECT_NE(sums.error(), brook::BR_NO_ERROR);
    EXPECT_NE(std::string(sums.errorLog()).find(reason), std::string::npos) << sums.errorLog();
    EXPECT_TRUE(holds(sums, std::vector<int>{7}));
  };
  expect_refusal(blank<int>(5), "sum_by_key: 'values' has 5 elements, but 'keys' has 6");
  expect_refusal(blank<int>(3, 2), "'values' must have the shape of 'keys'");
  expect_refusal(blank<float>(2, 3), "float cannot be summed into int");
}

}  // namespace
}  // namespace freshet::test
