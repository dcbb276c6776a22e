// The form of the IR, on which the later passes and the speed of kernels depend.
#include <gtest/gtest.h>

#include <algorithm>
#include <thread>

#include "ir/lower/lower.h"
#include "ir/print.h"
#include "ir/simplify.h"
#include "ir/verify.h"
#include "lower/instance.h"

namespace freshet::ir {
namespace {

const Instr& first(const Kernel& kernel, Op op) {
  const Instr* found = nullptr;
  walk(kernel, [&](const Instr& instr) {
    if (found == nullptr && instr.op == op) found = &instr;
  });
  if (found == nullptr) throw std::logic_error("no such instruction");
  return *found;
}

std::string repeat(const std::string& text, int times) {
  std::string result;
  while (times-- > 0) result += text;
  return result;
}

TEST(Shape, ParametersHaveCLayout) {
  const Kernel kernel = lower_source(R"(
    struct S { bool on; double x; char3 c; };
    kernel void k(out S s[][], int n, float3 a<>, short g[4][4][4]) {})");
  ASSERT_EQ(kernel.params.size(), 4);
  EXPECT_EQ(
      kernel.params[0].layout,
      (Layout{24,
              {{Type::U8, 0}, {Type::F64, 8}, {Type::I8, 16}, {Type::I8, 17}, {Type::I8, 18}}}));
  EXPECT_EQ(kernel.params[0].role, Role::Scatter);
  EXPECT_EQ(kernel.params[1].role, Role::Scalar);
  EXPECT_EQ(kernel.params[2].layout, Layout::of(Type::F32, 3));
  EXPECT_EQ(kernel.params[3].role, Role::Gather);
  EXPECT_EQ(kernel.params[3].rank, 3);
}

TEST(Shape, LoopCarriesOnlyWhatItAssignsAndBreaksDirectly) {
  const Kernel kernel = lower_source(R"(
    kernel void k(float c<>, out int o<>) {
      float x, limit = 4;
      int i;
      for (; i < 256; i++) { float t = x * x; if (t > limit) { break; } x = t + c; }
      o = i;
    })");
  EXPECT_EQ(first(kernel, Op::Loop).args.size(), 2);
  EXPECT_EQ(count(kernel, Op::Exit), 2);
  EXPECT_EQ(count(kernel, Op::If), 0);
}

TEST(Shape, EarlyReturnIsOneBranch) {
  const Kernel kernel =
      lower_source("kernel void k(int a<>, out int o<>) { if (a < 0) return; o = a; }");
  EXPECT_EQ(count(kernel, Op::If), 1);
  EXPECT_EQ(first(kernel, Op::If).results.size(), 1);
  EXPECT_EQ(kernel.body.instrs.back().op, Op::Write);
}

TEST(Shape, ContractsWithinOneExpression) {
  const auto fused = [](const std::string& body, FloatMode mode = FloatMode::Default) {
    return count(
        lower_source("kernel void k(float a, float2 v, int i, out float2 o<>) {" + body + "}", {},
                     mode),
        Op::Fma);
  };
  EXPECT_EQ(fused("o.x = a * a + a;"), 1);
  EXPECT_EQ(fused("o.x = a - a * a;"), 1);
  EXPECT_EQ(fused("o -= a * v;"), 2);
  EXPECT_EQ(fused("o = a * a + v;"), 2);
  EXPECT_EQ(fused("float t = a * a; o.x = t + a;"), 0);
  EXPECT_EQ(fused("o.x = i * i + a;"), 0);
  EXPECT_EQ(fused("o.x = a * a + (double)a;"), 0);
  EXPECT_EQ(fused("o = a * v + dot(v, v) + lerp(a, a, a);", FloatMode::Strict), 0);
  EXPECT_EQ(output_of("kernel void k(float a, out float4 o<>) { o = float4(a * 2 + 1, a * 2 - 1, 1 "
                      "- a * 2, a * 2 - a * 4); }",
                      {{"a", {3}}}),
            (Numbers{7, 5, -5, -6}));
}

TEST(Shape, SubscriptsComeXFirst) {
  for (const std::string access : {"g[7][9]", "g[int2(9, 7)]"}) {
    const Kernel kernel =
        lower_source("kernel void k(int g[][], out int o<>) { o = " + access + "; }");
    const Values& indices = first(kernel, Op::Gather).args;
    EXPECT_EQ(definitions(kernel)[indices.at(0).id]->bits, 9);
    EXPECT_EQ(definitions(kernel)[indices.at(1).id]->bits, 7);
  }
}

TEST(Shape, IndexOfAnInputFollowsItIntoSubKernels) {
  const Kernel kernel = lower_source(R"(
    kernel float where(float s<>) { return indexof(s).x; }
    kernel void k(float a<>, float b<>, out float o<>) { o = where(b) + where(1); })");
  EXPECT_EQ(first(kernel, Op::InputPosition).slot, 1);
  EXPECT_EQ(count(kernel, Op::InputPosition), kMaxRank);
  EXPECT_EQ(count(kernel, Op::Position), kMaxRank);
}

TEST(Shape, TablesAreSharedConstantArrays) {
  const Kernel kernel = lower_source(R"(
    const short kTable[] = {1, -1};
    kernel int look(int i) { int local[] = {2 + 2, 5}; return local[i] + kTable[i]; }
    kernel void k(int i, out int o<>) { int plain[2] = {i, i}; o = look(plain[0]) + look(plain[1]); })");
  ASSERT_EQ(kernel.arrays.size(), 2);
  EXPECT_EQ(kernel.arrays[0].contents, (std::vector<uint64_t>{4, 5}));
  EXPECT_EQ(kernel.arrays[1].contents, (std::vector<uint64_t>{1, 0xffff}));
  EXPECT_EQ(count(kernel, Op::ArrayStore), 0);
}

TEST(Shape, ALoopOverFieldsLeavesOneGatherForEachAndNoRead) {
  const Kernel kernel = simplify(lower_source(R"(
    struct Cell { float f[19]; };
    kernel void k(Cell a[], out Cell b<>) {
      int x = instance().x;
      for (int q = 0; q < 19; q++) {
        if (x > q) b.f[q] = a[x - 1].f[q]; else b.f[q] = a[x].f[18 - q];
      }
    })"));
  EXPECT_EQ(count(kernel, Op::Gather), 2 * 19);
  EXPECT_EQ(count(kernel, Op::Loop) + count(kernel, Op::Read) + count(kernel, Op::ArrayStore), 0);
}

TEST(Shape, ReductionFoldsTheLaterIntoTheEarlier) {
  const Kernel kernel =
      lower_source("reduce kernel void k(reduce int r, int n, int a<>) { r = (r + a) % n; }");
  verify(kernel, "lower");
  ASSERT_TRUE(kernel.reduction);
  EXPECT_EQ(kernel.reduction->target(), 0);
  EXPECT_EQ(kernel.body.yields, first(kernel, Op::Read).results);
  EXPECT_EQ(first(kernel, Op::Add).args, kernel.reduction->combine.params);
  EXPECT_EQ(kernel.reduction->combine.yields, first(kernel, Op::Rem).results);
}

TEST(Shape, InstructionsKnowTheirLines) {
  const Kernel kernel =
      lower_source("#line 20 \"a.br\"\nkernel void k(int g[], out int o<>) {\n\n o = g[1]; }");
  const Location location = first(kernel, Op::Gather).location;
  EXPECT_EQ(kernel.files.at(location.file), "a.br");
  EXPECT_EQ(location.line, 22);
}

TEST(Lower, RefusesWhatTheHostCannotCall) {
  const std::string source = "kernel int helper() { return instanceInGroup().x; }";
  EXPECT_THROW(lower_source(source, "helper"), lang::CompileError);
  EXPECT_THROW(lower_source(source, "absent"), lang::CompileError);
  EXPECT_THROW(lower_source("kernel void k(out int o<>) { o = x; }"), lang::CompileError);
}

TEST(Lower, ThreadsShareAModule) {
  const auto module =
      lang::load("const int t[] = {1, 2}; kernel void k(out int o<>) { while (o < 9) o += t[o]; }");
  std::vector<std::string> texts(4);
  {
    std::vector<std::jthread> threads;
    for (std::string& text : texts)
      threads.emplace_back([&] { text = print(lower(*module, "k")); });
  }
  EXPECT_EQ(std::ranges::count(texts, print(lower(*module, "k"))), texts.size());
}

// Whatever the checker lets through must fit the stack.
TEST(Lower, TakesLongAndDeepCode) {
  const auto run = [](const std::string& body) {
    return output_of("kernel void k(int a, out int o<>) {" + body + "}", {{"a", {1}}});
  };
  EXPECT_EQ(run("o = a" + repeat(" + a", 1999) + ";"), Numbers{2000});
  EXPECT_EQ(run("o = a" + repeat(" && a", 1999) + ";"), Numbers{1});
  EXPECT_EQ(run(repeat("if (++o < 0) return;", 2000)), Numbers{2000});
  EXPECT_EQ(run(repeat("if (a) { if (++o < 0) return; }", 2000)), Numbers{2000});
  EXPECT_EQ(run(repeat("if (++o < 0) {} else ", 1000) + ";"), Numbers{1000});
}

TEST(Lower, BoundsCopiesOfLargeAggregates) {
  const std::string source =
      "struct Big { int v[60000]; }; kernel void k(int i, out int o<>) { Big a;" +
      repeat("a;", 100) + "}";
  EXPECT_THROW(lower_source(source), lang::CompileError);
}

TEST(Lower, BoundsWorkThatMakesNoCode) {
  const std::string source =
      "struct A { int4 a, b, c, d; }; struct B { A a, b, c, d, e, f, g, h; };"
      "struct C { B a, b, c, d, e, f, g, h; };"
      "kernel void k(out int o<>) { C c;" +
      repeat("c;", 10'000) + "}";
  EXPECT_THROW(lower_source(source), lang::CompileError);
}

}  // namespace
}  // namespace freshet::ir
