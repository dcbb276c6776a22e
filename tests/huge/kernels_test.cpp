#include <freshet/interop.h>
#include <sys/mman.h>

#include <algorithm>

#include "huge/fixture.h"

namespace freshet::test {
namespace {

TEST(Maps, BasicsOnALine) {
  REQUIRE_ROOM(1);
  const auto line = numbered(kLength);
  add_to(line, 9, line);
  EXPECT_TRUE(agrees(line, [](uint32_t x, uint32_t) { return pattern(x) + 9; }));
}

TEST(Maps, BasicsOnAPlaneAndItsFarDomains) {
  REQUIRE_ROOM(1);
  const auto plane = numbered(kHeight, kWidth);
  EXPECT_TRUE(agrees(plane, pattern));

  // Small enough to be batched.
  const auto piece = [&](uint32_t i) {
    return plane.domain(uint2(i, kHeight - 1 - i), uint2(i + 100, kHeight - i));
  };
  const auto corner = plane.domain(uint2(kWidth - 30, kHeight - 20), uint2(kWidth, kHeight));
  const Counters counters;
  for (uint32_t i = 0; i < 8; i++) add_to(piece(i), i, piece(i));
  add_to(corner, 1, corner);
  EXPECT_EQ(counters.grown(&Stats::launches), 1U);
  for (uint32_t i = 0; i < 8; i++) {
    EXPECT_TRUE(holds(piece(i), [&](int x) { return pattern(i + x, kHeight - 1 - i) + i; }));
  }
  EXPECT_TRUE(holds(
      corner, [](int i) { return pattern(kWidth - 30 + i % 30, kHeight - 20 + i / 30) + 1; }));

  const auto column = plane.domain(uint2(500, 0), uint2(501, kHeight));
  triple(column, column);
  EXPECT_TRUE(holds(column, [](int y) { return 3 * pattern(500, y); }));
  uint64_t want = 0;
  for (uint32_t y = 0; y < kHeight; y++) want += static_cast<uchar>(3 * pattern(500, y));
  ulong sum = 0;
  total(column, sum);
  EXPECT_EQ(sum, want);

  const auto cells =
      tabulate<int2>(64, [](int i) { return int2(1000 + i, kHeight - 1 - 1000 * i); });
  const auto seen = blank<uchar>(64);
  pick_cells(upload(cells), plane, seen);
  EXPECT_TRUE(holds(seen, [&](int i) { return pattern(cells[i].x, cells[i].y); }));
  put_cells(upload(cells), seen, plane);
  for (const int2 cell : {cells.front(), cells.back()}) {
    EXPECT_TRUE(holds(plane.domain(cell, int2(cell.x + 1, cell.y + 1)),
                      [&](int) { return cell.x + cell.y; }));
  }

  uchar before = 0;
  uchar after = 0;
  wrapped_total(plane, before);
  add_to(piece(0), 1, piece(0));
  wrapped_total(plane, after);
  EXPECT_EQ(after, static_cast<uchar>(before + 100));
}

TEST(Maps, TheLongestLine) {
  REQUIRE_ROOM(1);
  const auto line = numbered(UINT32_MAX);
  const auto rest = line.domain(1U, UINT32_MAX);
  halve_odd(rest);
  EXPECT_TRUE(agrees(line, [](uint32_t x, uint32_t) { return pattern(x) >> (pattern(x) & 1); }));
}

TEST(Maps, ARowAndAColumnThatNoIntCounts) {
  for (const auto& [height, width] : {std::pair(2U, kLength), {kLength, 1U}}) {
    REQUIRE_ROOM(1);
    EXPECT_TRUE(agrees(numbered(height, width), pattern));
  }
}

TEST(Maps, FourAxes) {
  REQUIRE_ROOM(1);
  const auto boxes = blank<uchar>(41, 103, 1021, 997);
  number_boxes(boxes);
  EXPECT_TRUE(agrees(boxes, [](uint32_t x, uint32_t y, uint32_t z, uint32_t w) {
    return pattern(x + 7 * z, y + 11 * w);
  }));
}

TEST(Maps, AChainFusesAcrossAPlane) {
  REQUIRE_ROOM(2);
  const auto plane = blank<uchar>(kHeight, kAlignedWidth);
  const Counters counters;
  number_by_indexof(plane);
  triple(plane, plane);
  add_to(plane, 4, plane);
  EXPECT_EQ(counters.grown(&Stats::launches), 1U);
  EXPECT_TRUE(agrees(plane, [](uint32_t x, uint32_t y) { return 3 * pattern(x, y) + 4; }));
}

TEST(Maps, ARegionPastFourGiB) {
  REQUIRE_ROOM(1);
  const auto plane = blank<uchar>(kHeight, kWidth);
  number.domainOffset(uint4(0, kHeight - 100, 0, 0));
  number.domainSize(uint4(kWidth, 100, 1, 1));
  number(plane);
  EXPECT_TRUE(
      agrees(plane, [](uint32_t x, uint32_t y) { return y >= kHeight - 100 ? pattern(x, y) : 0; }));
}

TEST(Resizing, StretchesAndThinsALine) {
  REQUIRE_ROOM(1);
  const auto line = blank<uchar>(kLength);
  add_to(resampled(numbered(1000003)), 0, line);
  const auto stretched = [](uint64_t x, uint32_t) { return pattern(x * 1000003 / kLength); };
  EXPECT_TRUE(agrees(line, stretched));
  const auto thin = blank<uint>(5003);
  widen(resampled(line), thin);
  EXPECT_TRUE(holds(thin, [&](uint64_t x) { return stretched(x * kLength / 5003, 0); }));
}

TEST(Resizing, RepeatsARowAndThinsAPlane) {
  REQUIRE_ROOM(1);
  const auto plane = blank<uchar>(kHeight, kWidth);
  add_to(numbered(1, kWidth), 0, plane);
  EXPECT_TRUE(agrees(plane, [](uint32_t x, uint32_t) { return pattern(x); }));
  number(plane);
  ASSERT_TRUE(plane.finish());
  const auto thin = blank<uint>(1001, 7);
  widen(resampled(plane), thin);
  EXPECT_TRUE(agrees(
      thin, [](uint64_t x, uint64_t y) { return pattern(x * kWidth / 7, y * kHeight / 1001); }));
}

// A line of words past 8 GiB. On the host, only the pages that are touched take memory.
class Tables : public testing::Test {
 protected:
  static constexpr uint64_t kBytes = uint64_t{kLength} * sizeof(uint);
  static constexpr uint32_t kCount = 5000;

  void SetUp() override {
    if (runs_on_host()) {
      pages_ = mmap(nullptr, kBytes, PROT_READ | PROT_WRITE,
                    MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
      if (pages_ == MAP_FAILED) GTEST_SKIP() << "there is not enough address space";
      line = wrap(static_cast<uint*>(pages_), {kLength});
    } else {
      REQUIRE_ROOM(2);
      line = blank<uint>(kLength);
    }
  }

  void TearDown() override {
    line = {};
    if (pages_ != MAP_FAILED) munmap(pages_, kBytes);
  }

  Stream<uint> line;

 private:
  void* pages_ = MAP_FAILED;
};

TEST_F(Tables, BasicGathersAndScattersReachTheEnd) {
  // Scattered ones, and runs across 4 GiB, across 2^31 elements and up to the end.
  const auto places = tabulate<uint>(4 * kCount, [](uint32_t i) -> uint32_t {
    const uint32_t starts[] = {(1U << 30) - kCount / 2, (1U << 31) - kCount / 2, kLength - kCount};
    return i < 3 * kCount ? starts[i / kCount] + i % kCount
                          : kLength - kCount - 1 - (i - 3 * kCount) * 197;
  });
  const auto at = upload(places);
  const auto seen = blank<uint>(places.size());
  put_words(at, seen, line);
  EXPECT_TRUE(holds(line.domain(kLength - 3, kLength), [](int i) { return ~(kLength - 3 + i); }));

  pick_words(at, line, seen);
  EXPECT_TRUE(holds(seen, [&](int i) { return ~places[i]; }));
  count_words(at, seen, line);
  EXPECT_TRUE(holds(seen, [&](int i) { return ~places[i]; }));
  pick_words_far(upload(std::vector<long>(places.rbegin(), places.rend())), line, seen);
  EXPECT_TRUE(holds(seen, [&](int i) { return ~places[places.size() - 1 - i] + 5; }));
  pick_words_far(upload(std::vector<long>(places.size(), kFourGiB + 1)), line, seen);
  EXPECT_TRUE(holds(seen, [](int) { return ~(kLength - 1) + 5; }));
}

TEST_F(Tables, BasicIntSubscriptsClampWhenNegative) {
  const uint first = 77;
  line.domain(0, 1).read(&first);
  const auto seen = blank<uint>(kCount);
  pick_words_from(INT32_MIN + 5, line, seen);
  EXPECT_TRUE(holds(seen, [&](int) { return first; }));
}

TEST_F(Tables, BasicExtentsMustBeUnsigned) {
  const auto length = blank<long>(1);
  length_of(line, length);
  EXPECT_TRUE(is_refused(length, "extents along x go up to " + std::to_string(kLength)));
  unsigned_length_of(line, length);
  EXPECT_TRUE(holds(length, std::vector<long>{kLength}));
}

// Nothing runs, so these streams take no memory.
TEST(Positions, BasicSignedOnesAreRefusedPastTwoBillion) {
  const auto line = blank<uchar>(kLength);
  const auto shifted = blank<uchar>(kLength);
  shift_line(line, shifted);
  EXPECT_TRUE(is_refused(shifted, "positions along x go up to " + std::to_string(kLength - 1)));
}

TEST(Positions, BasicIndexofIsUnsigned) {
  const auto positions = blank<float>(5000);
  index_of_input(resampled(blank<uchar>(UINT32_MAX)), positions);
  EXPECT_TRUE(holds(positions, [](uint64_t x) { return x * UINT32_MAX / 5000; }));
}

TEST(Positions, AnIntReachesTheEndOfTwoGiB) {
  REQUIRE_ROOM(1);
  const auto shifted = blank<uchar>(kTwoGiB);
  shift_line(numbered(kTwoGiB), shifted);
  EXPECT_TRUE(agrees(shifted, [](uint32_t x, uint32_t) { return pattern(std::max(x, 1U) - 1); }));
}

TEST(Gathers, ReverseALine) {
  REQUIRE_ROOM(1);
  const auto reversed = blank<uchar>(kLength);
  reverse_line(kLength - 1, numbered(kLength), reversed);
  EXPECT_TRUE(agrees(reversed, [](uint32_t x, uint32_t) { return pattern(kLength - 1 - x); }));
}

TEST(Gathers, TurnAPlaneOver) {
  REQUIRE_ROOM(2);
  const auto turned = blank<uchar>(kHeight, kWidth);
  turn_over(numbered(kHeight, kWidth), turned);
  EXPECT_TRUE(agrees(
      turned, [](uint32_t x, uint32_t y) { return pattern(kWidth - 1 - x, kHeight - 1 - y); }));
}

// A product whose operands are far domains, and one whose result is huge.
TEST(Gathers, ShareOperandsPastFourGiB) {
  REQUIRE_ROOM(1);
  const auto product = [](int depth, uint32_t a_top, uint32_t b_top) {
    return [=](uint32_t x, uint32_t y) {
      uint32_t sum = 0;
      for (int k = 0; k < depth; k++) sum += pattern(k, a_top + y) * pattern(x, b_top + k);
      return sum;
    };
  };
  const auto plane = numbered(kHeight, kWidth);
  const auto result = blank<uchar>(512, 512);
  const auto rows_from = [&](uint32_t top) {
    return plane.domain(uint2(0, top), uint2(512, top + 512));
  };
  multiply(512, rows_from(kHeight - 512), rows_from(kHeight - 520), result);
  EXPECT_TRUE(agrees(result, product(512, kHeight - 512, kHeight - 520)));
  const auto row = blank<uchar>(24, 200);
  multiply(kHeight, numbered(24, kHeight), plane, row);
  EXPECT_TRUE(agrees(row, product(kHeight, 0, 0)));
  multiply(2, numbered(kHeight, 2), numbered(2, kWidth), plane);
  EXPECT_TRUE(agrees(plane, product(2, 0, 0)));
}

uchar diffused(int steps, int64_t x, int64_t y) {
  x = std::clamp<int64_t>(x, 0, kAlignedWidth - 1);
  y = std::clamp<int64_t>(y, 0, kHeight - 1);
  if (steps-- == 0) return pattern(x, y);
  return diffused(steps, x, y - 1) + 2 * diffused(steps, x - 1, y) + 3 * diffused(steps, x + 1, y) +
         5 * diffused(steps, x, y + 1);
}

TEST(Sweeps, CrossAPlane) {
  REQUIRE_ROOM(2);
  const auto plane = numbered(kHeight, kAlignedWidth);
  const Counters counters;
  for (int step = 0; step < 4; step++) diffuse(plane, plane);
  EXPECT_LT(counters.grown(&Stats::launches), 4U);
  EXPECT_TRUE(agrees(plane, [](uint32_t x, uint32_t y) { return diffused(4, x, y); }));
}

TEST(Sweeps, WrapAroundTheLongestRings) {
  for (const uint32_t length : {uint32_t{INT32_MAX}, uint32_t{kTwoGiB - (1 << 20)}}) {
    REQUIRE_ROOM(1);
    const auto ring = numbered(length);
    for (int step = 0; step < 2; step++) rotate_ring(length, ring, ring);
    EXPECT_TRUE(agrees(ring, [&](uint32_t x, uint32_t) {
      return pattern(x) + 4 * pattern((x + 1) % length) + 4 * pattern((x + 2) % length);
    }));
  }
}

TEST(Groups, CoverALineAndLongRows) {
  for (const auto& [height, width] : {std::pair(1U, kLength + 1), {2U, kLength + 27}}) {
    REQUIRE_ROOM(1);
    const auto cells = numbered(height, width);
    swap_neighbours(cells, cells);
    EXPECT_TRUE(agrees(cells, [](uint32_t x, uint32_t y) { return pattern(x ^ 1, y); }));
  }
}

}  // namespace
}  // namespace freshet::test
