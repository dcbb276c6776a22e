#include "gathers.h"

#include <algorithm>

#include "common.h"
#include "support/streams.h"

namespace freshet::test {
namespace {

int clamped(int index, int extent) { return std::clamp(index, 0, extent - 1); }

TEST(Gathers, ClampAtBothEnds) {
  const auto r = blank<int>(7);
  look_up(upload<int>({10, 20, 30}), upload<int>({INT32_MIN, -1, 0, 1, 2, 3, INT32_MAX}), r);
  EXPECT_TRUE(holds(r, {10, 10, 10, 20, 30, 30, 30}));
}

// `array` holds its own offsets. Subscripts and vector indices must find the same element.
void check_rank(const auto& kernel, const brook::Stream<int>& array) {
  const auto random = [](int n) { return static_cast<int>(scramble(n) % 13) - 3; };
  const auto at = tabulate<int4>(2000, [&](int i) {
    return int4(random(4 * i), random(4 * i + 1), random(4 * i + 2), random(4 * i + 3));
  });
  const auto r = blank<int2>(at.size());
  kernel(array, upload(at), r);
  EXPECT_TRUE(holds(r, [&](int i) {
    int offset = 0;
    for (int axis = 3; axis >= 0; axis--) {
      const int extent = array.extent(axis);
      offset = offset * extent + clamped(at[i][axis], extent);
    }
    return int2(offset, offset);
  }));
}

TEST(Gathers, ClampEachOfTwoAxes) { check_rank(gather_2d, upload(counting(35), 5, 7)); }
TEST(Gathers, ClampEachOfThreeAxes) { check_rank(gather_3d, upload(counting(105), 3, 5, 7)); }
TEST(Gathers, ClampEachOfFourAxes) { check_rank(gather_4d, upload(counting(420), 4, 3, 5, 7)); }

TEST(Gathers, TakeIndicesOfAnyTypeWithoutWrapping) {
  const auto r = blank<int4>(6);
  gather_by_type(upload(counting(10)), upload<float>({1.74F, 1.75F, -0.5F, 1e30F, -1e30F, NAN}),
                 upload<uint>({0, 9, 10, 0x80000000, 0xffffffff, 4}),
                 upload<long>({3, 1L << 32, -(1L << 32) + 2, INT64_MAX, INT64_MIN, -1}),
                 upload<ulong>({3, (1UL << 32) + 1, 1UL << 63, UINT64_MAX, 0, 8}), r);
  EXPECT_TRUE(holds(r, {int4(1, 0, 3, 3), int4(2, 9, 9, 9), int4(0, 9, 0, 9), int4(9, 9, 9, 9),
                        int4(0, 9, 0, 0), int4(0, 4, 0, 8)}));
}

TEST(Gathers, FloatArithmeticFindsEveryElement) {
  for (const int width : {3, 41, 47}) {
    const auto r = blank<int>(100 * width);
    gather_by_float_arithmetic(upload(counting(r.size()), 100, width), width, r);
    EXPECT_TRUE(holds(r, counting(r.size()))) << width;
  }
}

TEST(Gathers, StencilsClampAtTheEdges) {
  // The last two pair the output with a smaller and a larger array.
  for (const int4& shape : {int4(1, 1, 1, 1), int4(64, 8, 64, 8), int4(131, 67, 131, 67),
                            int4(40, 9, 33, 5), int4(33, 5, 40, 9)}) {
    const int width = shape.z;
    const int height = shape.w;
    const auto r = blank<int4>(shape.y, shape.x);
    neighbours(upload(counting(1UL * width * height), height, width), r);
    EXPECT_TRUE(holds(r, [&](int i) {
      const auto at = [&](int dx, int dy) {
        return clamped(i / shape.x + dy, height) * width + clamped(i % shape.x + dx, width);
      };
      return int4(at(-1, 0), at(2, 0), at(0, -2), at(1, 1));
    })) << testing::PrintToString(shape);
  }
}

TEST(Gathers, RemaindersWrapOnlyAsTheSourceSays) {
  constexpr int kSide = 37;
  const auto a = upload(counting(size_t{kSide} * kSide), kSide, kSide);
  const auto r = blank<int2>(kSide, kSide);
  for (const int period : {kSide, 16, 50}) {
    wrapped_neighbours(a, period, r);
    EXPECT_TRUE(holds(r, [&](int i) {
      const int x = i % kSide;
      const int y = i / kSide;
      return int2(y * kSide + clamped((x + period - 1) % period, kSide),
                  clamped((y + 1) % period, kSide) * kSide + clamped((x - 2) % period, kSide));
    })) << period;
  }
}

TEST(Gathers, LoopsKeepTheirOrderAndClampWhenTheyOverrun) {
  const auto real = [](int i) { return scramble(i) * 0x1p-32; };
  const auto a = tabulate<float>(size_t{21} * 19, real);
  const auto b = tabulate<float>(size_t{19} * 35, real);
  const auto c = blank<float>(21, 35);
  for (const int n : {19, 0, 23}) {
    multiply_matrices(upload(a, 21, 19), upload(b, 19, 35), n, c);
    EXPECT_TRUE(holds(c, [&](int i) {
      float total = 0;
      for (int k = 0; k < n; k++) {
        total = std::fma(a[i / 35 * 19 + clamped(k, 19)], b[clamped(k, 19) * 35 + i % 35], total);
      }
      return total;
    })) << n;
  }
}

TEST(Gathers, ASmallTableIsReadAfreshWhenItChanges) {
  const auto text = tabulate<uchar>(70001, scramble);
  const auto text_stream = upload(text);
  const auto weights = blank<int>(3);
  const auto r = blank<int>(text.size());
  for (const int3& w : {int3(1, -2, 3), int3(7, 0, 5)}) {
    weights.read(&w);
    convolve(text_stream, weights, r);
    EXPECT_TRUE(holds(r, [&](int i) {
      const auto at = [&](int k) { return text[clamped(i + k, 70001)]; };
      return w.x * at(0) + w.y * at(1) + w.z * (at(2) + at(3));
    }));
  }
}

TEST(Gathers, WithSizesTakeAHostArrayOrAStreamOfAnySize) {
  const auto i = upload<int>({0, 4, 8});
  const auto r = blank<int>(3);
  int table[2][3] = {{1, 2, 3}, {4, 5, 6}};
  sized_look_up(table, i, r);
  table[1][1] = -1;
  EXPECT_TRUE(holds(r, {1, 5, 6}));
  sized_look_up(upload(counting(16), 4, 4), i, r);
  EXPECT_TRUE(holds(r, {0, 5, 10}));
}

TEST(Gathers, KnowTheirExtents) {
  const auto exact = blank<int4>(1);
  const auto size = blank<float4>(1);
  ask_extents(blank<int>(2, 3, 5), exact, size);
  EXPECT_TRUE(holds(exact, {int4(5, 3, 2, 0)}));
  EXPECT_TRUE(holds(size, {float4(5, 3, 2, 0)}));
}

TEST(Gathers, ThroughADomainAreRelativeAndClampedToIt) {
  const auto r = blank<int2>(3);
  gather_2d(upload(counting(100), 10, 10).domain(int2(2, 3), int2(6, 8)),
            upload<int4>({int4(1, 2), int4(-1, -1), int4(4, 5)}), r);
  EXPECT_TRUE(holds(r, {int2(53, 53), int2(32, 32), int2(75, 75)}));
}

TEST(Scatters, LeaveOtherElementsAlone) {
  const auto target = upload(counting(6, 100));
  const auto seen = blank<int>(4);
  scatter_1d(upload<int>({0, 2, -3, 5}), upload<int>({1, 2, 0, 4}), seen, target);
  EXPECT_TRUE(holds(target, {1, 101, 2, 103, 104, 4}));
  EXPECT_TRUE(holds(seen, {1, 2, 0, 4}));
}

TEST(Scatters, CountFromTheCornerOfADomain) {
  const auto whole = blank<int>(8);
  scatter_1d(upload<int>({0, 1, 3}), upload<int>({1, 2, 3}), blank<int>(3), whole.domain(2, 6));
  EXPECT_TRUE(holds(whole, {0, 0, 1, 2, 0, 3, 0, 0}));
}

TEST(Scatters, CollisionsLeaveOneOfTheValues) {
  const auto target = blank<int>(3);
  scatter_1d(upload(std::vector(500, 1)), upload(counting(500, 1000)), blank<int>(500), target);
  const std::vector<int> got = download(target);
  EXPECT_EQ(got, (std::vector{0, std::clamp(got[1], 1000, 1499), 0}));
}

TEST(Scatters, GiveTheInstancesWhenNothingElseDoes) {
  const auto a = tabulate<float3>(size_t{45} * 45, [](int i) { return float3(i, -i, 1); });
  const auto target = blank<float3>(45, 45);
  transpose_square(upload(a, 45, 45), target);
  EXPECT_TRUE(holds(target, [&](int i) { return a[i % 45 * 45 + i / 45]; }));
}

TEST(Scatters, CanWriteOneComponentInThreeDimensions) {
  std::vector<int2> want(24, int2(-1, -1));
  const auto target = upload(want, 2, 3, 4);
  scatter_3d(upload<int4>({int4(1, 2, 0, 7), int4(3, 0, 1, 8)}), blank<int>(2), target);
  want[9].y = 7;
  want[15].y = 8;
  EXPECT_TRUE(holds(target, want));
}

TEST(Scatters, AreVisibleToTheInstanceThatMadeThem) {
  const auto target = upload(counting(200));
  const auto r = blank<int>(100);
  scatter_and_read_back(r, target);
  EXPECT_TRUE(holds(target, counting(200, 100)));
  EXPECT_TRUE(holds(r, [](int i) { return 2 * i + 101; }));
}

TEST(Scatters, AreNotVisibleThroughAGatherOfTheSameStream) {
  const auto a = upload(counting(50001));
  reverse(a, 50000, a);
  EXPECT_TRUE(holds(a, [](int i) { return 50000 - i; }));
}

}  // namespace
}  // namespace freshet::test
