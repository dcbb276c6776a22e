// A program behaves as if each call ran alone, in order, to completion.
#include "ordering.h"

#include <algorithm>
#include <thread>

#include "common.h"
#include "support/streams.h"

namespace freshet::test {
namespace {

// Spans many groups and threads, so that a race has room to show.
constexpr int kLarge = 100003;

TEST(Outputs, StartAsZerosEvenInReusedMemory) {
  for (const int length : {10, kLarge}) {
    upload(std::vector(length, -1)).finish();
    EXPECT_TRUE(holds(blank<int>(length), std::vector(length, 0)));
    upload(std::vector(length, -1)).finish();
    const auto r = blank<int>(length);
    increase(5, r);
    EXPECT_TRUE(holds(r, std::vector(length, 5)));
  }
}

TEST(Outputs, KeepTheirContentsWhereUnassigned) {
  const auto text = tabulate<ushort>(4099, [](int i) { return scramble(i) % 5; });
  const auto letters = upload(text);
  const auto flow = upload(counting(4099));
  for (const ushort letter : {1, 3, 1}) reward_matches(letters, letter, flow);
  EXPECT_TRUE(
      holds(flow, [&](int i) { return i + 2000 * (text[i] == 1) + 1000 * (text[i] == 3); }));
}

TEST(Outputs, KeepUnassignedComponents) {
  const auto r = upload(tabulate<int4>(99, [](int i) { return int4(i, -1, -2, -3); }));
  touch_components(upload(counting(99)), r);
  EXPECT_TRUE(holds(r, [](int i) { return int4(i, 2 * i, -2, i % 2 ? 0 : -3); }));
}

TEST(Outputs, SurviveAKernelThatAssignsNothing) {
  const auto r = upload(counting(9));
  assign_nothing(blank<int>(9), r);
  EXPECT_TRUE(holds(r, counting(9)));
}

TEST(Outputs, MayComeBeforeTwentyEightOtherParameters) {
  const auto s = [](int value) { return upload(std::vector(5, value)); };
  const auto r = blank<int>(5);
  many_parameters(r, s(1), s(2), s(3), s(4), s(5), s(6), s(7), 8, 9, 10, 11, 12, 13, 14, s(15),
                  s(16), s(17), s(18), s(19), s(20), s(21), 22, 23, 24, 25, 26, 27, 28);
  unsigned total = 0;
  for (unsigned value = 1; value <= 28; value++) total = total * 3 + value;
  EXPECT_TRUE(holds(r, [&](int) { return total; }));
}

TEST(Aliasing, AnInputMayBeTheOutput) {
  const auto a = upload(counting(kLarge));
  add(a, a, a);
  EXPECT_TRUE(holds(a, [](int i) { return 2 * i; }));
}

TEST(Aliasing, InputsKeepTheirValuesAfterAnOutputIsAssigned) {
  const auto a = upload(counting(kLarge));
  const auto b = upload(counting(kLarge, 7));
  write_then_read(a, b, a, b);
  EXPECT_TRUE(holds(a, counting(kLarge, 7)));
  EXPECT_TRUE(holds(b, counting(kLarge)));
}

TEST(Aliasing, AGatherSeesTheStreamAsItWasBeforeTheCall) {
  const auto a = upload(counting(kLarge));
  for (int step = 0; step < 3; step++) shift_right(a, a);
  EXPECT_TRUE(holds(a, [](int i) { return std::max(i - 3, 0); }));
}

TEST(Aliasing, OverlappingDomainsActLikeMemmove) {
  const auto a = upload(counting(kLarge));
  copy(a.domain(0, kLarge - 5), a.domain(5, kLarge));
  EXPECT_TRUE(holds(a, [](int i) { return i < 5 ? i : i - 5; }));
  a.domain(0, kLarge - 5).assign(a.domain(5, kLarge));
  EXPECT_TRUE(holds(a, [](int i) { return i < kLarge - 5 ? i : i - 5; }));
}

TEST(Aliasing, AStreamMayBeResizedOntoItself) {
  const auto a = upload(counting(100000));
  copy(a.domain(0, 50000), a);
  EXPECT_TRUE(holds(a, [](int i) { return i / 2; }));
}

TEST(Order, ReadCapturesHostDataBeforeItReturns) {
  for (const char* flags : {"", "async", "nocopy", "async nocopy"}) {
    for (const int length : {64, 1 << 20}) {
      std::vector<int> data = counting(length);
      const auto a = blank<int>(length);
      a.read(data.data(), flags);
      std::ranges::fill(data, -1);
      ASSERT_TRUE(holds(a, counting(length))) << flags;
    }
  }
}

TEST(Order, ConstantsAreCapturedAtTheCall) {
  const auto r = blank<int>(4);
  for (int i = 0; i < 4; i++) fill(i, r.domain(i, i + 1));
  EXPECT_TRUE(holds(r, counting(4)));
}

TEST(Order, LaterChangesToAnInputDoNotReachEarlierResults) {
  const auto a = upload(counting(1000));
  const std::vector results = {blank<int>(1000), blank<int>(1000), blank<int>(1000)};
  copy(a, results[0]);
  increase(1, a);
  copy(a, results[1]);
  a.read(counting(1000, 2).data());
  copy(a, results[2]);
  fill(-1, a.domain(0, 500));
  for (int k = 2; k >= 0; k--) EXPECT_TRUE(holds(results[k], counting(1000, k)));
}

TEST(Order, TemporariesAreRightWheneverTheyAreAskedFor) {
  const auto a = upload(counting(kLarge));
  const auto doubled = blank<int>(kLarge);
  const auto tripled = blank<int>(kLarge);
  add(a, a, doubled);
  add(doubled, a, tripled);
  EXPECT_TRUE(holds(tripled, [](int i) { return 3 * i; }));
  increase(1, a.domain(1, kLarge));
  a.finish();
  EXPECT_TRUE(holds(doubled, [](int i) { return 2 * i; }));
}

TEST(Order, InputsMayBeDestroyedWhileCallsArePending) {
  auto r = upload(counting(100));
  for (int step = 0; step < 50; step++) {
    const auto next = blank<int>(100);
    add(r, upload(std::vector(100, step)), next);
    r = next;
  }
  EXPECT_TRUE(holds(r, counting(100, 49 * 50 / 2)));
}

TEST(Order, ResultsAreRoundedToTheirStreamsBetweenCalls) {
  const auto a = upload<float>({1 + 0x1p-12F});
  const auto real = blank<float>(1);
  scale_by(a, a, real);
  offset_by(real, -1, real);
  EXPECT_TRUE(holds(real, {0x1p-11F}));

  const auto bytes = blank<char>(2);
  const auto integers = upload<int>({10, 50});
  narrow(integers, bytes);
  widen(bytes, integers);
  EXPECT_TRUE(holds(integers, {30, 150 - 256}));
}

TEST(Order, AStencilLoopMatchesTheHostBitForBit) {
  constexpr int kWidth = 70;
  constexpr int kHeight = 45;
  auto cells = tabulate<float>(size_t{kWidth} * kHeight, scramble);
  auto now = upload(cells, kHeight, kWidth);
  auto next = blank<float>(kHeight, kWidth);
  for (int step = 0; step < 25; step++) {
    blur(now, next);
    streamSwap(now, next);
    cells = tabulate<float>(cells.size(), [&](int i) {
      return (cells[i < kWidth ? i : i - kWidth] + cells[(i + 1) % kWidth ? i + 1 : i] + cells[i]) /
             3;
    });
  }
  EXPECT_TRUE(holds(now, cells));
}

TEST(Order, ThousandsOfCallsOnOneStreamAllCount) {
  const auto r = blank<int>(3);
  for (int step = 1; step <= 3000; step++) increase(step, r);
  EXPECT_TRUE(holds(r, std::vector(3, 3000 * 3001 / 2)));
}

TEST(Order, AnAsyncWriteHoldsTheValueOfItsMoment) {
  for (const int length : {5, kLarge}) {
    const auto a = upload(counting(length));
    std::vector<int> first(length);
    std::vector<int> second(length);
    a.write(first.data(), "async");
    increase(1, a);
    a.write(second.data(), "nocopy async");
    increase(1, a);
    EXPECT_TRUE(a.finish());
    EXPECT_EQ(first, counting(length));
    EXPECT_EQ(second, counting(length, 1));
  }
}

TEST(Order, PollingIsSyncEnds) {
  const auto a = upload(counting(kLarge));
  std::vector<int> got(kLarge);
  increase(2, a);
  a.write(got.data(), "async");
  while (!a.isSync()) std::this_thread::yield();
  EXPECT_EQ(got, counting(kLarge, 2));
}

TEST(Order, GlobalFinishDeliversWritesOfDestroyedStreams) {
  std::vector<int> got(100);
  upload(counting(100)).write(got.data(), "async");
  brook::finish();
  EXPECT_EQ(got, counting(100));
}

}  // namespace
}  // namespace freshet::test
