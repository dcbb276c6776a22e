// A loop that waits for small results runs ahead of the host, and nothing but the counters shows
// it.
#include <algorithm>
#include <cmath>

#include "recorder.h"
#include "support/streams.h"

namespace freshet::test {
namespace {

constexpr int kPoints = 300;
constexpr int kTurns = 200;

class RunningAhead : public testing::Test {
 protected:
  void SetUp() override {
    if (std::string_view(backend_name()) == "check") GTEST_SKIP();
    // Earlier tests may have guessed wrong, or found that it did not pay.
    for (int i = 0; i < 1500; i++) {
      float sum = 0;
      set_to(static_cast<float>(i), spare);
      total(spare, sum);
    }
  }

  std::vector<float> want = tabulate<float>(kPoints, [](int i) { return scramble(i) % 100; });
  brook::Stream<float> now = upload(want), next = upload(want), spare{kPoints};
};

TEST_F(RunningAhead, TwoSumsThatNeedNoNewScalarShareAWait) {
  const Counters counters;
  for (int turn = 0; turn < kTurns; turn++) {
    float sum = 0, squares = 0;
    set_to(static_cast<float>(turn), now);
    total(now, sum);
    times(now, now, spare);
    total(spare, squares);
    ASSERT_EQ(sum, kPoints * turn);
    ASSERT_EQ(squares, kPoints * turn * turn);
  }
  EXPECT_GE(counters.grown(&Stats::calls_run_ahead), 4 * (kTurns - 4));
  EXPECT_TRUE(holds(spare, [](int) { return (kTurns - 1) * (kTurns - 1); }));
}

TEST_F(RunningAhead, ALoopThatEndsEarlyLeavesWhatItWouldHave) {
  const brook::Stream<float> changes{kPoints - 2};
  std::vector<float> before;
  const Counters counters;
  for (int turn = 0; turn < kTurns + 3; turn++) {
    float change = 0;
    relax(now, next.domain(1, kPoints - 1));
    distance_of(next.domain(1, kPoints - 1), now.domain(1, kPoints - 1), changes);
    highest(changes, change);
    streamSwap(now, next);

    before = want;
    float most = 0;
    for (int i = 1; i < kPoints - 1; i++) {
      want[i] = 0.5F * (before[i - 1] + before[i + 1]);
      most = std::max(most, std::abs(want[i] - before[i]));
    }
    ASSERT_EQ(change, most);
  }
  EXPECT_TRUE(holds(now, want));
  EXPECT_TRUE(holds(next, before));
  EXPECT_TRUE(holds(changes, [&](int i) { return std::abs(want[i + 1] - before[i + 1]); }));
  EXPECT_GT(counters.grown(&Stats::calls_run_ahead), 2 * kTurns);
}

TEST_F(RunningAhead, NeverThroughTurnsThatOnlyRepeatEachOther) {
  const Counters counters;
  for (int turn = 0; turn < kTurns; turn++) {
    float sum = 0;
    times(now, now, spare);
    total(spare, sum);
  }
  EXPECT_EQ(counters.grown(&Stats::calls_run_ahead), 0);
  EXPECT_GE(counters.grown(&Stats::launches), kTurns);
}

TEST_F(RunningAhead, NeverOfAKernelThatLoopsOrScatters) {
  const brook::Stream<float> one = upload(std::vector{1.0F});
  for (const bool scatters : {false, true}) {
    const Counters counters;
    for (int turn = 0; turn < 20; turn++) {
      float sum = 0;
      set_to(static_cast<float>(turn), now);
      total(now, sum);
      scatters ? put(0, 1, one, spare) : count_down(now, spare);
      total(spare, sum);
    }
    EXPECT_EQ(counters.grown(&Stats::calls_run_ahead), 0);
  }
}

}  // namespace
}  // namespace freshet::test
