// A collective is one call of the graph, and atomics on small targets fuse with their producers.
#include <freshet/collectives.h>
#include <freshet/timer.h>

#include "planner.h"
#include "support/streams.h"

namespace freshet::test {
namespace {

using brook::Stream;

class CollectiveNodes : public testing::Test {
 protected:
  static constexpr int kItems = 20'480;

  Stream<int> items = upload(counting(kItems));
  Stream<int> other = blank<int>(kItems);
  Stream<uchar> bytes = blank<uchar>(kItems);
  Stream<unsigned> counts = blank<unsigned>(256);
  Counters counters;
};

TEST_F(CollectiveNodes, AreDroppedIfNobodyLooks) {
  inclusive_sum(items, other);
  sort(other);
  times(items, 2, other);
  EXPECT_TRUE(holds(other, [](int i) { return 2 * i; }));
  EXPECT_EQ(counters.grown(&Stats::calls), 3);
  EXPECT_EQ(counters.grown(&Stats::launches), 1);
}

TEST_F(CollectiveNodes, AreReplayedWithNewScalars) {
  for (int initial = 0; initial < 4; initial++) {
    exclusive_sum(items, other, initial);
    EXPECT_TRUE(holds(other, [&](int i) { return initial + i * (i - 1) / 2; }));
  }
  EXPECT_LE(counters.grown(&Stats::plans_made), 1);
  EXPECT_GE(counters.grown(&Stats::plans_replayed), 3);
}

TEST_F(CollectiveNodes, AHistogramFusesWithItsProducers) {
  times(items, 3, other);
  to_byte(other, bytes);
  histogram(bytes, counts);
  EXPECT_TRUE(holds(counts, [](int) { return kItems / 256; }));
  EXPECT_EQ(counters.grown(&Stats::launches), 2);  // the first clears the counts
  EXPECT_LT(counters.grown(&Stats::bytes_stored), kItems);
  EXPECT_TRUE(holds(bytes, [](int i) { return 3 * i; }));
}

TEST_F(CollectiveNodes, AreKeptByATimerAndStillFuse) {
  const Timer timer;
  for (int turn = 0; turn < 5; turn++) {
    to_byte(items, bytes);
    histogram(bytes, counts);
  }
  EXPECT_GE(counters.grown(&Stats::calls_fused), 2 * 4);
}

// The loop would otherwise keep the histogram away. The width is a fact of the plan.
TEST_F(CollectiveNodes, ALoopOverShortRowsTakesAHistogramAlong) {
  const auto rows =
      upload(tabulate<int>(size_t{kItems} * 12, [](int i) { return i / 12 % 2; }), kItems, 12);
  const auto table = upload(counting(4));
  for (const int width : {8, 12}) {
    const Counters turn;
    best_score(rows, table, width, other);
    histogram(other, counts);
    EXPECT_TRUE(
        holds(counts, [&](int bin) { return bin == 0 || bin == 3 * width ? kItems / 2 : 0; }));
    EXPECT_EQ(turn.grown(&Stats::calls_fused), 2);
  }
}

// Many instances, so that the bins have private copies.
TEST_F(CollectiveNodes, AnAtomicOutOfRangeIsStillAnError) {
  const auto bins = blank<int>(100);
  const auto key_of = [](int i) { return i == 7777 ? 100 : i == 7778 ? -1 : i % 80; };
  count_into(upload(tabulate<int>(kItems, key_of)), bins);
  bins.finish();
  EXPECT_NE(bins.error(), brook::BR_NO_ERROR);
  EXPECT_NE(std::string(bins.errorLog()).find("is outside its <100>"), std::string::npos);
  EXPECT_TRUE(holds(bins, [](int bin) {
    return bin >= 80 ? 0 : kItems / 80 - (bin == 7777 % 80 || bin == 7778 % 80 ? 1 : 0);
  }));
}

}  // namespace
}  // namespace freshet::test
