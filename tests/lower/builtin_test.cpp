// Casts, fixed-point streams, pushes and messages.
#include <gtest/gtest.h>

#include "ir/lower/lower.h"
#include "ir/verify.h"
#include "lower/instance.h"

namespace freshet::ir {
namespace {

Numbers value_of(const std::string& type, const std::string& expression) {
  return output_of("kernel void k(out " + type + " o<>) { o = " + expression + "; }");
}

TEST(Casts, BitCastKeepsTheBytesLowestFirst) {
  EXPECT_EQ(value_of("uint", "bit_cast<uint>(1.0)"), Numbers{0x3f800000});
  EXPECT_EQ(value_of("uint2", "bit_cast<uint2>(-2.0l)"), (Numbers{0, 0xc0000000}));
  EXPECT_EQ(value_of("double", "bit_cast<double>(short4(0, 0, 0, -16384))"), Numbers{-2});
  EXPECT_EQ(value_of("char4", "bit_cast<char4>(0x01ff8002)"), (Numbers{2, -128, -1, 1}));
  EXPECT_EQ(value_of("ushort2", "bit_cast<ushort2>(char4(-1, 0, 1, 2))"), (Numbers{255, 513}));
}

TEST(Casts, SaturateCastGivesTheNearestInRange) {
  EXPECT_EQ(value_of("uchar4", "saturate_cast<uchar4>(int4(-1, 0, 255, 256))"),
            (Numbers{0, 0, 255, 255}));
  EXPECT_EQ(value_of("char3", "saturate_cast<char3>(float3(-200, 1.9, 200))"),
            (Numbers{-128, 1, 127}));
  EXPECT_EQ(value_of("int", "saturate_cast<int>(0xffffffffu)"), Numbers{INT32_MAX});
  EXPECT_EQ(value_of("int", "saturate_cast<int>(LONG_MIN)"), Numbers{INT32_MIN});
  EXPECT_EQ(value_of("ulong", "saturate_cast<ulong>(-1)"), Numbers{0});
  EXPECT_EQ(value_of("long", "LONG_MAX - saturate_cast<long>(ULONG_MAX)"), Numbers{0});
}

TEST(FixedPoint, IsAFractionInStreamsAndAFloatInKernels) {
  const Arguments result = run_instance(lower_source(R"(
        kernel void k(fixed a<>, shortfixed2 table[], out fixed4 o<>, out float f<>, out fixed2 s[]) {
          fixed large = a * 10;
          o.xyz = float3(large, -a, 0.5);
          f = large + table[0].y;
          s[0].y = large / 10;
        })"),
                                        {{"a", {51}}, {"table", {0, 65535}}, {"o", {0, 0, 0, 77}}});
  EXPECT_EQ(result.at("o"), (Numbers{255, 0, 128, 77}));
  EXPECT_EQ(result.at("f"), Numbers{3});
  EXPECT_EQ(result.at("s"), (Numbers{0, 51}));
}

TEST(Pushes, AreCountedInOneFormAndStoredInTheOther) {
  const std::string source = R"(
    kernel void twice(vout int v<>) { push(v); v += 100; push(v); }
    kernel void k(int n, vout[2] int v<>, out int o<>) {
      for (int i = 0; i < n; i++) {
        v = i + 1;
        if (i == 1) twice(v); else push(v);
      }
      o += 1;
    })";
  const Arguments counted = run_instance(lower_source(source, "k#count"), {{"n", {3}}, {"o", {5}}});
  EXPECT_EQ(counted.at("v"), Numbers{4});
  EXPECT_EQ(counted.at("o"), Numbers{5});
  const Arguments stored =
      run_instance(lower_source(source, "k#push"),
                   {{"n", {3}}, {"v", {1}}, {"o", {5}}, {"v_pushed", Numbers(6)}});
  EXPECT_EQ(stored.at("v_pushed"), (Numbers{0, 1, 2, 102, 3, 0}));
  EXPECT_EQ(stored.at("v"), Numbers{1});
  EXPECT_EQ(stored.at("o"), Numbers{6});
}

TEST(Results, BecomeOneMoreOutput) {
  const Kernel kernel =
      lower_source("kernel int2 f(int a, out int b) { b = a; return int2(a, -a); }", "f");
  EXPECT_EQ(run_instance(kernel, {{"a", {4}}}),
            (Arguments{{"a", {4}}, {"b", {4}}, {"return", {4, -4}}}));
}

TEST(Reductions, WidenAsTheyRead) {
  const Kernel kernel = lower_source("reduce void sum(uchar2 a<>, reduce ulong2 r<>) { r += a; }");
  verify(kernel, "lower");
  EXPECT_EQ(kernel.params[0].layout, Layout::of(Type::U8, 2));
  EXPECT_EQ(kernel.params[1].layout, Layout::of(Type::U64, 2));
}

TEST(Messages, HaveOneConversionForEachOperand) {
  const Kernel kernel = lower_source(R"(
    kernel void k(float2 p<>, long n, uchar c, out int o<>) {
      printf("%-4s|%5.1lf %d " "%lu %hhd%c 100%%\n", "a%", p, n, c, c, 'x');
    })");
  verify(kernel, "lower");
  EXPECT_EQ(kernel.messages.at(0).text, "a%%  |(%5.1f, %5.1f) %lld %u %d%c 100%%\n");
  std::vector<Type> types;
  walk(kernel, [&](const Instr& instr) {
    for (const Value value : instr.op == Op::Print ? instr.args : Values())
      types.push_back(value.type);
  });
  using enum Type;
  EXPECT_EQ(types, (std::vector{F32, F32, I64, U32, I32, I32}));
}

TEST(Messages, AssertionsQuoteTheirConditionUnlessNdebugIsDefined) {
  const std::string source = R"(kernel void k(int n, out int o<>) { assert(n > 0 && "empty"); })";
  const Kernel kernel = lower_source(source);
  EXPECT_EQ(kernel.messages.at(0).text, R"(n > 0 && "empty")");
  EXPECT_TRUE(kernel.messages.at(0).is_failed_assertion);
  EXPECT_EQ(count(kernel, Op::Print), 1);
  EXPECT_EQ(count(lower_source("#define NDEBUG\n" + source), Op::Print), 0);
}

}  // namespace
}  // namespace freshet::ir
