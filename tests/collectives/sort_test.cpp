#include <freshet/collectives.h>

#include <algorithm>
#include <array>
#include <limits>

#include "collectives/sizes.h"
#include "support/streams.h"

namespace freshet::test {
namespace {

// Sorts the keys with their places, and compares with the standard library.
template <class Key, class Less>
void expect_stable(const std::vector<Key>& keys, Less less, Order order = kAscending,
                   unsigned bits = 0) {
  std::vector<int> want = counting(keys.size());
  const auto sorted = upload(keys);
  const auto places = upload(want);
  sort_by_key(sorted, places, order, bits);
  std::ranges::stable_sort(want, less, [&](int place) { return keys[place]; });
  EXPECT_TRUE(holds(places, want));
  EXPECT_TRUE(holds(sorted, [&](int i) { return keys[want[i]]; }));
}

// Each occurs several times.
template <class Key>
std::vector<Key> random_keys(size_t count) {
  return tabulate<Key>(count, [&](int i) {
    const uint32_t which = scramble(i) % (count / 3 + 1);
    return uint64_t{scramble(which)} << 32 | scramble(~which);
  });
}

TEST(Sort, Basics) {
  for (const size_t n : sizes()) {
    std::vector<int> keys = random_keys<int>(n);
    keys.back() = INT32_MAX;
    const auto sorted = upload(keys);
    sort(sorted);
    std::ranges::sort(keys);
    EXPECT_TRUE(holds(sorted, keys));
  }
}

TEST(Sort, IsStableInEitherOrder) {
  expect_stable(random_keys<unsigned>(ample_size()), std::less());
  expect_stable(random_keys<int>(ample_size()), std::greater(), kDescending);
  expect_stable(std::vector(ample_size(), UINT32_MAX), std::less());
}

TEST(Sort, TakesLongAndShortKeys) {
  expect_stable(random_keys<long>(ample_size()), std::less());
  expect_stable(random_keys<ulong>(100), std::greater(), kDescending);
  expect_stable(random_keys<signed char>(1000), std::less());
}

TEST(Sort, LooksOnlyAtTheBitsThatCount) {
  const auto keys = random_keys<unsigned>(ample_size());
  for (const unsigned bits : {5, 19}) {
    const unsigned mask = (1U << bits) - 1;
    expect_stable(
        keys, [&](unsigned a, unsigned b) { return (a & mask) < (b & mask); }, kAscending, bits);
  }
}

template <class Real>
void expect_reals_in_order() {
  using Limits = std::numeric_limits<Real>;
  const std::array<Real, 8> special = {0.0,
                                       -0.0,
                                       Limits::infinity(),
                                       -Limits::infinity(),
                                       Limits::quiet_NaN(),
                                       -Limits::quiet_NaN(),
                                       Limits::denorm_min(),
                                       Limits::lowest()};
  const auto keys = tabulate<Real>(3000, [&](int i) {
    return i % 5 == 0 ? special[scramble(i) % special.size()]
                      : static_cast<int>(scramble(i)) / Real{7};
  });
  expect_stable(keys, [](Real a, Real b) { return std::isnan(b) ? !std::isnan(a) : a < b; });
  expect_stable(
      keys, [](Real a, Real b) { return std::isnan(b) ? !std::isnan(a) : a > b; }, kDescending);
}

TEST(Sort, PutsNaNsLastAndTakesTheZerosAsEqual) {
  expect_reals_in_order<float>();
  expect_reals_in_order<double>();
}

template <class Value>
void expect_values_follow() {
  const int n = 2001;
  const auto value = [](int key) {
    return Value{static_cast<uchar>(key), 1, static_cast<uchar>(key >> 8)};
  };
  const auto keys = upload(tabulate<int>(n, [](int i) { return i * 7 % n; }));
  const auto values = upload(tabulate<Value>(n, [&](int i) { return value(i * 7 % n); }), 3, 667);
  sort_by_key(keys, values);
  EXPECT_TRUE(holds(keys, counting(n)));
  EXPECT_TRUE(holds(values, value));
}

TEST(Sort, MovesValuesOfAnyType) {
  expect_values_follow<std::array<uchar, 3>>();
  expect_values_follow<std::array<long, 9>>();
}

TEST(Sort, LeavesWhatIsOutsideADomain) {
  const auto grid = upload(std::vector{9, 8, 7, 6, 5, 4, 3, 2, 1}, 3, 3);
  sort(grid.domain(int2(1, 1), int2(3, 3)));
  EXPECT_TRUE(holds(grid, std::vector{9, 8, 7, 6, 1, 2, 3, 4, 5}));
  const auto line = upload(std::vector{0, 3, 1, 2, 30, 10, 20});
  sort_by_key(line.domain(1, 4), line.domain(4, 7));
  EXPECT_TRUE(holds(line, std::vector{0, 1, 2, 3, 10, 20, 30}));
}

TEST(Sort, NamesMistakesAndLosesNothing) {
  const auto keys = upload(std::vector{3, 1, 2});
  const auto expect_refused = [&](const char* log) {
    EXPECT_EQ(keys.error(), brook::BR_ERROR_INVALID_PARAMATER);
    const std::string got = keys.errorLog();
    EXPECT_NE(got.find(log), std::string::npos) << got;
  };
  const auto values = blank<int>(2);
  sort_by_key(keys, values);
  expect_refused("sort_by_key: 'values' has 2 elements, but 'keys' has 3");
  EXPECT_NE(values.error(), brook::BR_NO_ERROR);
  sort_by_key(keys, keys);
  expect_refused("'values' overlaps 'keys'");
  sort(keys, kAscending, 33);
  expect_refused("int keys cannot be sorted by their low 33 bits");
  EXPECT_TRUE(holds(keys, std::vector{3, 1, 2}));
}

}  // namespace
}  // namespace freshet::test
