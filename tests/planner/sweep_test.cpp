// A host loop over a stencil runs several steps in each launch.
#include <freshet/scalar.h>

#include <algorithm>

#include "planner.h"
#include "support/streams.h"

namespace freshet::test {
namespace {

constexpr int kSide = 131;
constexpr int kSteps = 25;

// The plain loop on the host. `cell` gets a clamping reader and a position.
template <class Cell>
std::vector<int> stepped(int steps, Cell cell) {
  std::vector<int> grid = tabulate<int>(kSide * kSide, scramble);
  const auto at = [&](int x, int y) {
    return 0U + grid[std::clamp(y, 0, kSide - 1) * kSide + std::clamp(x, 0, kSide - 1)];
  };
  for (int step = 0; step < steps; step++) {
    grid = tabulate<int>(grid.size(), [&](int i) { return cell(at, i % kSide, i / kSide); });
  }
  return grid;
}

class Sweep : public testing::Test {
 protected:
  brook::Stream<int> a = upload(tabulate<int>(kSide * kSide, scramble), kSide, kSide);
  brook::Stream<int> b = blank<int>(kSide, kSide);
  Counters counters;

  template <class Step>
  uint64_t launches_of_loop(Step step) {
    for (int i = 0; i < kSteps; i++) {
      step();
      streamSwap(a, b);
    }
    return counters.grown(&Stats::launches);
  }
};

TEST_F(Sweep, BothStreamsHoldWhatThePlainLoopWouldLeave) {
  EXPECT_LE(launches_of_loop([&] { smooth(a, b); }), kSteps / 3);
  const auto cell = [](auto at, int x, int y) {
    return at(x, y - 1) + at(x, y + 1) + at(x - 1, y) + at(x + 1, y);
  };
  EXPECT_TRUE(holds(a, stepped(kSteps, cell)));
  EXPECT_TRUE(holds(b, stepped(kSteps - 1, cell)));
}

TEST_F(Sweep, AModulusThatIsTheExtentIsAWrap) {
  EXPECT_LE(launches_of_loop([&] { roll(a, kSide, b); }), kSteps / 3);
  EXPECT_TRUE(holds(a, stepped(kSteps, [](auto at, int x, int y) {
                      return at((x + 1) % kSide, y) + at(x, y + 1);
                    })));
}

TEST_F(Sweep, AnyOtherModulusRunsPlainly) {
  EXPECT_EQ(launches_of_loop([&] { roll(a, 50, b); }), kSteps);
  EXPECT_TRUE(holds(a, stepped(kSteps, [](auto at, int x, int y) {
                      return at((x + 1) % 50, y) + at(x, y + 1);
                    })));
}

TEST(PointSource, MayMoveDuringASweep) {
  constexpr int kWidth = 512;
  auto a = upload(std::vector<float>(kWidth * kWidth), kWidth, kWidth);
  auto b = blank<float>(kWidth, kWidth);
  const Counters counters;
  for (int step = 0; step < 4; step++) {
    drift(a, b);
    set_to(16, b.domain(int2(30, 9 + step), int2(31, 10 + step)));
    streamSwap(a, b);
  }
  const std::vector<float> cells = download(a);
  EXPECT_EQ(counters.grown(&Stats::launches), 1);
  EXPECT_EQ(cells[12 * kWidth + 30], 16);
  EXPECT_EQ(cells[11 * kWidth + 31], 8);
  EXPECT_EQ(cells[9 * kWidth + 33], 2);
}

TEST(Totals, OfEachStepsInteriorShareItsSweepAndKeepTheirBits) {
  constexpr int kWidth = 400;
  const std::vector<float> start =
      tabulate<float>(kWidth * kWidth, [](int i) { return 0.1F * (i % 97); });
  const auto sums_of_steps = [&](bool waits) {
    auto a = upload(start, kWidth, kWidth);
    auto b = blank<float>(kWidth, kWidth);
    std::vector<Scalar<float>> sums(4);
    for (Scalar<float>& sum : sums) {
      drift(a, b);
      if (waits) b.finish();
      float_sum(b.domain(int2(1, 1), int2(kWidth - 1, kWidth - 1)), sum);
      streamSwap(a, b);
    }
    return std::vector<float>(sums.begin(), sums.end());
  };
  const std::vector<float> apart = sums_of_steps(true);
  const Counters counters;
  EXPECT_EQ(sums_of_steps(false), apart);
  if (std::string_view(backend_name()) != "cpu") return;  // a GPU has its own estimate
  EXPECT_EQ(counters.grown(&Stats::calls_swept), 8);
}

TEST(MergedScalars, AreSharedOnlyIfTheyHaveOneType) {
  const auto a = upload(std::vector<int>(12800, 1));
  const auto b = blank<int>(12800);
  const auto sums = blank<int>(200);
  const Counters counters;
  int_sum(a, sums);
  less_own_int(a, sums, 64, b);
  int_sum(b, sums);
  less_own_uint(b, sums, 64, b);
  EXPECT_TRUE(holds(b, [](int) { return 1; }));
  EXPECT_EQ(counters.grown(&Stats::merges_failed), 0);
}

TEST_F(Sweep, AFarGatherIsNotSwept) {
  launches_of_loop([&] { transposed(a, b); });
  EXPECT_EQ(counters.grown(&Stats::calls_swept), 0);
  EXPECT_TRUE(holds(a, stepped(kSteps, [](auto at, int x, int y) { return at(y, x) + 1; })));
}

TEST(FlatIndex, IsNoStencilThroughADomainWhateverWasSeenBefore) {
  constexpr int kCells = kSide * kSide;
  const auto start = tabulate<int>(2 * kCells, scramble);
  const auto after_steps_from = [](const brook::Stream<int>& first) {
    auto a = blank<int>(kCells);
    auto b = blank<int>(kCells);
    for (int i = 0; i < kSteps; i++) {
      flat_smooth(i == 0 ? first : a, kSide, b);
      streamSwap(a, b);
    }
    std::vector<int> result(kCells);
    a.write(result);
    return result;
  };
  const auto whole = after_steps_from(upload(std::vector(start.begin(), start.begin() + kCells)));
  EXPECT_EQ(after_steps_from(upload(start).domain(0, kCells)), whole);
}

TEST(FlatIndex, IsFactoredEvenInALoneCall) {
  const auto ones = upload(std::vector(kSide * kSide, 1));
  const auto product = blank<int>(kSide * kSide);
  Counters counters;
  flat_product(ones, kSide, product);
  EXPECT_TRUE(holds(product, std::vector(kSide * kSide, kSide)));
  EXPECT_EQ(counters.grown(&Stats::calls_factored), 1);
}

}  // namespace
}  // namespace freshet::test
