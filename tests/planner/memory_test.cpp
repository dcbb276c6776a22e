// Planning holds little memory. A peak belongs to the process, so each test gets one of its own.
#include "planner.h"
#include "support/streams.h"

namespace freshet::test {
namespace {

using brook::Stream;

constexpr uint64_t kMiB = 1 << 20;
constexpr int kTemporary = 2 * kMiB;  // elements
constexpr int kTrips = 60;

uint64_t peak() { return stats().peak_device_bytes; }

TEST(Memory, UploadsThatAreAddedAndDroppedDoNotPileUp) {
  constexpr int kLength = 16 * kMiB;
  const std::vector<int> ones(kLength, 1);
  const auto sum = blank<int>(kLength);
  for (int k = 0; k < 24; k++) plus(sum, upload(ones), sum);
  EXPECT_TRUE(holds(sum, std::vector<int>(kLength, 24)));
  EXPECT_LE(peak(), 6 * 64 * kMiB);
}

TEST(Memory, RecipesDoNotPinMoreThanTheyWouldTake) {
  constexpr int kLength = 16 * kMiB;
  const std::vector<int> ones(kLength, 1);
  std::vector<Stream<uchar>> kept;
  for (int k = 0; k < 12; k++) {
    to_byte(upload(ones), kept.emplace_back(blank<uchar>(kLength)));
    const auto halves = blank<double>(kLength);
    double sum = 0;
    halve(kept.back(), halves);
    real_sum(halves, sum);
    ASSERT_EQ(sum, kLength / 2);
  }
  EXPECT_LE(peak(), (2 * 12 * 16 + 256) * kMiB);
  EXPECT_TRUE(holds(kept[3], std::vector<uchar>(kLength, 1)));
}

TEST(Memory, SmallReadersDoNotKeepLargeTemporariesWaiting) {
  const auto source = upload(counting(kTemporary));
  const auto lasts = blank<int>(kTrips);
  const auto temporary = blank<int>(kTemporary);
  for (int k = 0; k < kTrips; k++) {
    times(source, k, temporary);
    reversed(temporary, lasts.domain(k, k + 1));
  }
  EXPECT_TRUE(holds(lasts, [](int k) { return k * (kTemporary - 1); }));
  EXPECT_LE(peak(), 256 * kMiB);
}

TEST(Memory, AnAccumulatorDoesNotWaitForAllOfItsTerms) {
  const auto source = upload(std::vector<int>(kTemporary, 1));
  const auto sum = blank<int>(kTemporary);
  for (int k = 0; k < kTrips; k++) {
    const auto term = blank<int>(kTemporary);
    const auto moved = blank<int>(kTemporary);
    times(source, k, term);
    paired(term, moved);
    plus(sum, moved, sum);
  }
  EXPECT_TRUE(holds(sum, std::vector<int>(kTemporary, kTrips * (kTrips - 1) / 2)));
  EXPECT_LE(peak(), 256 * kMiB);
}

TEST(Memory, SlabsServeOneLengthAfterAnother) {
  for (int length = 2000; length < 16'000; length += length / 8) {
    std::vector<Stream<int>> streams;
    while (streams.size() * length < 8 * kMiB) {
      streams.push_back(blank<int>(length));
      increment(streams.back());
    }
    ASSERT_TRUE(holds(streams.front(), std::vector<int>(length, 1)));
    ASSERT_TRUE(holds(streams.back(), std::vector<int>(length, 1)));
  }
  EXPECT_LE(peak(), 256 * kMiB);
}

TEST(Memory, ALaunchThatMakesThePoolShrinkIsStillWaitedFor) {
  const auto last = blank<int>(1);
  {
    const auto large = blank<int>(60 * kMiB);
    increment(large);
    reversed(large, last);
  }
  const auto result = blank<int>(kTemporary);
  times(last, 7, result);
  EXPECT_TRUE(holds(result, std::vector<int>(kTemporary, 7)));
}

}  // namespace
}  // namespace freshet::test
