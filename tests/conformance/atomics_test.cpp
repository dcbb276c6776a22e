#include "atomics.h"

#include <algorithm>

#include "support/streams.h"

namespace freshet::test {
namespace {

template <class T>
std::vector<T> first_folds() {
  return {1, 2, 3, static_cast<T>(-1), 0, 6};
}

template <class T>
std::vector<T> folded(const std::vector<long>& values) {
  std::vector<T> r = first_folds<T>();
  for (const long wide : values) {
    const auto value = static_cast<T>(wide);
    r = {static_cast<T>(static_cast<ulong>(r[0]) + wide),
         std::min(r[1], value),
         std::max(r[2], value),
         r[3] & (value | 0x0f0),
         r[4] | (value & 0x555),
         r[5] ^ value};
  }
  return r;
}

TEST(Atomics, FoldEveryWidthAndSignIntoSeveralScatters) {
  const auto values =
      tabulate<long>(20000, [](int i) { return ulong{scramble(i)} << 32 | scramble(i + 20000); });
  const auto i32 = upload(first_folds<int>());
  const auto u32 = upload(first_folds<uint>());
  const auto i64 = upload(first_folds<long>());
  const auto u64 = upload(first_folds<ulong>());
  atomic_folds(upload(values), blank<int>(values.size()), i32, u32, i64, u64);
  EXPECT_TRUE(holds(i32, folded<int>(values)));
  EXPECT_TRUE(holds(u32, folded<uint>(values)));
  EXPECT_TRUE(holds(i64, folded<long>(values)));
  EXPECT_TRUE(holds(u64, folded<ulong>(values)));
}

TEST(Atomics, ReturnTheOldValue) {
  constexpr int kCount = 700;
  const auto r = blank<long4>(kCount);
  const auto narrow = blank<int>(2);
  const auto wide = blank<long>(2);
  atomic_tickets(r, narrow, wide);
  EXPECT_TRUE(holds(narrow, {kCount, kCount}));
  const std::vector<long4> tickets = download(r);
  for (int component = 0; component < 4; component++) {
    auto taken = tabulate<long>(kCount, [&](int i) { return tickets[i][component]; });
    // The last value to be exchanged stays behind.
    taken.push_back(component == 1 ? download(wide)[0] : kCount);
    std::ranges::sort(taken);
    EXPECT_EQ(taken, counting<long>(kCount + 1)) << component;
  }
}

TEST(Atomics, ReachMembersAndComponents) {
  const auto tallies = blank<Tally>(3, 2);
  const auto sums = blank<double>(3);
  atomic_parts(upload(counting(600)), blank<int>(600), tallies, sums);
  EXPECT_TRUE(holds(sums, {1.5, 0.25, 148.25}));
  const std::vector<Tally> got = download(tallies);
  for (int cell = 0; cell < 6; cell++) {
    float3 force(100, 50, 0);
    force[cell / 2] += 200;
    std::vector<ulong> bins(3);
    for (int a = 0; a < 600; a++) {
      if (a % 3 * 2 + a % 2 == cell) bins[std::min(a % 4, 2)] = a;
    }
    EXPECT_EQ(got[cell].count, 100);
    EXPECT_EQ(got[cell].force, force);
    EXPECT_EQ(std::vector<ulong>(got[cell].bins, got[cell].bins + 3), bins);
  }
}

TEST(Atomics, WorkOnSharedVariablesAndOnArraysPassedToSubKernels) {
  const auto r = blank<double4>(960);
  const auto histogram = blank<uint>(8);
  atomic_in_groups(upload(counting(960)), r, histogram);
  EXPECT_TRUE(holds(histogram, std::vector<uint>(8, 120)));
  EXPECT_TRUE(holds(r, [](int i) {
    const int first = i / 96 * 96;
    return double4(-0x1p32 * (first + 95), 48, 96 * first + 95 * 48, 11 + 2 * (i % 2));
  }));
}

}  // namespace
}  // namespace freshet::test
