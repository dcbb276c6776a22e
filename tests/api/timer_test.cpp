#include <freshet/timer.h>

#include <functional>

#include "api/kernels.h"
#include "support/streams.h"

namespace freshet::test {
namespace {

class Timing : public testing::Test {
 protected:
  static constexpr uint64_t kTurns = 10;
  static constexpr size_t kSize = 20000;  // too large to batch
  static constexpr uint64_t kBytes = kSize * sizeof(float);

  void SetUp() override {
    if (backend_name() == std::string("check")) GTEST_SKIP() << "check runs every call singly";
  }

  // Reads the counters without waiting, so that the timer must have waited.
  static Stats work_of(const std::function<void()>& turn) {
    const Timer timer;
    const Stats before = stats();
    for (uint64_t i = 0; i < kTurns; i++) turn();
    timer.seconds();
    return {.launches = stats().launches - before.launches,
            .bytes_stored = stats().bytes_stored - before.bytes_stored};
  }

  const Kernel scale = sample_kernel("scale");
  brook::Stream<float> x = upload(counting<float>(kSize));
  brook::Stream<float> y{kSize};
  brook::Stream<float> z{kSize};
};

TEST_F(Timing, ARepeatedCallRunsEveryTimeButOnlyUnderATimer) {
  EXPECT_EQ(work_of([&] { scale(x, 2, y); }).launches, kTurns);
  const Counters counters;
  for (uint64_t i = 0; i < kTurns; i++) scale(x, 2, y);
  EXPECT_EQ(counters.grown(&Stats::launches), 1U);
}

TEST_F(Timing, ResultsThatAreDestroyedOrReplacedAreComputed) {
  const std::vector<float> zeros(kSize);
  EXPECT_EQ(work_of([&] { scale(x, 2, brook::Stream<float>{kSize}); }).launches, kTurns);
  EXPECT_EQ(work_of([&] { scale(x, 2, y), y.read(zeros); }).launches, kTurns);
  EXPECT_EQ(work_of([&] { scale(x, 2, y), y.assign(x); }).launches, kTurns);
}

TEST_F(Timing, AChainStillFusesAfterItsFirstTurns) {
  const Stats work = work_of([&] { scale(x, 2, y), scale(y, 3, z); });
  EXPECT_GE(work.launches, kTurns);
  EXPECT_LE(work.launches, kTurns + 1);
  EXPECT_LE(work.bytes_stored, (kTurns + 1) * kBytes);
  EXPECT_TRUE(holds(z, [](int i) { return 6 * i; }));
}

TEST_F(Timing, ALoopThatFeedsItselfIsPlannedAsEver) {
  const auto turn = [&] { sample_kernel("advance")(x, y, z), streamSwap(x, y); };
  const Counters counters;
  for (uint64_t i = 0; i < kTurns; i++) turn();
  const uint64_t untimed = counters.grown(&Stats::launches);
  EXPECT_LT(untimed, kTurns);
  EXPECT_EQ(work_of(turn).launches, untimed);
}

}  // namespace
}  // namespace freshet::test
