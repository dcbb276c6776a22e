// A loop over many small streams is checked against its earlier turns, and may leave them anywhere.
#include "recorder.h"
#include "support/streams.h"

namespace freshet::test {
namespace {

constexpr int kCalls = 40;

class Replays : public testing::Test {
 protected:
  using Floats = brook::Stream<float>;

  void SetUp() override {
    if (std::string_view(backend_name()) == "check") GTEST_SKIP();
    for (int k = 0; k < kCalls; k++) {
      x.push_back(upload(counting<float>(k + 1)));
      y.push_back(blank<float>(k + 1));
    }
  }

  void calls(float a, int first = 0, int last = kCalls) {
    for (int k = first; k < last; k++) axpy(a, x[k], x[k], y[k]);
  }
  void settle() {
    for (int turn = 0; turn < 6; turn++) {
      calls(0);
      brook::finish();
    }
  }
  testing::AssertionResult is_scaled(int k, float by) {
    return holds(y[k], [&](int i) { return by * static_cast<float>(i); });
  }

  std::vector<Floats> x, y;
};

TEST_F(Replays, ASteadyTurnIsReplayedWithItsNewScalars) {
  settle();
  const Counters counters;
  calls(4);
  EXPECT_EQ(counters.grown(&Stats::calls_replayed), kCalls);
  EXPECT_EQ(counters.grown(&Stats::launches), 1);
  for (int k = 0; k < kCalls; k++) EXPECT_TRUE(is_scaled(k, 5));
}

TEST_F(Replays, SoIsOneThatTransfersEveryStream) {
  const Counters counters;
  for (int turn = 0; turn < 8; turn++) {
    for (int k = 0; k < kCalls; k++) {
      x[k].read(counting<float>(k + 1, turn));
      set_to(static_cast<float>(k * turn), y[k]);
    }
    for (int k = 0; k < kCalls; k++) EXPECT_TRUE(holds(y[k], [&](int) { return k * turn; }));
  }
  if (std::string_view(backend_name()) == "opencl") return;  // its kernels cannot reach the host
  EXPECT_GE(counters.grown(&Stats::calls_replayed), 2 * kCalls);
}

TEST_F(Replays, ATurnMayBeCutShortOrGoAnotherWay) {
  settle();
  calls(1, 0, 10);
  EXPECT_TRUE(is_scaled(9, 2));
  EXPECT_TRUE(is_scaled(10, 1));
  settle();
  calls(2, 0, 20);
  axpy(1, y[3], x[3], y[3]);
  calls(2, 20);
  EXPECT_TRUE(is_scaled(3, 4));
  EXPECT_TRUE(is_scaled(kCalls - 1, 3));
}

TEST_F(Replays, AStreamMayChangeOrGoWhileItsCallWaits) {
  settle();
  calls(1);
  x[5].read(std::vector<float>(6));
  y.pop_back();
  EXPECT_TRUE(is_scaled(5, 2));
}

TEST_F(Replays, AnErrorStillTravels) {
  settle();
  x[7].read(nullptr);
  calls(1);
  EXPECT_EQ(y[7].error(), brook::BR_ERROR_READ);
  EXPECT_TRUE(is_scaled(8, 2));
}

}  // namespace
}  // namespace freshet::test
