#include "shapes.h"

#include "common.h"
#include "support/streams.h"

namespace freshet::test {
namespace {

// The position, x first, of an offset into a stream.
int4 position_in(const brook::stream& stream, int offset) {
  int4 at;
  for (int axis = 0; axis < 4; axis++) {
    const int extent = stream.extent(axis);
    at[axis] = offset % extent;
    offset /= extent;
  }
  return at;
}

TEST(Shapes, TheConstructorTakesWidthFirstAndCreateTakesItLast) {
  const unsigned dimensions[] = {5, 3, 2};
  for (const auto& stream : {brook::Stream<int>(3, dimensions), blank<int>(2, 3, 5)}) {
    EXPECT_EQ(stream.rank(), 3);
    EXPECT_EQ(uint4(stream.extent(0), stream.extent(1), stream.extent(2), stream.extent(3)),
              uint4(5, 3, 2, 1));
    EXPECT_EQ(stream.size(), 30);
  }
}

TEST(Shapes, InstanceIsColumnFirstWithZerosBeyondTheRank) {
  for (const auto& r : {blank<int4>(1), blank<int4>(1025), blank<int4>(7, 33), blank<int4>(300, 1),
                        blank<int4>(3, 5, 7), blank<int4>(2, 3, 5, 8)}) {
    position(r);
    EXPECT_TRUE(holds(r, [&](int i) { return position_in(r, i); })) << "rank " << r.rank();
  }
}

TEST(Shapes, SidesMayBeLong) {
  for (const auto& r : {blank<int4>(300007), blank<int4>(3, 20011), blank<int4>(70001, 3),
                        blank<int4>(66000, 1, 2), blank<int4>(66000, 1, 1, 1)}) {
    position(r);
    EXPECT_TRUE(holds(r, [&](int i) { return position_in(r, i); })) << "rank " << r.rank();
  }
}

TEST(Shapes, EveryShortLengthIsCoveredExactly) {
  for (int length = 1; length <= 70; length++) {
    const auto r = blank<uchar>(length);
    next_byte(upload(counting<uchar>(length)), r);
    ASSERT_TRUE(holds(r, counting<uchar>(length, 1))) << length;
  }
}

TEST(Shapes, EmptyStreamsDoNothing) {
  const auto r = blank<int>(0);
  copy(blank<int>(0), r);
  EXPECT_TRUE(r.finish());
  EXPECT_TRUE(download(r).empty());
}

TEST(Resizing, ReadsTheFloorOfTheScaledPosition) {
  const auto seven = blank<int>(7);
  copy(resampled(upload(counting(5))), seven);
  EXPECT_TRUE(holds(seven, {0, 0, 1, 2, 2, 3, 4}));
  const auto three = blank<int>(3);
  copy(resampled(upload(counting(7))), three);
  EXPECT_TRUE(holds(three, {0, 2, 4}));
}

TEST(Resizing, WorksOnEachAxisAlone) {
  const auto a = upload(counting(360), 2, 9, 4, 5);
  const auto r = blank<int>(3, 4, 4, 11);
  copy(resampled(a), r);
  EXPECT_TRUE(holds(r, [&](int i) {
    const int4 at = position_in(r, i);
    return ((at.w * 2 / 3 * 9 + at.z * 9 / 4) * 4 + at.y) * 5 + at.x * 5 / 11;
  }));
}

TEST(Resizing, IsExactBeyondThirtyTwoBits) {
  const auto r = blank<int>(200003);
  copy(resampled(upload(counting(100019))), r);
  EXPECT_TRUE(holds(r, [](int i) { return int64_t{i} * 100019 / 200003; }));
}

TEST(Resizing, BroadcastsOneElementBesideAFullInput) {
  const auto r = blank<int>(6, 9);
  add(upload(counting(54), 6, 9), upload<int>({1000}), r);
  EXPECT_TRUE(holds(r, counting(54, 1000)));
}

TEST(Resizing, MovesIndexofAnInputButNotOfAnOutput) {
  const auto input = blank<float4>(4, 7);
  const auto output = blank<float4>(4, 7);
  const auto nested = blank<float2>(4, 7);
  places(resampled(blank<int>(8, 5)), input, output, nested);
  const auto resized = [](int i) { return int2(i % 7 * 5 / 7, i / 7 * 2); };
  EXPECT_TRUE(holds(input, [&](int i) { return float4(resized(i).x, resized(i).y); }));
  EXPECT_TRUE(holds(nested, [&](int i) { return float2(resized(i).x, resized(i).y); }));
  EXPECT_TRUE(holds(output, [&](int i) {
    const int4 at = position_in(output, i);
    return float4(at.x, at.y);
  }));
}

TEST(Resizing, AppliesToDomains) {
  const auto r = blank<int>(8);
  copy(upload(counting(10)).domain(3, 5), r.domain(1, 7));
  EXPECT_TRUE(holds(r, {0, 3, 3, 3, 4, 4, 4, 0}));
}

TEST(Domains, TakeEveryFormOfCorner) {
  const auto a = upload(counting(120), 2, 3, 4, 5);
  const unsigned start[] = {3, 2, 1, 1};
  const unsigned end[] = {5, 4, 2, 2};
  EXPECT_TRUE(holds(a.domain(start, end), {93, 94, 98, 99}));
  EXPECT_TRUE(holds(a.domain(int4(3, 2, 1, 1), int4(5, 4, 2, 2)), {93, 94, 98, 99}));
  EXPECT_TRUE(holds(upload(counting(60), 3, 4, 5).domain(int3(4, 3, 1), int3(5, 4, 3)), {39, 59}));
  EXPECT_TRUE(holds(upload(counting(20), 4, 5).domain(uint2(1, 2), uint2(2, 4)), {11, 16}));
  EXPECT_TRUE(holds(upload(counting(5)).domain(0, 2U), {0, 1}));
}

TEST(Domains, TransferDenseBuffersAndNest) {
  const auto whole = blank<int>(4, 5);
  const auto outer = whole.domain(int2(1, 1), int2(5, 4));
  outer.domain(int2(1, 0), int2(3, 2)).read(counting(4, 1).data());
  EXPECT_TRUE(holds(whole, {0, 0, 0, 0, 0, 0, 0, 1, 2, 0, 0, 0, 3, 4, 0, 0, 0, 0, 0, 0}));
  EXPECT_TRUE(holds(outer, {0, 1, 2, 0, 0, 3, 4, 0, 0, 0, 0, 0}));
}

TEST(Domains, FollowTheirStreamAndOutliveItsHandle) {
  auto whole = upload(counting(6));
  const auto part = whole.domain(2, 4);
  copy(upload(counting(6, 10)), whole);
  whole = {};
  EXPECT_TRUE(holds(part, {12, 13}));
}

TEST(Domains, CountPositionsFromTheirOwnCorner) {
  const auto whole = upload(std::vector(12, int4(9)), 3, 4);
  position(whole.domain(int2(2, 1), int2(4, 3)));
  EXPECT_TRUE(holds(whole, [](int i) {
    return i % 4 >= 2 && i / 4 >= 1 ? int4(i % 4 - 2, i / 4 - 1) : int4(9);
  }));
}

TEST(Domains, MayStartAtAnyByte) {
  const auto a = upload(counting<uchar>(400));
  for (int from = 0; from < 18; from++) {
    const int to = from * 5 % 18;
    const int length = 300 + from;
    const auto r = blank<uchar>(400);
    next_byte(a.domain(from, from + length), r.domain(to, to + length));
    ASSERT_TRUE(holds(r, [&](int i) { return i >= to && i < to + length ? i - to + from + 1 : 0; }))
        << from;
  }
}

TEST(Domains, MayBeOddBoxesOfAnyRank) {
  const int4 low(1, 2, 0, 1);
  const int4 high(38, 5, 2, 3);
  const auto a = upload(counting(size_t{3} * 3 * 6 * 41), 3, 3, 6, 41);
  const auto r = blank<int>(3, 3, 6, 41);
  add(a.domain(int4(3, 0, 1, 0), int4(40, 3, 3, 2)), a.domain(low, high), r.domain(low, high));
  EXPECT_TRUE(holds(r, [&](int i) {
    const int4 at = position_in(r, i);
    for (int axis = 0; axis < 4; axis++) {
      if (at[axis] < low[axis] || at[axis] >= high[axis]) return 0;
    }
    return 2 * i + 2 - 2 * 41 + 6 * 41 - 3 * 6 * 41;
  }));
}

TEST(Domains, RowsAndColumnsAreWrittenInCallOrder) {
  const auto matrix = blank<int>(3, 3);
  fill(1, matrix.domain(int2(0, 1), int2(3, 2)));
  increase(10, matrix.domain(int2(1, 0), int2(2, 3)));
  copy(matrix.domain(int2(0, 1), int2(3, 2)), matrix.domain(int2(0, 2), int2(3, 3)));
  increase(100, matrix.domain(int2(0, 1), int2(1, 2)));
  EXPECT_TRUE(holds(matrix, {0, 10, 0, 101, 11, 1, 1, 11, 1}));
}

}  // namespace
}  // namespace freshet::test
