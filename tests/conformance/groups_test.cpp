#include "groups.h"

#include "support/streams.h"

namespace freshet::test {
namespace {

TEST(Groups, AreRunsInRowMajorOrderAndTheLastMayBeShort) {
  const auto r = blank<int4>(7, 19);
  group_places(r);
  EXPECT_TRUE(holds(r, [](int i) { return int4(i % 48, i % 19, i / 19, 1); }));
}

TEST(Groups, ShareMemoryAcrossABarrier) {
  const auto element = [](int i) { return float4(i, -i, 2 * i, 0.5F); };
  const auto r = blank<float4>(320);
  group_reverse(upload(tabulate<float4>(320, element)), r);
  EXPECT_TRUE(holds(r, [&](int i) { return element(i ^ 63); }));
}

TEST(Groups, MeetInLoopsOfSubKernels) {
  const auto r = blank<int>(3072);
  group_sums(upload(counting(3072)), r);
  EXPECT_TRUE(holds(r, [](int i) { return i / 1024 * 1024 * 1024 + 1023 * 512; }));
}

TEST(Groups, ShareStructsScalarsAndArraysOfTwoAxes) {
  const auto r = blank<double4>(100);
  group_transpose(upload(counting(100)), r);
  EXPECT_TRUE(holds(r, [](int i) {
    const int first = i / 20 * 20;
    const int from = first + i % 4 * 5 + i % 20 / 4;
    return double4(from + from % 2, from + 0.5, -from, first);
  }));
}

TEST(Groups, SeeEachOthersScattersAfterABarrier) {
  const auto relay = blank<int>(200);
  const auto r = blank<int>(200);
  group_relay(upload(counting(200, 7)), relay, r);
  EXPECT_TRUE(holds(relay, counting(200, 7)));
  EXPECT_TRUE(holds(r, [](int i) { return 7 + i / 40 * 40 + (i + 1) % 40; }));
}

TEST(Groups, ExchangeValuesWithinWarpsAndGetZerosFromMissingMembers) {
  constexpr int kCount = 107;
  const auto value = [](int i) { return i < kCount ? i + 1 : 0; };
  const auto r = blank<int4>(kCount);
  const auto wide = blank<double4>(kCount);
  group_exchange(upload(counting(kCount, 1)), r, wide);
  EXPECT_TRUE(holds(r, [&](int i) {
    const int warp = i / 32 * 32;
    uint32_t votes = 0;
    for (int lane = 0; lane < 32 && warp + lane < kCount; lane++)
      votes |= value(warp + lane) % 3 == 0 ? 1U << lane : 0;
    return int4(value(warp + 3), value(warp + (i + 1) % 32), value(i ^ 5), static_cast<int>(votes));
  }));
  EXPECT_TRUE(holds(wide, [&](int i) {
    const int theirs = value(i ^ 1);
    return double4(-theirs, theirs == 0 ? 0 : theirs + 0.25, -theirs, theirs % 2);
  }));
}

}  // namespace
}  // namespace freshet::test
