// What the cost model chooses for an H100, and what the resulting code is like.
#include <gtest/gtest.h>

#include <algorithm>

#include "backend/gpu/emitter.h"
#include "backend/gpu/schedule/sweep/cost.h"
#include "backend/gpu/schedule/sweep/demand.h"
#include "backend/gpu/schedule/sweep/threads.h"
#include "gpu/hopper.h"
#include "gpu/sweep_loops.h"
#ifdef FRESHET_HAS_CUDA
#include "backend/cuda/compiler.h"
#endif
#include "plan/stages.h"

namespace freshet::test {
namespace {

namespace schedule = backend::gpu::schedule;
namespace sweep = schedule::sweep;
using ir::Op;
using plan::Shape;
using plan::Stage;

constexpr Stage kFivePoints = {.halo = {{1, 1}, {1, 1}},
                               .halo_bytes = {{4, 4}, {4, 4}},
                               .neighbours = 4,
                               .stencil_bytes = 4,
                               .written_bytes = 4,
                               .cost = 5};
const Shape kLarge = shape({8192, 8192});
const Shape kSmall = shape({256, 256});

size_t best_length(std::span<const Stage> stages, const Shape& space,
                   const schedule::Limits& limits) {
  return plan::sweep_length(
      [&](const plan::Group& group) { return sweep::estimate(group, limits); }, stages, space);
}

size_t length_for(const Stage& stage, const Shape& space,
                  const schedule::Limits& limits = kHopper) {
  return best_length(std::vector(32, stage), space, limits);
}

schedule::ThreadKernel threads_for(const StencilLoop& loop, const Shape& space) {
  static backend::Buffer buffer;
  const KernelPointer kernel = Sweep(loop, space).kernel();
  const plan::Operand whole{{&buffer}, space, {space.extents[0], space.extents[1], 1}};
  const std::vector operands(kernel->operand_count, whole);
  const sweep::Cover cover = sweep::best_cover(*kernel, space, kHopper);
  return sweep::threads_of(*kernel, variant_of(*kernel, {0, space, operands.data()}, cover),
                           kHopper);
}

size_t count_of(const ir::Block& block, Op op) {
  size_t count = 0;
  ir::walk(block, [&](const ir::Instr& instr) { count += instr.op == op ? 1 : 0; });
  return count;
}

TEST(SweepLength, IsDeepForCheapStencils) {
  EXPECT_GE(length_for(kFivePoints, kLarge), 8U);
  EXPECT_GE(length_for(kFivePoints, kSmall), 16U);
}

TEST(SweepLength, IsOneWhereTheHaloWouldCostMoreThanMemory) {
  Stage heavy = kFivePoints;
  heavy.cost = 900;
  EXPECT_EQ(length_for(heavy, kLarge), 1U);
  EXPECT_EQ(length_for(kFivePoints, shape({2, 1 << 24})), 1U);
}

TEST(SweepLength, FollowsTheSpeedOfDoubles) {
  Stage stage = kFivePoints;
  stage.stencil_bytes = stage.written_bytes = 8;
  stage.halo_bytes = {{8, 8}, {8, 8}};
  stage.double_cost = stage.cost;
  schedule::Limits limits = kHopper;
  limits.double_slowdown = 2;
  EXPECT_GE(length_for(stage, kLarge, limits), 4U);
  limits.double_slowdown = 64;
  EXPECT_EQ(length_for(stage, kLarge, limits), 1U);
}

TEST(SweepLength, StopsBeforeALoop) {
  std::vector stages(8, kFivePoints);
  stages[3].has_loop = true;
  EXPECT_EQ(best_length(stages, kLarge, kHopper), 3U);
}

TEST(SweepLength, TakesInAPointwiseEnd) {
  const Stage threshold = {.private_bytes = 4, .written_bytes = 1, .cost = 40};
  const Stage stages[] = {kFivePoints, kFivePoints, threshold};
  EXPECT_EQ(best_length(stages, kLarge, kHopper), 3U);
}

TEST(SweepLength, IsOneWhereNoGroupFits) {
  schedule::Limits limits = kHopper;
  limits.max_group_size = 8;
  EXPECT_EQ(length_for(kFivePoints, kSmall, limits), 1U);
  EXPECT_EQ(length_for(kFivePoints, shape({8, 8, 8, 8})), 1U);
}

TEST(SweepBlocking, StreamsOnlyThroughLargeGrids) {
  const KernelPointer kernel = Sweep(heat(12), kLarge).kernel();
  EXPECT_TRUE(sweep::best_cover(*kernel, kLarge, kHopper).blocking.streams());
  EXPECT_FALSE(sweep::best_cover(*kernel, kSmall, kHopper).blocking.streams());
}

TEST(SweepBlocking, HasASecondPathOnLargeGridsWhateverTheVendor) {
  const KernelPointer kernel = Sweep(heat(4), kLarge).kernel();
  schedule::Limits limits = kHopper;
  EXPECT_TRUE(sweep::best_cover(*kernel, kLarge, limits).blocking.has_interior);
  limits.is_nvidia = false;
  EXPECT_TRUE(sweep::best_cover(*kernel, kLarge, limits).blocking.has_interior);
  EXPECT_FALSE(sweep::best_cover(*kernel, kSmall, limits).blocking.has_interior);
}

TEST(SweepBlocking, HoldsCompanionStateForOneRowAStep) {
  // Two rows of two spins, and one row of seeds; the first step's seeds are loaded late.
  EXPECT_EQ(sweep::demand_of(*Sweep(potts(4, kLarge), kLarge).kernel(), 2).held_words, 4U * 5 - 1);
}

TEST(SweepBlocking, HoldsTheResultOfWorkRatherThanItsOperands) {
  constexpr std::string_view kSource = R"(
    kernel void k(float a[][], float4 v<>, out float b<>) {
      int x = instance().x, y = instance().y;
      b = a[y + 1][x] + v.x;
    })";
  constexpr std::string_view kBlend = R"(
    kernel void k(float4 w<>, out float a<>, out float4 v<>) {
      a = dot(w, w);
      v = w.x * w.y + w.z * w.w;
    })";
  // One row of `v.x`, and not the four words of `w`.
  const Sweep sweep({{kBlend, "wav"}, {kSource, "ava"}}, kLarge);
  EXPECT_EQ(sweep::demand_of(*sweep.kernel(), 2).held_words, 1U);
}

TEST(SweepBlocking, BandsCoverTheSpaceExactly) {
  const sweep::Cover cover{{{4, 1}, {32, 1}, 3, 2, true, true}, 2, {{4, 4}, {4, 4}}};
  for (const uint32_t height : {1, 7, 100, 1001}) {
    for (uint64_t wanted = 1; wanted < 40; wanted++) {
      const schedule::Geometry bands = cover.in_bands(shape({8, height}), wanted);
      const auto start = [&](uint64_t n) {
        return n * bands.band_rows + std::min(n, bands.longer_bands) - bands.band_shift;
      };
      EXPECT_LT(start(bands.groups - 1), height);
      EXPECT_GE(start(bands.groups), height);
    }
  }
}

TEST(SweepCode, MovesSixteenBytesAtATime) {
  ir::walk(threads_for(heat(8), kLarge).code, [](const ir::Instr& instr) {
    if (accesses_buffer(instr.op)) {
      EXPECT_EQ(instr.args.size() + instr.results.size(), 5U);
    }
  });
}

TEST(SweepCode, SkipsTheIdleHalfOfACheckerboard) {
  size_t multiplications = 0;
  ir::walk(threads_for(potts(2, kLarge), kLarge).code, [&](const ir::Instr& instr) {
    if (instr.op == Op::If && !instr.results.empty()) {
      multiplications += count_of(instr.blocks[0], Op::Mul) + count_of(instr.blocks[1], Op::Mul);
    }
  });
  EXPECT_GT(multiplications, 0U);
}

#ifdef FRESHET_HAS_CUDA
TEST(SweepCode, CompilesForHopperWithoutSpills) {
  std::optional<backend::cuda::Compiler> compiler;
  try {
    compiler.emplace();
  } catch (const backend::Error& error) {
    GTEST_SKIP() << error.what();
  }
  const Shape box = shape({320, 320, 320});
  for (const schedule::ThreadKernel& threads :
       {threads_for(heat(12), kLarge), threads_for(heat(16), kSmall),
        threads_for(wave(8), shape({4097, 4097})), threads_for(cube(2, box), box)}) {
    const auto source = emit(threads, backend::gpu::Language::Cuda, kHopper);
    const backend::cuda::Resources needs = compiler->inspect(source, 90);
    EXPECT_EQ(needs.spill_bytes, 0U) << threads.group_size << " threads of " << needs.registers;
  }
}
#endif

}  // namespace
}  // namespace freshet::test
