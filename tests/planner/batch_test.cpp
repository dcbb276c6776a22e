// Small independent calls run as one launch.
#include <thread>

#include "planner.h"
#include "support/streams.h"

namespace freshet::test {
namespace {

using brook::Stream;

int length_of(int k) { return 10 + static_cast<int>(scramble(k) % 91); }

std::vector<Stream<int>> lines(int count) {
  std::vector<Stream<int>> streams;
  for (int k = 0; k < count; k++) streams.push_back(upload(counting(length_of(k), k)));
  return streams;
}

TEST(Batch, DifferentKernelsAndLengthsFromManyThreads) {
  const auto streams = lines(2000);
  const Counters counters;
  std::vector<std::thread> threads;
  for (int first = 0; first < 4; first++) {
    threads.emplace_back([&, first] {
      for (int k = first; k < 2000; k += 4) {
        k % 3 == 0 ? times(streams[k], k, streams[k]) : increment(streams[k]);
      }
    });
  }
  for (std::thread& thread : threads) thread.join();
  EXPECT_EQ(counters.grown(&Stats::launches), 1);
  for (int k = 0; k < 2000; k++) {
    ASSERT_TRUE(holds(streams[k], [&](int i) { return k % 3 == 0 ? (i + k) * k : i + k + 1; }));
  }
  EXPECT_LE(counters.grown(&Stats::transfers), 3);
}

TEST(Batch, ThousandsOfChainsTakeALaunchForEachLevel) {
  const auto streams = lines(5000);
  const Counters counters;
  for (const Stream<int>& stream : streams) {
    const Stream<int> temporary = blank<int>(stream.size());
    times(stream, 2, temporary);
    increment(temporary);
    plus(temporary, stream, stream);
  }
  EXPECT_EQ(counters.grown(&Stats::launches), 3);
  for (int k = 0; k < 5000; k++) {
    ASSERT_TRUE(holds(streams[k], [&](int i) { return 3 * (i + k) + 1; }));
  }
}

TEST(Batch, DisjointDomainsOfOneMatrixAreIndependent) {
  constexpr int kRows = 3000;
  constexpr int kWidth = 40;
  const auto matrix = upload(counting(kRows * kWidth), kRows, kWidth);
  const Counters counters;
  for (int y = 0; y < kRows; y++) {
    const auto left = matrix.domain(int2(0, y), int2(20, y + 1));
    times(left, y, left);
    increment(matrix.domain(int2(20, y), int2(kWidth, y + 1)));
  }
  EXPECT_EQ(counters.grown(&Stats::launches), 1);
  EXPECT_TRUE(holds(matrix, [](int i) { return i % kWidth < 20 ? i * (i / kWidth) : i + 1; }));
}

TEST(Batch, TransfersOfDomainsDoNotComeBetweenCalls) {
  const auto streams = lines(200);
  std::vector<int> firsts(200);
  const Counters counters;
  for (int k = 0; k < 200; k++) {
    streams[k].domain(0, 1).read(&k);
    times(streams[k], 3, streams[k]);
    streams[k].domain(0, 1).write(&firsts[k], "async");
  }
  EXPECT_EQ(counters.grown(&Stats::launches), 1);
  EXPECT_EQ(firsts, tabulate<int>(200, [](int k) { return 3 * k; }));
}

TEST(Batch, OverlappingDomainsKeepTheirOrder) {
  const auto line = upload(counting(100));
  std::vector<int> want = counting(100);
  for (int k = 0; k < 90; k++) {
    plus(line.domain(k, k + 10), line.domain(k + 1, k + 11), line.domain(k + 1, k + 11));
    for (int i = k + 10; i > k; i--) want[i] = static_cast<int>(0U + want[i] + want[i - 1]);
  }
  EXPECT_TRUE(holds(line, want));
}

TEST(Batch, SmallGathersAndReductionsJoinIn) {
  const auto streams = lines(100);
  const auto ones = upload(std::vector<float>(100, 1), 10, 10);
  std::vector<Stream<float>> matrices;
  std::vector<Stream<int>> sums;
  const Counters counters;
  for (int k = 0; k < 100; k++) {
    const auto matrix = upload(counting<float>(100, k), 10, 10);
    product(matrix, ones, 10, matrices.emplace_back(blank<float>(10, 10)));
    int_sum(streams[k], sums.emplace_back(blank<int>(1)));
  }
  EXPECT_EQ(counters.grown(&Stats::launches), 1);
  for (int k = 0; k < 100; k++) {
    const int n = length_of(k);
    ASSERT_TRUE(holds(matrices[k], [&](int i) { return 10 * (i / 10 * 10 + k) + 45; }));
    ASSERT_TRUE(holds(sums[k], std::vector{n * k + n * (n - 1) / 2}));
  }
}

}  // namespace
}  // namespace freshet::test
