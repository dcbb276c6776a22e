// What the simplifier and the analyses make of small kernels. That they keep every value is for
// the conformance tests to show, where the interpreter runs unsimplified code.
#include <gtest/gtest.h>

#include "graph/routine.h"
#include "ir/builder.h"
#include "ir/lower/lower.h"
#include "ir/uniformity.h"
#include "ir/verify.h"

namespace freshet::ir {
namespace {

Kernel simplified(const std::string& source) {
  return *graph::Routine::compiled(lower_source(source)).code();
}

int count(const Kernel& kernel, Op op) {
  int found = 0;
  walk(kernel, [&](const Instr& instr) { found += instr.op == op ? 1 : 0; });
  return found;
}

TEST(Simplify, UnrollsConstantLoopsAndSharesWhatRepeats) {
  const Kernel kernel = simplified(R"(kernel void k(float a[], out float b<>) {
    int offsets[3] = {-1, 0, 0};
    for (int i = 0; i < 2; i++)
      for (int j = 0; j < 3; j++) b += a[instance().x + offsets[j]];
  })");
  EXPECT_EQ(count(kernel, Op::Loop), 0);
  EXPECT_EQ(count(kernel, Op::ArrayLoad) + count(kernel, Op::ArrayStore), 0);
  EXPECT_EQ(count(kernel, Op::Gather), 2);
}

TEST(Simplify, SelectsCheapBranchesAndKeepsCostlyOnes) {
  const Kernel kernel = simplified(R"(kernel void k(int a<>, int t[], out int b<>, out int c<>) {
    if (a > 0) b = a + 1; else b = a * 3;
    if (a > 9) c = t[a];
  })");
  EXPECT_EQ(count(kernel, Op::Select), 1);
  EXPECT_EQ(count(kernel, Op::If), 1);
}

TEST(Simplify, KeepsFloatArithmeticThatLooksIdle) {
  EXPECT_EQ(count(simplified("kernel void k(float a<>, out float b<>) { b = a + 0.0f; }"), Op::Add),
            1);
}

TEST(Simplify, ProvesAReductionCommutativeOrKeepsItsOrder) {
  const auto commutes = [](const std::string& type, const std::string& body) {
    return simplified("reduce void k(" + type + " a<>, reduce " + type + " r<>) {" + body + "}")
        .reduction->commutative;
  };
  EXPECT_TRUE(commutes("float4", "r += a;"));
  EXPECT_TRUE(commutes("uchar", "r = r * a;"));
  EXPECT_TRUE(commutes("int", "if (a > r) r = a;"));
  EXPECT_FALSE(commutes("float", "if (a > r) r = a;"));
  EXPECT_FALSE(commutes("int", "r = a;"));
  EXPECT_FALSE(commutes("float2", "r = float2(r.x * a.x, r.x * a.y + r.y);"));
}

TEST(Usage, TellsOverwrittenFromUpdatedFromUntouched) {
  const std::vector<Usage> usage = usage_of(simplified(R"(
    kernel void k(int a<>, int unused<>, out int all<>, out int some<>, out int2 half<>, out int none<>) {
      if (a > 0) all = 1; else all = 2;
      if (a > 0) some = 1;
      half.x = a;
      none = none;
    })"));
  EXPECT_TRUE(usage[0].reads);
  EXPECT_FALSE(usage[1].reads);
  EXPECT_TRUE(usage[2].overwrites && !usage[2].reads);
  EXPECT_TRUE(usage[3].writes && usage[3].reads && !usage[3].overwrites);
  EXPECT_TRUE(usage[4].writes && usage[4].reads && !usage[4].overwrites);
  EXPECT_FALSE(usage[5].writes || usage[5].reads);
}

TEST(Uniformity, FollowsEachAxisThroughALoop) {
  const Kernel kernel =
      simplified(R"(kernel void k(float a[][], float b[][], int n, out float c<>) {
    for (int k = 0; k < n; k++) c += a[instance().y][k] * b[k][instance().x];
  })");
  const Uniformity uniformity(kernel);
  std::vector<int> axes;
  walk(kernel, [&](const Instr& instr) {
    if (instr.op == Op::Loop) axes.push_back(uniformity.exit_axes(instr));
    if (instr.op == Op::Gather) axes.push_back(uniformity.axes(instr.result()));
  });
  EXPECT_EQ(axes, (std::vector{0, 0b10, 0b01}));
}

TEST(Verify, NamesThePassThatBrokeARule) {
  Kernel kernel;
  Builder builder(kernel);
  Value inner;
  builder.when(builder.boolean(true), [&] { inner = builder.integer(Type::I32, 1); });
  builder.add(inner, inner);
  try {
    verify(kernel, "mischief");
    FAIL();
  } catch (const std::logic_error& error) {
    EXPECT_NE(std::string(error.what()).find("after mischief: a value is used"), std::string::npos);
  }
}

}  // namespace
}  // namespace freshet::ir
