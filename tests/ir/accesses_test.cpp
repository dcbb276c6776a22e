// The maps that are found for gathers, however their indices are spelled.
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <gtest/gtest.h>

#include <random>

#include "ir/analysis/looks.h"
#include "ir/evaluate.h"
#include "ir/lower/lower.h"
#include "ir/passes/unroll.h"
#include "ir/resize.h"
#include "ir/simplify.h"
#include "ir/touched.h"

namespace freshet::ir {
namespace {

constexpr auto kHeeded = Accesses::Guards::Heeded;

// A call of a kernel that gathers from `a`, with the constant `n`.
struct GatheringCall {
  GatheringCall(const std::string& body, const Extents& space, const Extents& gathered, int its_n)
      : kernel(simplify(resolve_resizes(
            lower_source(fmt::format(
                "const int kSteps[3] = {{-1, 2, 0}};"
                "kernel void k(float a{}, int v<>, int n, out float b<>) {{"
                "int x = instance().x, y = instance().y; float f = indexof(b).x; {}; }}",
                gathered[1] > 1 ? "[][]" : "[]", body)),
            {}))),
        operands{gathered, space, space},
        n(its_n),
        facts{space, operands, reinterpret_cast<const std::byte*>(&n)} {}

  std::string maps() {
    std::vector<std::string> texts;
    for (size_t i = 0; i < accesses.gather_count(); i++) {
      texts.push_back(print(accesses.map_of(i, facts, kHeeded, rests_on)));
    }
    return fmt::format("{}", fmt::join(texts, " "));
  }

  Kernel kernel;
  Accesses accesses{kernel};
  std::vector<Extents> operands;
  int64_t n;
  CallFacts facts;
  ScalarSet rests_on = 0;
};

Extents line(uint32_t length) { return {length, 1, 1, 1}; }

std::string along(const std::string& value, uint32_t extent = 1000, int n = 1000) {
  return GatheringCall("b = " + value, line(extent), line(extent), n).maps();
}

std::string in_plane(const std::string& body, uint32_t gathered = 100) {
  return GatheringCall(body, {100, 100, 1, 1}, {gathered, gathered, 1, 1}, 100).maps();
}

TEST(Accesses, ClampsHoweverTheyAreSpelled) {
  EXPECT_EQ(along("a[x - 2]"), "(x - 2 clamped)");
  EXPECT_EQ(along("a[max(x - 1, 0)]"), "(x - 1 clamped)");
  EXPECT_EQ(along("a[x < n - 1 ? x + 1 : x]"), "(x + 1 clamped)");
  EXPECT_EQ(along("a[f + 3.0f]"), "(x + 3 clamped)");
  EXPECT_EQ(along("a[clamp(f - 1.0f, 0.0f, n - 1.0f)]"), "(x - 1 clamped)");
  EXPECT_EQ(along("a[x + 1]", 2'000'000'000), "(x + 1 clamped)");
  EXPECT_EQ(along("x > 0 ? a[x - 1] : 0.0f"), "(x - 1)");
  EXPECT_EQ(along("a[(x - 1) % n]"), "(x - 1 clamped)");  // C's remainder is negative
}

TEST(Accesses, WrapsHoweverTheyAreSpelled) {
  EXPECT_EQ(along("a[(x + n - 1) % n]"), "(x - 1 wrapped)");
  EXPECT_EQ(along("a[(x + 2) % extents(a).x]"), "(x + 2 wrapped)");
  EXPECT_EQ(along("a[(x - 1) & 1023]", 1024), "(x - 1 wrapped)");
  EXPECT_EQ(along("a[x == n - 1 ? 0 : x + 1]"), "(x + 1 wrapped)");
  EXPECT_EQ(along("a[fmod(f + 1.0f, (float)n)]"), "(x + 1 wrapped)");
  EXPECT_EQ(along("a[x + 1 - (x + 1) / n * n]"), "(x + 1 wrapped)");
  EXPECT_EQ(along("x == 0 ? a[n - 1] : a[x - 1]"), "(x + 999) (x - 1)");
  EXPECT_EQ(along("a[(uint)x - 1]"), "(x - 1 wrapped)");  // the greatest uint clamps to the end
}

TEST(Accesses, MirrorsHoweverTheyAreSpelled) {
  EXPECT_EQ(along("a[abs(x - 3)]"), "(x - 3 mirrored)");
  EXPECT_EQ(along("a[n - 1 - abs(n - 1 - (x + 8))]"), "(x + 8 mirrored)");
  EXPECT_EQ(along("a[x + 1 < n ? x + 1 : n - 2]"), "(x + 1 mirrored)");
  EXPECT_EQ(along("a[abs(f - 2.0f)]"), "(x - 2 mirrored)");
  EXPECT_EQ(along("a[x - 2 < 0 ? ~(x - 2) : x - 2]"), "(x - 2 reflected)");
  EXPECT_EQ(along("a[min(x + 3, 2 * n - 1 - (x + 3))]"), "(x + 3 reflected)");
  EXPECT_EQ(along("x == 0 ? a[1] : a[x - 1]"), "(x + 1) (x - 1)");
  EXPECT_EQ(along("x < 2 ? a[2 - x] : a[x - 2]"), "(-x + 2) (x - 2)");
}

TEST(Accesses, WhatOnlyLooksLikeABorderIsARange) {
  EXPECT_EQ(along("a[n - 1 - abs(n - 1 - (x + 2))]", 1000, 999), "(x + [-4, 2])");
  EXPECT_EQ(along("a[(x + 1) % n]", 1000, 999), "(x + [-998, 1])");
  EXPECT_EQ(along("a[x == 500 ? 0 : x]"), "(x + [-500, 0])");
  EXPECT_EQ(along("a[x ^ 1]"), "(any)");
  EXPECT_EQ(along("a[(uchar)x]"), "([0, 255])");
  EXPECT_EQ(along("a[f * 0.999f]"), "(any)");
  EXPECT_EQ(along("a[v]"), "(any)");
}

TEST(Accesses, ScalesAxesCountersAndData) {
  EXPECT_EQ(in_plane("b = a[2 * y + 1][2 * x]", 200), "(2x, 2y + 1)");
  EXPECT_EQ(in_plane("b = a[y / 2][x >> 1]", 50), "(x / 2, y / 2)");
  EXPECT_EQ(in_plane("b = a[(y + 1) / 2][f * 0.5f]", 50), "(x / 2, (y + 1) / 2 clamped)");
  EXPECT_EQ(in_plane("b = a[x][n - 1 - y]"), "(-y + 99, x)");
  EXPECT_EQ(in_plane("for (int k = 0; k < n; k++) b += a[y][k]"), "(k of 100, y)");
  EXPECT_EQ(in_plane("for (int k = x - n / 50; k <= x + n / 50; k++) b += a[y][k]"),
            "(x + k of 5 - 2 clamped, y)");
  EXPECT_EQ(in_plane("for (int k = 0; k < x; k++) b += a[y][k]"), "(any, y)");
  EXPECT_EQ(in_plane("b = a[y][x + (v > 0 ? 1 : -1)]"), "(x + [-1, 1] clamped, y)");
  EXPECT_EQ(in_plane("b = a[y + kSteps[v]][x + kSteps[n - 99]]"),
            "(x + 2 clamped, y + [-1, 2] clamped)");
}

TEST(Accesses, AnAnswerRestsOnlyOnTheScalarsThatDecidedIt) {
  const auto rests_on_n = [](const std::string& body) {
    GatheringCall call(body, line(100), line(100), 100);
    call.maps();
    return call.rests_on != 0;
  };
  EXPECT_TRUE(rests_on_n("b = a[(x + 1) % n]"));
  EXPECT_TRUE(rests_on_n("if (x < n - 1) b = a[x + 1]"));
  EXPECT_FALSE(rests_on_n("if (((x + n) & 1) == 0) b = n * a[x + 1]"));
}

// The factors of a line of 24,000, and the first gather's look there.
std::string factored(const std::string& body, int n = 40) {
  GatheringCall call(body, line(24'000), line(24'000), n);
  const Shape shape = find_factors(call.kernel, call.accesses, call.facts, 1, call.rests_on);
  std::string text =
      fmt::format("{}", fmt::join(std::span(shape.extents).first(shape.rank), " x "));
  call.facts.space = shape.extents;
  call.facts.is_flat = shape.rank > 1;
  const auto look =
      find_looks(call.kernel, call.accesses, call.facts, 1, kHeeded, call.rests_on)[0];
  if (!look) return text + " far";
  for (uint32_t axis = 0; axis < shape.rank; axis++) {
    text += fmt::format(" {}{}", look->axes[axis].low,
                        " cwmr"[static_cast<int>(look->axes[axis].border)]);
  }
  return text + (look->carries ? " carrying" : "");
}

TEST(Looks, AFlatIndexIsFactoredIntoAxes) {
  EXPECT_EQ(factored("b = a[x + 1]"), "24000 1c");
  EXPECT_EQ(factored("b = a[x - n + 1] + a[x + n]"), "40 x 600 1  -1c carrying");
  EXPECT_EQ(factored("b = a[(x + n) % 24000]"), "40 x 600 0  1w");
  EXPECT_EQ(factored("if (x % n > 0 && x / n > 0) b = a[x - n - 1]"), "40 x 600 -1  -1 ");
  EXPECT_EQ(factored("b = a[min(x / n + 1, 599) * n + (x % n + n - 2) % n]"), "40 x 600 -2w 1c");
  EXPECT_EQ(factored("b = a[x + 20 * n] + a[x + n]"), "40 x 20 x 30 0  0  1c carrying");
  EXPECT_EQ(factored("b = a[x % n * 600 + x / n]"), "40 x 600 far");
  EXPECT_EQ(factored("b = a[x + n]", 7001), "24000 far");
}

TEST(Looks, OneFarGatherMakesItsOperandFar) {
  GatheringCall call("b = a[x + 1] + a[0]", line(100), line(100), 0);
  EXPECT_EQ(find_looks(call.kernel, call.accesses, call.facts, 1, kHeeded, call.rests_on),
            Looks(2));
}

TEST(Unroll, ALoopThatACallMakesShortLeavesItsGathers) {
  const std::string body = "for (int k = -n; k <= n; k += 2) b += a[x + k]";
  GatheringCall call(body, line(100), line(100), 2);
  const LoopTrips trips = find_short_loops(call.kernel, call.accesses, call.facts, call.rests_on);
  ASSERT_EQ(trips, LoopTrips{3});
  call.kernel = simplify(unroll(call.kernel, trips));
  const Accesses accesses(call.kernel);
  ASSERT_EQ(accesses.gather_count(), 3);
  EXPECT_EQ(print(accesses.map_of(2, call.facts, kHeeded, call.rests_on)), "(x + 2 clamped)");

  GatheringCall longer(body, line(100), line(100), 200);
  EXPECT_EQ(find_short_loops(longer.kernel, longer.accesses, longer.facts, longer.rests_on),
            LoopTrips());
}

class RandomIndices {
 public:
  uint32_t below(uint32_t limit) { return random_() % limit; }

  std::string index(int depth) {
    constexpr std::array kLeaves = {"x", "x", "x", "y", "n", "1", "2", "3", "(-2)", "v"};
    constexpr std::array kForms = {"({0} + {1})",
                                   "({0} + {1})",
                                   "({0} - {1})",
                                   "({0} * {1})",
                                   "({0} / {1})",
                                   "({0} % {1})",
                                   "min({0}, {1})",
                                   "max({0}, {1})",
                                   "abs({0})",
                                   "({0} & 3)",
                                   "({0} >> 1)",
                                   "(~{0})",
                                   "({0} < {1} ? {2} : {0})",
                                   "({0} == {1} ? {2} : {1})",
                                   "(int)((uint){0} / 2u)",
                                   "(int)(char)({0} * 50)",
                                   "(int)({0} * 0.5f + {1})",
                                   "(int)round({0} / 4.0f)",
                                   "(int)ceil({0} * 0.75f)",
                                   "(int)fmod({0} - 0.5f, 3.0f)"};
    if (depth == 0 || below(5) == 0) return kLeaves[below(kLeaves.size())];
    const std::array parts = {index(depth - 1), index(depth - 1), index(depth - 1)};
    return fmt::format(fmt::runtime(kForms[below(kForms.size())]), parts[0], parts[1], parts[2]);
  }

 private:
  std::mt19937 random_{16};
};

// What the gather of a kernel without branches reads, for an input of `v`.
Extents gathered_by(const GatheringCall& call, const Extents& position, int v) {
  std::vector<uint64_t> bits(call.kernel.value_count);
  for (const Instr& instr : call.kernel.body.instrs) {
    std::array<uint64_t, 3> args{};
    std::ranges::transform(instr.args, args.begin(), [&](Value arg) { return bits[arg.id]; });
    if (instr.op == Op::Gather) {
      const auto along_axis = [&](uint32_t axis) -> uint32_t {
        return brought_inside(as_integer(instr.args[axis].type, args[axis]), call.operands[0][axis],
                              Border::Clamp);
      };
      return {along_axis(0), along_axis(1), 0, 0};
    }
    const Type type = instr.result().type;
    bits[instr.result().id] = instr.op == Op::Const      ? instr.bits
                              : instr.op == Op::Position ? position[instr.field]
                              : instr.op == Op::Scalar   ? call.n
                              : instr.op == Op::Read     ? integer_bits(type, v)
                                                     : evaluate(instr.op, type, instr.args[0].type,
                                                                args[0], args[1], args[2]);
  }
  return {};
}

TEST(Accesses, AMapNamesTheElementThatAnyIndexReads) {
  RandomIndices random;
  int exact = 0;
  for (int trial = 0; trial < 1200; trial++) {
    const std::string body = fmt::format("b = a[y][{}]", random.index(3));
    const Extents space = {2 + random.below(30), 1 + random.below(4), 1, 1};
    const Extents gathered = {trial % 2 == 0 ? space[0] : 2 + random.below(40), 3, 1, 1};
    GatheringCall call(body, space, gathered, static_cast<int>(space[0] - random.below(2)));
    if (std::ranges::count(call.kernel.body.instrs, Op::If, &Instr::op) > 0) continue;
    const AccessMap map = call.accesses.map_of(0, call.facts, kHeeded, call.rests_on);
    exact += map.subscripts[0].is_exact() && map.subscripts[0].scale != 0 ? 1 : 0;
    if (map.subscripts[0].offsets.count() > 1000) continue;
    for (const Extents& position : positions_of(space)) {
      const Extents element = gathered_by(call, position, static_cast<int>(random.below(41)) - 20);
      ASSERT_TRUE(touched(map, position).contains(element)) << body << " is not " << print(map);
    }
  }
  EXPECT_GT(exact, 150);
}

}  // namespace
}  // namespace freshet::ir
