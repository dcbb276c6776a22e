// Temporaries cost no launch and no memory traffic, and are still right when asked for.
#include <numeric>

#include "planner.h"
#include "support/streams.h"

namespace freshet::test {
namespace {

using brook::Stream;

constexpr int kLength = 20'000;
constexpr uint64_t kBytes = kLength * sizeof(int);

class Fusion : public testing::Test {
 protected:
  Stream<int> a = upload(counting(kLength));
  Stream<int> t = blank<int>(kLength);
  Stream<int> u = blank<int>(kLength);
  Counters counters;

  uint64_t launches() const { return counters.grown(&Stats::launches); }
  uint64_t stored() const { return counters.grown(&Stats::bytes_stored); }
};

TEST_F(Fusion, ATemporaryInScopeIsNotStoredUntilItIsAskedFor) {
  times(a, 3, t);
  plus(t, a, u);
  EXPECT_TRUE(holds(u, [](int i) { return 4 * i; }));
  EXPECT_EQ(launches(), 1);
  EXPECT_EQ(stored(), kBytes);
  EXPECT_TRUE(holds(t, [](int i) { return 3 * i; }));
  EXPECT_EQ(launches(), 2);
}

TEST_F(Fusion, AChainOfMixedTypesEndsInItsReduction) {
  const auto bytes = blank<uchar>(kLength);
  const auto halves = blank<double>(kLength);
  times(a, 7, t);
  to_byte(t, bytes);
  halve(bytes, halves);
  double sum = 0;
  real_sum(halves, sum);
  const auto want = tabulate<double>(kLength, [](int i) { return 7 * i % 256 * 0.5; });
  EXPECT_EQ(sum, std::accumulate(want.begin(), want.end(), 0.0));
  EXPECT_EQ(launches(), 1);
  EXPECT_EQ(stored(), sizeof sum);
  EXPECT_TRUE(holds(halves, want));
}

TEST_F(Fusion, DestroyedAndLeakedTemporariesAreNotStored) {
  static auto& leaked = *new std::vector<Stream<int>>;
  for (int round = 0; round < 50; round++) {
    const Stream<int> destroyed = blank<int>(kLength);
    times(a, round, destroyed);
    times(destroyed, 2, leaked.emplace_back(blank<int>(kLength)));
    plus(leaked.back(), a, u);
    u.finish();
  }
  EXPECT_EQ(launches(), 50);
  EXPECT_EQ(stored(), 50 * kBytes);
  EXPECT_TRUE(holds(leaked[7], [](int i) { return 14 * i; }));
}

TEST_F(Fusion, SiblingsShareALaunch) {
  times(a, 2, t);
  times(a, 5, u);
  EXPECT_EQ(launches(), 1);
  EXPECT_TRUE(holds(t, [](int i) { return 2 * i; }));
  EXPECT_TRUE(holds(u, [](int i) { return 5 * i; }));
}

TEST_F(Fusion, AnOutputThatNobodyHoldsIsNotStored) {
  both(a, blank<int>(kLength), u);
  EXPECT_EQ(stored(), kBytes);
  EXPECT_TRUE(holds(u, [](int i) { return i * i; }));
}

TEST_F(Fusion, WorkThatNobodyCanObserveIsDropped) {
  times(a, 2, blank<int>(kLength));
  assigns_nothing(a, t);
  assigns_nothing(resampled(a), blank<int>(1 << 15, 1 << 15));
  times(a, 2, u);
  u.read(counting(kLength, 5).data());
  EXPECT_EQ(launches(), 0);
  EXPECT_TRUE(holds(u, counting(kLength, 5)));
}

TEST_F(Fusion, ARecipeKeepsTheInputThatItWasMadeFrom) {
  times(a, 3, t);
  plus(t, a, u);
  u.finish();
  poke(9, -1, a);
  a.domain(0, 4).read(counting(4, 100).data());
  increment(a);
  EXPECT_EQ(download(a)[9], 0);
  a.read(counting(kLength, 1).data());
  EXPECT_TRUE(holds(t, [](int i) { return 3 * i; }));
}

TEST_F(Fusion, ATemporaryThatIsAlwaysWantedAgainIsSoonStoredAtOnce) {
  const Stream<int> b = upload(counting(kLength));
  for (int round = 0; round < 10; round++) {
    int sum = 0;
    plus(a, b, t);
    int_sum(t, sum);
    plus(t, a, u);
    u.finish();
  }
  EXPECT_EQ(launches(), 20);
  EXPECT_EQ(stored(), 10 * (2 * kBytes + sizeof(int)));
  EXPECT_TRUE(holds(u, [](int i) { return 3 * i; }));
}

TEST_F(Fusion, ButACheapFunctionOfOneStreamIsComputedAgain) {
  for (int round = 0; round < 10; round++) {
    int sum = 0;
    times(a, round, t);
    int_sum(t, sum);
    plus(t, a, u);
    u.finish();
  }
  EXPECT_EQ(launches(), 20);
  EXPECT_EQ(stored(), 10 * (kBytes + sizeof(int)));
  EXPECT_TRUE(holds(u, [](int i) { return 10 * i; }));
}

TEST_F(Fusion, AFarGatherNeedsItsProducerStored) {
  times(a, 2, t);
  paired(t, u);
  increment(u);
  EXPECT_TRUE(holds(u, [](int i) { return 2 * std::min(i ^ 16, kLength - 1) + 1; }));
  EXPECT_EQ(launches(), 2);
}

TEST_F(Fusion, ALargeMatrixProductIsNotTiedToAReduction) {
  const auto ones = upload(std::vector<float>(128 * 128, 1), 128, 128);
  const auto result = blank<float>(128, 128);
  float sum = 0;
  product(ones, ones, 128, result);
  float_sum(result, sum);
  EXPECT_EQ(sum, 128 * 128 * 128);
  EXPECT_EQ(launches(), 2);
}

TEST_F(Fusion, ALoopThatGathersWhereItsInputSaysHasNothingToShareAndSoFuses) {
  constexpr int kCount = 128 * 128;
  const auto totals = blank<int>(kCount);
  int sum = 0;
  add_run(upload(std::vector(kCount, 2)), upload(counting(8)), 3, totals);
  int_sum(totals, sum);
  EXPECT_EQ(sum, kCount * (2 + 3 + 4));
  EXPECT_EQ(launches(), 1);
}

TEST_F(Fusion, LongChainsOfDistinctStreamsSplitSilently) {
  std::vector<Stream<int>> terms;
  for (int k = 0; k < 600; k++) terms.push_back(upload(counting(kLength, k)));
  for (int k = 0; k < 300; k++) {
    plus(t, terms[k], t);
    plus(u, terms[300 + k], u);
  }
  EXPECT_TRUE(holds(t, [](int i) { return 300 * i + 299 * 150; }));
  EXPECT_TRUE(holds(u, [](int i) { return 300 * (i + 300) + 299 * 150; }));
  EXPECT_LE(launches(), 50);
}

TEST_F(Fusion, EveryRepeatCountSharesAFewKernels) {
  int total = 0;
  for (int n = 1; n <= 200; n++) {
    for (int k = 0; k < n; k++) counted_repeats(a, n + k, a);
    total += n * n + n * (n - 1) / 2;
    a.finish();
  }
  EXPECT_TRUE(holds(a, counting(kLength, total)));
  EXPECT_LE(counters.grown(&Stats::compiles), 8);
  EXPECT_LE(launches(), 200 * 9);
}

TEST_F(Fusion, NewLengthsAndScalarsShareAFewKernels) {
  for (int n = 1; n <= 200; n++) {
    const Stream<int> line = upload(counting(n * n));
    counted_lengths(line, n, line);
    ASSERT_TRUE(holds(line, counting(n * n, -n)));
  }
  EXPECT_LE(counters.grown(&Stats::compiles), 3);
}

}  // namespace
}  // namespace freshet::test
