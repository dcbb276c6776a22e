// Overloads, generic kernels, and programs that use the language's newer names for their own ends.
#include <gtest/gtest.h>

#include "ir/lower/lower.h"
#include "lower/instance.h"

namespace freshet::ir {
namespace {

TEST(Overloads, TheNearestTypesWin) {
  EXPECT_EQ(output_of(R"(
    kernel int f(int a) { return 1; }
    kernel int f(float a) { return 2; }
    kernel int f(double a) { return 3; }
    kernel int f(float2 a) { return 4; }
    kernel int f(float a[]) { return 5; }
    kernel int f(float a[][]) { return 6; }
    kernel int f(int a, int b) { return 7; }
    struct All { int v[10]; };
    kernel void k(float row[], float grid[][], out All o<>) {
      o = (All){f(1), f(1.0), f(1.0l), f(float2(1)), f(row), f(grid), f(1, 2.0),
                f('c'), f(int2(1)), f(grid[0])};
    })"),
            (Numbers{1, 2, 3, 4, 5, 6, 7, 1, 4, 5}));
}

TEST(Overloads, EachHasItsOwnEntry) {
  const std::string source = R"(
    kernel void fill(out int o<>) { o = 1; }
    kernel void fill(out float o<>) { o = 2.5; })";
  EXPECT_EQ(run_instance(lower_source(source, "fill")).at("o"), Numbers{1});
  EXPECT_EQ(run_instance(lower_source(source, "fill#2")).at("o"), Numbers{2.5});
}

TEST(Generics, TypesAreDeducedAsArithmeticWouldChoose) {
  EXPECT_EQ(output_of(R"(
    template <class T> kernel T mean(T a, T b) { return (a + b) / 2; }
    template <class T> kernel T last(T a[], T otherwise) { return extents(a).x > 1 ? a[9] : otherwise; }
    kernel void k(int table[], out float4 o<>) {
      o = float4(mean(1, 2), mean(1, 2.0), mean(float2(1, 4), 1).y, last(table, 0.5) / 2);
    })",
                      {{"table", {3, 7}}}),
            (Numbers{1, 1.5, 2.5, 3}));
}

TEST(Generics, TakeStructsConstantsAndKernels) {
  EXPECT_EQ(output_of(R"(
    typedef struct { int low, high; } Span;
    reduce void add(int a<>, reduce int r<>) { r += a; }
    reduce void add(Span a<>, reduce Span r<>) { r.high += a.high; }
    template <int N, kernel Op, typename T> kernel T repeated(T a) {
      const int size = 2 * N;
      T copies[size] = {a};
      for (int i = 1; i < N; i++) Op(a, copies[0]);
      return copies[0];
    }
    kernel void k(out int3 o<>) {
      Span span = {1, 2};
      o = int3(repeated<3, add>(5), repeated<1 << 2, add>(span).high, repeated<2, add, int>(2.5));
    })"),
            (Numbers{15, 8, 4}));
}

TEST(Generics, AnOrdinaryKernelWinsATie) {
  EXPECT_EQ(output_of(R"(
    template <class T> kernel int f(T a) { return 1; }
    kernel int f(int a) { return 2; }
    kernel void k(out int2 o<>) { o = int2(f(1u), f(1)); })"),
            (Numbers{1, 2}));
}

TEST(Generics, AreMadeOnDemandByEntry) {
  const std::string source = R"(
    template <class T, int N> Attribute[GroupSize(2 * N, 1, 1)]
    kernel void scale(T a<>, out T o<>) { o = a * N; })";
  const Kernel kernel = lower_source(source, "scale<short2, 16>");
  EXPECT_EQ(kernel.group_size, 32);
  EXPECT_EQ(kernel.params[1].layout, Layout::of(Type::I16, 2));
  EXPECT_EQ(run_instance(kernel, {{"a", {1, -2}}}).at("o"), (Numbers{16, -32}));
  for (const char* entry :
       {"scale", "scale<int>", "scale<1, int>", "scale<Cell, 1>", "scale#2<int, 1>"})
    EXPECT_THROW(lower_source(source, entry), lang::CompileError) << entry;
}

TEST(Names, TheProgramsOwnComeFirst) {
  EXPECT_EQ(output_of(R"(
    typedef int fixed4;
    typedef float shared;
    kernel int popcount(int a) { return 10; }
    kernel int push(int a) { return 20; }
    kernel int printf(int a) { return 30; }
    kernel int fixed(int a) { return 40; }
    kernel void k(float vout[], int iter, int bit_cast, out int4 o<>) {
      shared const ballot = 0.5;
      fixed4 discard = 1.5, assert = 1, fixed2 = 2;
      discard;
      o = int4(popcount(0) + push(0), printf(0) + fixed(0), bit_cast < 1, 2 * ballot + discard + assert + fixed2);
    })"),
            (Numbers{30, 70, 1, 5}));
  EXPECT_EQ(output_of("kernel void k(int shared, out int o<>) { shared = 2; o = shared; }"),
            Numbers{2});
}

}  // namespace
}  // namespace freshet::ir
