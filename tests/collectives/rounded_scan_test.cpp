// Running sums of floats and doubles: they follow their items, and do not drift.
#include <freshet/collectives.h>

#include <limits>

#include "collectives/sizes.h"
#include "operators.h"
#include "support/streams.h"

namespace freshet::test {
namespace {

// A third are zero, and many of the rest are too small to move the sum.
template <class Real>
Real weight(int i) {
  const Real size = scramble(i) / Real{4294967291.0};
  return scramble(~i) % 3 == 0 ? 0 : i % 2 == 0 ? size : std::ldexp(size, -(i % 61));
}

// `sum_at(i)` is the computed sum of `initial` and the first i + 1 items.
template <class Real, class Item, class Sum>
testing::AssertionResult follows(size_t count, Real initial, Item item_at, Sum sum_at) {
  // Two long doubles, for a reference that is itself free of drift.
  long double exact = initial;
  long double rest = 0;
  Real previous = initial;
  for (int i = 0; i < static_cast<int>(count); i++) {
    const Real item = item_at(i);
    const Real sum = sum_at(i);
    const long double before = std::exchange(exact, exact + (rest + item));
    rest = (rest + item) - (exact - before);
    const bool is_near = std::abs(sum - exact) <= 3 * std::numeric_limits<Real>::epsilon() * exact;
    if (!is_near || (item == 0 ? sum != previous : sum < previous)) {
      return testing::AssertionFailure()
             << "item " << i << " is " << item << ", and takes " << previous << " by "
             << sum - previous << " to within " << sum - exact;
    }
    previous = sum;
  }
  return testing::AssertionSuccess();
}

// Several tiles, or several pages of chunks. On a GPU, several pages of tiles.
size_t long_size() { return is_on_cuda() ? 20'000'003 : 50'003; }

TEST(RunningSum, Basics) {
  for (const size_t n : {size_t{1}, size_t{35}, size_t{3000}, long_size()}) {
    const auto sums = blank<float>(n);
    inclusive_sum(upload(tabulate<float>(n, weight<float>)), sums);
    const std::vector<float> got = download(sums);
    EXPECT_TRUE(follows(n, 0.0F, weight<float>, [&](int i) { return got[i]; }));
  }
}

TEST(RunningSum, OfAProgramsOwnOperatorDoesNotDrift) {
  const size_t n = long_size();
  const auto sums = upload(std::vector(n, 0.1F));
  exclusive_scan(add, sums, sums, 0x1p24F);
  const std::vector<float> got = download(sums);
  EXPECT_EQ(got[0], 0x1p24F);
  EXPECT_TRUE(follows(n - 1, 0x1p24F, [](int) { return 0.1F; }, [&](int i) { return got[i + 1]; }));
}

// So many tiles of these fill more than one page of the board.
TEST(RunningSum, OfVectorsOfDoublesFollowsEachComponent) {
  const size_t n = is_on_cuda() ? 3'000'001 : 530'001;
  const auto tenth = [](int) { return 0.1; };
  const auto sums =
      upload(tabulate<double4>(n, [](int i) { return double4(weight<double>(i), 0.1); }));
  exclusive_sum(sums, sums, double4(5, 0));
  const std::vector<double4> got = download(sums);
  EXPECT_TRUE(follows(n - 1, 5.0, weight<double>, [&](int i) { return got[i + 1].x; }));
  EXPECT_TRUE(follows(n - 1, 0.0, tenth, [&](int i) { return got[i + 1].y; }));
}

TEST(RunningSum, OfSegmentsNeverStepsDownWithinOne) {
  const size_t n = long_size();
  const auto items =
      tabulate<Segment>(n, [](int i) { return Segment{weight<float>(i), i % 9001 == 0}; });
  const auto sums = upload(items);
  inclusive_scan(add_in_segments, sums, sums);
  const std::vector<Segment> got = download(sums);
  double exact = 0;
  for (size_t i = 0; i < n; i++) {
    exact = items[i].sum + (items[i].has_head ? 0 : exact);
    ASSERT_NEAR(got[i].sum, exact, exact * 1e-5) << i;
    ASSERT_TRUE(items[i].has_head || got[i].sum >= got[i - 1].sum) << i;
  }
}

TEST(RunningSum, KeepsInfinitiesAndNans) {
  constexpr int kItems = 3000;
  auto items = std::vector<float>(kItems, 1);
  items[100] = INFINITY;
  items[2000] = -INFINITY;
  const auto sums = upload(items);
  inclusive_sum(sums, sums);
  EXPECT_TRUE(holds(sums, [](int i) { return i < 100 ? i + 1.0 : i < 2000 ? INFINITY : NAN; }));
}

}  // namespace
}  // namespace freshet::test
