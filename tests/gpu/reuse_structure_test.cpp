// Blocking fires where it should: what is chosen, and what the threads' loops contain.
#include <gtest/gtest.h>

#include <algorithm>

#include "backend/gpu/emitter.h"
#include "backend/gpu/schedule/reuse/choice.h"
#include "backend/gpu/schedule/reuse/threads.h"
#include "backend/gpu/schedule/strategy.h"
#include "gpu/hopper.h"
#include "gpu/problem.h"
#include "gpu/reuse_kernels.h"
#ifdef FRESHET_HAS_CUDA
#include "backend/cuda/compiler.h"
#endif

namespace freshet::test {
namespace {

namespace schedule = backend::gpu::schedule;
namespace reuse = schedule::reuse;
using ir::Op;
using reuse::Pair;

const plan::Shape kSquare = shape({4096, 4096});
constexpr Pair kPlain = {0, 0};

// Every operand has the space's extents, and every scalar is `scalar`.
plan::Variant choose(const ir::Kernel& kernel, const plan::Shape& space,
                     const schedule::Limits& limits = kHopper, int64_t scalar = 1000) {
  backend::Buffer buffer;
  const std::vector<plan::Operand> operands(
      kernel.operand_count, {{&buffer}, space, {space.extents[0], space.extents[1], 1}});
  const std::vector<int64_t> scalars(kernel.params.size(), scalar);
  const plan::Step step{0, space, operands.data(),
                        reinterpret_cast<const std::byte*>(scalars.data())};
  const plan::Variant plain =
      schedule::choose_map(kernel, schedule::profile_of(kernel), step, limits);
  return reuse::Options(kernel, limits).improve(plain, step, limits);
}

Pair cells(std::string_view source, const plan::Shape& space, int64_t scalar = 1000) {
  const reuse::Blocking* blocking =
      reuse::blocking_of(choose(*compile(source), space, kHopper, scalar));
  return blocking != nullptr ? blocking->cells : kPlain;
}

schedule::ThreadKernel lower(std::string_view source, const plan::Shape& space,
                             const schedule::Limits& limits = kHopper) {
  const KernelPointer kernel = compile(source);
  const plan::Variant variant = choose(*kernel, space, limits);
  const reuse::Blocking* blocking = reuse::blocking_of(variant);
  if (blocking == nullptr) throw std::logic_error("the kernel is not blocked");
  return reuse::blocked_threads(*kernel, variant, *blocking, limits);
}

schedule::ThreadKernel lower(std::string_view source, const reuse::Blocking& blocking) {
  return reuse::blocked_threads(*compile(source), {.rank = 2, .narrow = true}, blocking, kHopper);
}

int count(const ir::Block& block, Op op) {
  int found = 0;
  ir::walk(block, [&](const ir::Instr& instr) { found += instr.op == op ? 1 : 0; });
  return found;
}

// The first of the innermost loops, which is the fastest form.
const ir::Block& inner_loop(const schedule::ThreadKernel& threads) {
  const ir::Block* found = nullptr;
  ir::walk(threads.code, [&](const ir::Instr& instr) {
    if (found == nullptr && instr.op == Op::Loop && count(instr.blocks[0], Op::Loop) == 0) {
      found = instr.blocks.data();
    }
  });
  if (found == nullptr) throw std::logic_error("the thread has no loop");
  return *found;
}

TEST(Reuse, AShortProductSharesItsComputeUnitAndANarrowOneStagesDeeply) {
  EXPECT_EQ(cells(kProduct, shape({8192, 8192}), 64), (Pair{8, 8}));
  const auto* narrow = reuse::blocking_of(choose(*compile(kProduct), shape({64, 8192})));
  ASSERT_NE(narrow, nullptr);
  EXPECT_EQ(narrow->cells, (Pair{4, 4}));
  EXPECT_EQ(narrow->depth, 32);
}

TEST(Reuse, DeepChunksAreFetchedInRunsWhereRowsAreAligned) {
  const auto wide_loads = [](std::string_view source, const plan::Shape& space) {
    int loads = 0;
    ir::walk(lower(source, space).code, [&](const ir::Instr& instr) {
      loads += instr.op == Op::Load && instr.results.size() == 4;
    });
    return loads;
  };
  // Two runs of each operand, for the first chunk and the next.
  EXPECT_EQ(wide_loads(kProduct, shape({64, 8192})), 8);
  EXPECT_EQ(wide_loads(kProduct, shape({63, 8192})), 0);
  EXPECT_EQ(wide_loads(kProduct, kSquare), 0);
}

TEST(Reuse, OnlyAShortProductFetchesAmongItsTrips) {
  const auto fetch = [](int64_t trips) {
    return reuse::blocking_of(choose(*compile(kProduct), kSquare, kHopper, trips))->fetch;
  };
  EXPECT_EQ(fetch(64), reuse::Fetch::Among);
  EXPECT_EQ(fetch(4096), reuse::Fetch::Ahead);
}

TEST(Reuse, AProductsTripsOnlyReadSharedMemoryAndMultiply) {
  const auto threads = lower(kProduct, {{8, 8}, {16, 16}, {4, 4}, 8, 8});
  const ir::Block& trips = inner_loop(threads);
  EXPECT_EQ(count(trips, Op::Fma), 8 * 64);
  EXPECT_EQ(count(trips, Op::ArrayLoad), 8 * 16);
  EXPECT_EQ(count(trips, Op::Load), 0);
  EXPECT_EQ(count(trips, Op::Min) + count(trips, Op::Max), 0);
  // Its share of the first chunk and of the next, and a trip that is left over.
  EXPECT_EQ(count(threads.code.body, Op::Load), 8 + 8 + 16);
}

TEST(Reuse, ProductsAreStagedHoweverTheyAreWritten) {
  for (const std::string_view source : {kProduct, kTransposedProduct, kLegacyProduct}) {
    const auto threads = lower(source, kSquare);
    EXPECT_EQ(count(inner_loop(threads), Op::Load), 0) << source;
    EXPECT_GE(count(inner_loop(threads), Op::Fma), 8 * 32) << source;
  }
}

TEST(Reuse, WithoutSharedMemoryAProductStillLoadsOnceForEachAxis) {
  const auto threads = lower(kProduct, {{4, 8}, {32, 8}, {1, 8}, 2, 0});
  EXPECT_EQ(count(inner_loop(threads), Op::Fma), 2 * 32);
  EXPECT_EQ(count(inner_loop(threads), Op::Load), 2 * (4 + 8));

  schedule::Limits limits = kHopper;
  limits.shared_bytes = 0;
  EXPECT_EQ(count(lower(kProduct, kSquare, limits).code.body, Op::Barrier), 0);
}

TEST(Reuse, BodiesAreStagedFromInsideABranch) {
  const auto threads = lower(kBodies, shape({1 << 16}));
  EXPECT_EQ(count(inner_loop(threads), Op::Load), 0);
  EXPECT_EQ(count(inner_loop(threads), Op::ArrayLoad), 4 * count(inner_loop(threads), Op::Div));
}

TEST(Reuse, WindowsShareLoads) {
  constexpr reuse::Blocking kPatch = {{5, 4}, {32, 8}, {5, 4}, 4, 0};
  // Four trips look at eight columns of each row, and at four weights.
  const auto rolled = lower(kConvolution, kPatch);
  EXPECT_EQ(count(inner_loop(rolled), Op::Fma), 4 * 20);
  EXPECT_EQ(count(inner_loop(rolled), Op::Load), 8 * 4 + 4);

  const auto unrolled = lower(kLegacyConvolution, kPatch);
  EXPECT_EQ(count(unrolled.code.body, Op::Fma), 25 * 20);
  EXPECT_EQ(count(unrolled.code.body, Op::Load), 9 * 8 + 25);
}

TEST(Reuse, BlocksShrinkToKeepTheDeviceFull) {
  EXPECT_EQ(cells(kProduct, shape({2048, 2048})), (Pair{8, 16}));
  EXPECT_EQ(cells(kProduct, shape({1408, 1408})), (Pair{8, 8}));
  EXPECT_EQ(cells(kProduct, shape({1000, 1000})), (Pair{4, 4}));
  EXPECT_EQ(cells(kProduct, shape({128, 128})), (Pair{1, 1}));
  EXPECT_EQ(cells(kProduct, shape({32, 32})), kPlain);
  EXPECT_EQ(cells(kBodies, shape({1 << 16})), (Pair{1, 1}));
}

TEST(Reuse, BlocksShrinkToFitRegisters) {
  EXPECT_EQ(cells(kTransposedProduct, kSquare), (Pair{8, 8}));
  schedule::Limits other = kHopper;
  other.is_nvidia = false;
  EXPECT_EQ(reuse::blocking_of(choose(*compile(kTransposedProduct), kSquare, other))->cells,
            (Pair{4, 8}));
}

// Odd runs store slowly, which only a long loop repays.
TEST(Reuse, ShortWindowsTakeEvenRuns) {
  EXPECT_EQ(cells(kConvolution, kSquare, 8), (Pair{5, 4}));
  EXPECT_EQ(cells(kConvolution, kSquare, 1), (Pair{2, 8}));
  EXPECT_EQ(cells(kLegacyConvolution, kSquare), (Pair{2, 8}));

  constexpr std::string_view kFilter = R"(
    kernel void filter(float a[], float w[], int n, out float c<>) {
      c = 0; for (int i = 0; i < n; i++) c += a[instance().x - i] * w[i];
    })";
  EXPECT_EQ(cells(kFilter, shape({1 << 24}), 128), (Pair{7, 1}));
  EXPECT_EQ(cells(kFilter, shape({1 << 24}), 8), kPlain);
}

TEST(Reuse, LeavesAloneWhatCannotGain) {
  for (const std::string_view source :
       {// Few gathers; nothing in common; a loop that instances leave apart; an array; a scatter.
        R"(kernel void k(float a[][], out float c<>) {
                int2 p = instance().xy; c = a[p.y - 1][p.x] + a[p.y][p.x] + a[p.y + 1][p.x]; })",
        R"(kernel void k(int a[], int first<>, int n, out int c<>) {
                c = first; for (int i = 0; i < n; i++) c = a[c]; })",
        R"(kernel void k(float a[], int n<>, out float c<>) {
                c = 0; for (int i = 0; i < n; i++) c += a[i]; })",
        R"(kernel void k(int a[], int n, out int c<>) {
                int t[9]; for (int i = 0; i < n; i++) t[a[i]] = i; c = t[instance().x]; })",
        R"(kernel void k(int a[], int n, out int c[]) {
                for (int i = 0; i < n; i++) c[instance().x + i] = a[i]; })"}) {
    EXPECT_EQ(cells(source, kSquare), kPlain) << source;
  }
}

TEST(Reuse, CountsTheFieldsOfAnElementAsOneGather) {
  EXPECT_EQ(cells(R"(kernel void k(uint4 a[][], int n, out uint4 c<>) {
                       int x = instance().x, y = instance().y;
                       c = a[y][x] + a[(y + n - 1) % n][x] + a[(y + 1) % n][x] +
                           a[y][(x + n - 1) % n] + a[y][(x + 1) % n]; })",
                  kSquare),
            kPlain);
}

TEST(Reuse, FloatIndicesAreLeftWhereTheyWouldRound) {
  EXPECT_NE(cells(kLegacyConvolution, shape({1 << 21, 64})), kPlain);
  EXPECT_EQ(cells(kLegacyConvolution, shape({1 << 24, 64})), kPlain);
}

#ifdef FRESHET_HAS_CUDA
TEST(Reuse, NothingSpillsOnAnH100) {
  std::optional<backend::cuda::Compiler> compiler;
  try {
    compiler.emplace();
  } catch (const backend::Error& error) {
    GTEST_SKIP() << error.what();
  }
  for (const std::string_view source : {kProduct, kConvolution}) {
    const auto code =
        backend::gpu::emit(lower(source, kSquare), backend::gpu::Language::Cuda, kHopper);
    EXPECT_EQ(compiler->inspect(code, 90).stack_bytes, 0U) << source;
  }
}
#endif

}  // namespace
}  // namespace freshet::test
