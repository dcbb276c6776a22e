// A sweep leaves what its calls would, under every blocking.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include "gpu/devices.h"
#include "gpu/hopper.h"
#include "gpu/sweep_devices.h"
#include "gpu/sweep_loops.h"

namespace freshet::test {
namespace {

using backend::gpu::schedule::Limits;
using backend::gpu::schedule::sweep::Blocking;
using plan::Shape;
using MakeLoop = std::function<StencilLoop(const Shape&)>;

// Warps are narrow, so that small spaces have many groups.
struct Machine {
  uint32_t shuffle_width;
  uint32_t shared_bytes;
};
constexpr Machine kShuffling = {8, 48 << 10};
constexpr Machine kCramped = {0, 1800};

struct Way {
  Blocking blocking;
  Machine machine = kShuffling;
  uint32_t bands = 1;
  uint32_t margin = 0;
};

constexpr Blocking strips(uint8_t cells, uint8_t threads, uint8_t unroll, uint8_t prefetch) {
  return {{cells, 1}, {threads, 1}, unroll, prefetch, false, true};
}

void simulate(const MakeLoop& make, std::span<const Shape> spaces, std::span<const Way> ways) {
  for (const Shape& space : spaces) {
    const Sweep sweep(make(space), space);
    for (const Way& way : ways) {
      SCOPED_TRACE(fmt::format("way {} over {}", &way - ways.data(), space.extents));
      Limits limits = kHopper;
      limits.shuffle_width = way.machine.shuffle_width;
      limits.shared_bytes = way.machine.shared_bytes;
      sweep.expect_as_stepped(*simulated(way.blocking, limits, way.bands), way.margin);
    }
  }
}

void simulate_in_a_plane(const MakeLoop& make) {
  const Shape spaces[] = {shape({48, 44}), shape({35, 29}), shape({4, 2}), shape({3, 7}),
                          shape({1, 5})};
  const Way ways[] = {
      {.blocking = strips(4, 8, 3, 1), .bands = 3},
      {.blocking = strips(2, 16, 1, 0), .machine = kCramped, .bands = 2, .margin = 2},
      {.blocking = strips(8, 8, 2, 3), .bands = 4, .margin = 3},
      {.blocking = {{4, 4}, {8, 6}, 0, 0, false, true}},
      {.blocking = {{4, 2}, {6, 12}}, .machine = kCramped, .margin = 1},
  };
  simulate(make, spaces, ways);
}

TEST(Sweeps, ClampFivePoints) {
  simulate_in_a_plane([](const Shape&) { return heat(5); });
}

TEST(Sweeps, ClampDiagonalsOfDoubles) {
  simulate_in_a_plane([](const Shape&) { return nine_point(2); });
}

TEST(Sweeps, WrapBytes) {
  simulate_in_a_plane([](const Shape& space) { return life(2, space); });
}

TEST(Sweeps, CarryCompanionStateOverACheckerboard) {
  simulate_in_a_plane([](const Shape& space) { return potts(2, space); });
}

TEST(Sweeps, AlternateKernelsWithACoefficient) {
  simulate_in_a_plane([](const Shape&) { return wave(5); });
}

TEST(Sweeps, PassFromSteadyRowsToOthersAndBack) {
  const Shape spaces[] = {shape({24, 70}), shape({9, 25}), shape({4, 2})};
  const Way ways[] = {{.blocking = {{4, 1}, {8, 1}, 3, 1}},
                      {.blocking = {{2, 1}, {8, 1}, 2, 0}, .bands = 3},
                      {.blocking = strips(4, 8, 5, 2), .bands = 3}};
  for (const int steps : {1, 3})
    simulate([&](const Shape&) { return fenced(steps); }, spaces, ways);
}

TEST(Sweeps, StoreEarlySteps) {
  simulate_in_a_plane([](const Shape&) { return leapfrog(3); });
}

TEST(Sweeps, LookPastTheNextThreadWithMixedEdges) {
  simulate_in_a_plane([](const Shape& space) { return drift(2, space); });
}

TEST(Sweeps, KeepArraysBranchesAndFarGathers) {
  simulate_in_a_plane([](const Shape&) { return oddments(3); });
}

TEST(Sweeps, RunAlongALine) {
  const Shape spaces[] = {shape({256}), shape({301}), shape({2})};
  const Way ways[] = {{.blocking = strips(8, 8, 0, 0)},
                      {.blocking = strips(4, 16, 0, 0), .margin = 1},
                      {.blocking = {{1, 1}, {32, 1}}, .machine = kCramped}};
  simulate([](const Shape&) { return line(7); }, spaces, ways);
}

TEST(Sweeps, StreamThroughACube) {
  const Shape spaces[] = {shape({16, 8, 30}), shape({19, 11, 7}), shape({2, 3, 2})};
  const Way ways[] = {
      {.blocking = {{4, 2}, {4, 6}, 3, 1, false, true}, .bands = 3},
      {.blocking = {{1, 1}, {12, 10}, 1, 0}, .machine = kCramped, .bands = 2, .margin = 1}};
  simulate([](const Shape& space) { return cube(2, space); }, spaces, ways);
}

TEST(Sweeps, TransposeWideElements) {
  const Shape planes[] = {shape({28, 9}), shape({19, 7}), shape({4, 2}), shape({3, 3})};
  const Way ways[] = {{.blocking = strips(1, 16, 2, 1), .bands = 2},
                      {.blocking = strips(2, 8, 1, 2), .margin = 4},
                      {.blocking = strips(4, 8, 1, 0), .machine = kCramped, .margin = 1},
                      {.blocking = {{2, 2}, {6, 4}, 0, 0, false, true}}};
  simulate([](const Shape&) { return flock(2); }, planes, ways);

  const Shape boxes[] = {shape({12, 7, 6}), shape({7, 3, 4})};
  const Way streams[] = {{.blocking = {{1, 1}, {9, 7}, 1, 1}, .bands = 2},
                         {.blocking = {{2, 2}, {8, 4}, 2, 1}}};
  simulate([](const Shape& space) { return lattice(2, space); }, boxes, streams);
}

TEST_P(OnGpu, SweepsAsItChooses) {
  const Shape space = shape({131, 77});
  if (GetParam().is_cramped) {
    Sweep(line(3), shape({301})).expect_as_stepped(*open([](Limits& limits) {
      limits.shared_bytes = 512;
    }));
  } else {
    Sweep(wave(4), space).expect_as_stepped(*device, 1);
  }
}

TEST_P(OnGpu, SweepsInStrips) {
  if (GetParam().is_cramped) GTEST_SKIP() << "its groups are too small";
  const Shape space = shape({264, 90});
  Sweep(heat(3), space).expect_as_stepped(*with_blocking(*device, strips(4, 32, 3, 1)));
  Sweep(potts(2, space), space).expect_as_stepped(*with_blocking(*device, {{2, 1}, {32, 1}, 1, 1}));
}

// Many like conditions outlive barriers, which a vectoriser may pack into one word.
TEST_P(OnGpu, SweepsUnderConditions) {
  if (GetParam().is_cramped) GTEST_SKIP() << "its groups are too small";
  Sweep(guarded(12), shape({127, 2}))
      .expect_as_stepped(*with_blocking(*device, {{1, 1}, {64, 1}, 4, 1}));
}

// Both paths have barriers, and end in stores that the halo's threads skip.
TEST_P(OnGpu, SweepsEdgesApart) {
  if (GetParam().is_cramped) GTEST_SKIP() << "its groups are too small";
  Sweep(heat(2), shape({90, 50}))
      .expect_as_stepped(*with_blocking(*device, {{2, 2}, {8, 8}, 0, 0, false, true}));
}

TEST_P(OnGpu, SweepsInTilesAndCubes) {
  if (GetParam().is_cramped) GTEST_SKIP() << "its groups are too small";
  Sweep(oddments(3), shape({70, 41})).expect_as_stepped(*with_blocking(*device, {{2, 1}, {16, 8}}));
  const Shape space = shape({36, 21, 19});
  Sweep(cube(2, space), space).expect_as_stepped(*with_blocking(*device, {{2, 1}, {8, 8}, 1, 1}));
}

}  // namespace
}  // namespace freshet::test
