// The optimisations fire: what thread kernels contain, and how many variants there are.
#include <gtest/gtest.h>

#include <algorithm>

#include "backend/gpu/emitter.h"
#include "backend/gpu/schedule/batch.h"
#include "backend/gpu/schedule/fold.h"
#include "backend/gpu/schedule/map.h"
#include "gpu/hopper.h"
#include "gpu/problem.h"

namespace freshet::test {
namespace {

namespace schedule = backend::gpu::schedule;
using ir::Op;

constexpr std::string_view kTriad =
    "kernel void triad(float a<>, float b<>, float s, out float c<>) { c = a + s * b; }";
constexpr std::string_view kSum = "reduce void sum(float a<>, reduce float r<>) { r += a; }";
const plan::Shape kLong = shape({1 << 24});
const plan::Shape kSquare = shape({4096, 4096});

// Operands past the end of `shapes` have the space's.
plan::Variant choose(const ir::Kernel& kernel, const plan::Shape& space,
                     std::vector<plan::Shape> shapes = {},
                     const schedule::Limits& limits = kHopper) {
  static backend::Buffer buffer;
  shapes.resize(kernel.operand_count, space);
  std::vector<plan::Operand> operands;
  for (const plan::Shape& each : shapes) {
    operands.push_back({{&buffer}, each, {each.extents[0], each.extents[1], each.extents[2]}});
  }
  return schedule::choose_map(kernel, schedule::profile_of(kernel), {0, space, operands.data()},
                              limits);
}

schedule::ThreadKernel lower(std::string_view source, const plan::Shape& space,
                             const std::vector<plan::Shape>& shapes = {},
                             const schedule::Limits& limits = kHopper) {
  const KernelPointer kernel = compile(source);
  const auto threads_of = kernel->reduction ? schedule::fold_threads : schedule::map_threads;
  return threads_of(*kernel, choose(*kernel, space, shapes, limits), plan::LaunchKind::Map, limits);
}

// `words` picks the accesses of one width.
int count(const schedule::ThreadKernel& threads, Op op, size_t words = 0) {
  int found = 0;
  ir::walk(threads.code, [&](const ir::Instr& instr) {
    const size_t width = op == Op::Store ? instr.args.size() - 1 : instr.results.size();
    found += instr.op == op && (words == 0 || width == words) ? 1 : 0;
  });
  return found;
}

TEST(Structure, OnlyKernelsWithoutLoopsStartEarly) {
  schedule::Limits limits = kHopper;
  limits.starts_early = true;
  const auto starts_early = [&](const schedule::ThreadKernel& threads) {
    return backend::gpu::emit(threads, backend::gpu::Language::Cuda, limits).starts_early;
  };
  const auto triad = lower(kTriad, kLong);
  const auto orbit = lower(
      "kernel void k(float a<>, int n, out float r<>) {"
      "  r = a; for (int i = 0; i < n; i++) r = r * r + a; }",
      kLong);
  EXPECT_TRUE(starts_early(triad));
  EXPECT_TRUE(starts_early(schedule::with_arguments_in_memory(triad)));
  EXPECT_FALSE(starts_early(orbit));
  EXPECT_FALSE(starts_early(schedule::with_arguments_in_memory(orbit)));
}

TEST(Structure, StreamsMoveSixteenBytesAtATime) {
  const auto triad = lower(kTriad, kLong);
  EXPECT_EQ(count(triad, Op::Load, 4), 2);
  EXPECT_EQ(count(triad, Op::Store, 4), 1);
  const auto vectors = lower("kernel void k(float3 a<>, out float3 b<>) { b = a * a; }", kSquare);
  // One instance a thread, whose fields go through shared memory.
  EXPECT_EQ(count(vectors, Op::Load, 4), 1);
  EXPECT_EQ(count(vectors, Op::Store, 4), 1);
  EXPECT_GT(count(vectors, Op::ArrayLoad), 0);
}

TEST(Structure, AVectorIsGatheredAndScatteredWhole) {
  const auto threads = lower(
      "kernel void k(out uint4 to[], uint4 from[]) { to[instance().x] = from[instance().x + 1]; }",
      shape({100}));
  EXPECT_EQ(count(threads, Op::Load), 1);
  EXPECT_EQ(count(threads, Op::Store), 1);
}

TEST(Structure, AWalkAlongAListStaysRolledIfItBranches) {
  const auto is_rolled = [](const std::string& trip) {
    const std::string source =
        "kernel void walk(int first<>, int end<>, float a[], out float r<>) {"
        "  r = 0; for (int i = first; i < end; i++) " +
        trip + "}";
    const std::string text = emit(lower(source, kLong), backend::gpu::Language::Cuda, kHopper).text;
    return text.find("#pragma unroll 1\n") != std::string::npos;
  };
  EXPECT_TRUE(is_rolled("if (a[i] > 0) r += exp(1 / a[i]);"));
  EXPECT_FALSE(is_rolled("r += a[i];"));
}

TEST(Structure, ALargeStructTakesNoMoreCodeThanASmallerOne) {
  for (const char* element : {"float", "double", "float3", "half"}) {
    const auto lines_for = [&](const std::string& length) {
      const std::string source =
          "#define N " + length + "\nstruct S { int tag; " + element + R"( v[N]; };
        kernel void k(S s<>, S all[], out S y<>) {
          S other = all[s.tag];
          for (int i = 0; i < N; i++) y.v[i] = s.v[i] * other.v[i];
        })";
      const auto threads = lower(source, shape({100}));
      return std::ranges::count(emit(threads, backend::gpu::Language::Cuda, kHopper).text, '\n');
    };
    EXPECT_EQ(lines_for("324"), lines_for("260")) << element;
  }
}

TEST(Structure, IdleClampsGo) {
  constexpr std::string_view kSource = R"(
    kernel void k(float a[][], out float b<>) {
      int x = instance().x, y = instance().y;
      b = a[y][x] + a[y - 1][x] + a[y][x + 1];
    })";
  const auto congruent = lower(kSource, shape({64, 64}));
  EXPECT_EQ(count(congruent, Op::Max), 1);
  EXPECT_EQ(count(congruent, Op::Min), 1);
  EXPECT_EQ(count(lower(kSource, shape({64, 64}), {shape({9, 9})}), Op::Min), 4);
}

TEST(Structure, AMaskedIndexIsClampedOnlyIntoAShortTable) {
  constexpr std::string_view kSource =
      "kernel void k(int t[], int i<>, out int o<>) { o = t[i & 255]; }";
  EXPECT_EQ(count(lower(kSource, shape({9}), {shape({256})}), Op::Min), 0);
  EXPECT_EQ(count(lower(kSource, shape({9}), {shape({255})}), Op::Min), 1);
}

TEST(Structure, NothingIsAssumedOfHugePositions) {
  constexpr std::string_view kSource =
      "kernel void k(int t[], out int o<>) { o = t[(uint)instance().x >> 20]; }";
  EXPECT_EQ(count(lower(kSource, kLong, {shape({2048})}), Op::Min), 0);
  EXPECT_GT(count(lower(kSource, shape({3'000'000'000}), {shape({2048})}), Op::Min), 0);
}

TEST(Structure, ALoopOverAGatherNeedsNoClamp) {
  const auto threads = lower(R"(
    kernel void k(float t[], out float o<>) { o = 0; for (int i = 0; i < extents(t).x; i++) o += t[i]; })",
                             kLong, {shape({77})});
  EXPECT_EQ(count(threads, Op::Min) + count(threads, Op::Max), 0);
}

TEST(Structure, DivisionByAUniformIsAMultiplication) {
  const auto threads =
      lower("kernel void k(int a<>, int n, out int b<>) { b = a % (n - 1) + a / n; }", kSquare);
  EXPECT_EQ(count(threads, Op::Div) + count(threads, Op::Rem), 0);
}

TEST(Structure, AConditionalIncrementIsNeverLoaded) {
  const auto threads =
      lower("kernel void k(ushort t<>, out int f<>) { if (t == 4) f += 9; }", kLong);
  EXPECT_EQ(count(threads, Op::Load), 2);  // the text: eight letters, and one at the ragged end
  EXPECT_EQ(count(threads, Op::Atomic), 8 + 1);
  EXPECT_EQ(count(threads, Op::Store), 0);
}

TEST(Structure, OtherConditionalOutputsWaitForTheCondition) {
  const auto threads =
      lower("kernel void k(int t<>, out float f<>) { if (t == 4) f *= 2; }", shape({9}));
  const ir::Block& in_range = threads.code.body.instrs.back().blocks.at(0);
  EXPECT_EQ(std::ranges::count(in_range.instrs, Op::Load, &ir::Instr::op), 1);
  EXPECT_EQ(std::ranges::count(in_range.instrs, Op::Store, &ir::Instr::op), 0);
}

TEST(Structure, DivergentLoopsGetCompactWarps) {
  const auto kernel =
      compile("kernel void k(int a<>, out int b<>) { for (b = 1; b < a;) b *= 3; }");
  const auto strategy = schedule::Strategy::of(choose(*kernel, kSquare));
  EXPECT_EQ(strategy.instances, 1);
  EXPECT_EQ(schedule::map_geometry({0, kSquare}, strategy, kHopper).lane_bits, 3);
}

TEST(Structure, ASumIsOneLaunchOfWideLoads) {
  const auto kernel = compile(kSum);
  const auto threads = lower(kSum, kLong, {kLong, shape({1})});
  EXPECT_GE(count(threads, Op::Load, 4), 4);
  EXPECT_GT(count(threads, Op::Shuffle), 0);
  EXPECT_FALSE(
      schedule::closing_threads(*kernel, choose(*kernel, kLong, {kLong, shape({1})}), kHopper));
}

TEST(Structure, OnlySmallUniformTablesAreConstant) {
  schedule::Limits limits = kHopper;
  limits.constant_bytes = 64 << 10;
  limits.constant_buffers = 8;
  limits.is_nvidia = false;
  const auto constant_tables = [&](uint32_t length) {
    const auto threads = lower(R"(
      kernel void k(float t[], float a[], int n, out float o<>) {
        o = 0;
        for (int i = 0; i < n; i++) o += t[i] * a[instance().x + i];
      })",
                               kLong, {shape({length}), shape({100})}, limits);
    return std::ranges::count(threads.bindings, schedule::Binding::Memory::Constant,
                              &schedule::Binding::memory);
  };
  EXPECT_EQ(constant_tables(100), 1);
  EXPECT_EQ(constant_tables(100'000), 0);
}

TEST(Structure, OnlyHugeSpacesCountInSixtyFourBits) {
  const auto counts_in = [](const plan::Shape& space) {
    return lower(kTriad, space).argument_layout().fields.at(0).type;
  };
  EXPECT_EQ(size_of(counts_in(kSquare)), 4);
  EXPECT_EQ(counts_in(shape({1 << 16, 1 << 15})), ir::Type::U64);
}

TEST(Structure, ShortLengthsShareOneVariant) {
  const auto triad = compile(kTriad);
  const auto sum = compile(kSum);
  for (uint32_t n = 2; n <= 200; n++) {
    EXPECT_EQ(choose(*triad, shape({n})), choose(*triad, shape({1})));
    EXPECT_EQ(choose(*sum, shape({n}), {shape({n}), shape({1})}), choose(*sum, shape({1})));
  }
}

TEST(Structure, TheTextHoldsNoNameOfTheUsers) {
  const auto threads =
      lower("kernel void zebra(float okapi<>, out float ibex<>) { ibex = okapi; }", kLong);
  for (const auto language : {backend::gpu::Language::Cuda, backend::gpu::Language::OpenCl}) {
    const std::string text = backend::gpu::emit(threads, language, kHopper).text;
    for (const char* word : {"zebra", "okapi", "ibex", "#include"})
      EXPECT_EQ(text.find(word), std::string::npos);
  }
}

}  // namespace
}  // namespace freshet::test
