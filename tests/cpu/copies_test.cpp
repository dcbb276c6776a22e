// Large structs move by loops, so their code does not grow with them.
#include <fmt/format.h>

#include <algorithm>

#include "backend/cpu/emit/module.h"
#include "cpu/harness.h"
#include "ir/simplify.h"
#include "ir/splice.h"

namespace freshet::test {
namespace {

using namespace backend::cpu;
using LargeStructs = CpuTest;

constexpr const char* kKernels[] = {
    "S s<>, out S y<>) { for (int i = 0; i < N; i++) y.v[i] = 2 * s.v[i]; }",
    "S s<>, out S y<>) { y = s; y.tag++; }",
    "S table, int i<>, out float y<>) { y = table.v[i] + table.p[i].y + table.h[i]; }",
    "S all[], int i<>, out S y<>) { y = all[i]; }",
    R"(S all[], int i<>, out S y[]) {
      S own = all[i], before = own;
      for (int j = 0; j < N; j++) own.v[j] = before.v[N - 1 - j] + before.h[j];
      if (i > 0) y[instance().x] = own;
    })",
};

// What it loads from `a` cannot be loaded again by the time that it is stored.
constexpr const char* kSwap = R"(S s<>, int n<>, out S y<>) {
      S a = s, b;
      for (int turn = 0; turn < n % 3; turn++) { S t = a; a = b; b = t; a.v[n & 63] += turn; }
      y = a;
    })";

std::string source_of(const char* kernel, int length) {
  return fmt::format(
      "#define N {}\nstruct S {{ int tag; float v[N]; float2 p[N]; half h[N]; }};\nkernel void "
      "k({}",
      length, kernel);
}

// Sums, maps x -> a * x + b that are composed in order, and a choice.
constexpr const char* kReductions[] = {
    "for (int i = 0; i < N; i++) r.a[i] += s.a[i];",
    R"(for (int i = 0; i < N; i++) {
      r.b[i] = r.b[i] * (s.a[i] | 1) + s.b[i];
      r.a[i] = (r.a[i] | 1) * (s.a[i] | 1);
    })",
    "if (s.key > r.key) r = s;",
};

std::string reduction_of(const char* statement, int length) {
  return fmt::format(
      "#define N {}\nstruct S {{ char key; uint a[N], b[N]; }};\n"
      "reduce void k(S s<>, reduce S r<>) {{ {} }}",
      length, statement);
}

ptrdiff_t instructions_for(const std::string& source) {
  const KernelPtr kernel = simplified(source);
  const Machine machine{kAvx2.instruction_set(), [](const std::string&) { return true; }};
  return std::ranges::count(emit_module(*kernel, Blueprint(*kernel, machine.instructions), machine),
                            '\n');
}

TEST_F(LargeStructs, TakeNoMoreCodeThanSmallerOnes) {
  for (const char* kernel : kKernels) {
    EXPECT_LT(instructions_for(source_of(kernel, 1000)),
              instructions_for(source_of(kernel, 100)) + 100)
        << kernel;
  }
}

TEST_F(LargeStructs, MoveAsTheInterpreterDoes) {
  // As halves, small negative integers are NaNs, whose payloads are free.
  const Filler numbers = [](ir::Type type, uint64_t element, uint32_t field) {
    return noise(type, element, field) & (type == ir::Type::I16 ? 0x3fff : ~uint64_t{0});
  };
  const Scene scene{
      .space = shape({21}),
      .contents = {{"s", numbers}, {"all", numbers}, {"table", numbers}, {"y", numbers}}};
  for (const char* kernel : kKernels) expect_agreement(source_of(kernel, 70), {scene});
  expect_agreement(source_of(kSwap, 70), {scene});
}

TEST_F(LargeStructs, TakeNoMoreCodeToReduceThanSmallerOnes) {
  for (const char* statement : kReductions) {
    EXPECT_LT(instructions_for(reduction_of(statement, 300)),
              instructions_for(reduction_of(statement, 100)) + 100)
        << statement;
  }
}

// No loop can take such members.
std::string sum_of_members(int count) {
  std::string members;
  std::string sums;
  for (int i = 0; i < count; i++) {
    members += fmt::format("int m{};", i);
    sums += fmt::format("r.m{0} += s.m{0};", i);
  }
  return fmt::format("struct S {{ {} }};\nreduce void k(S s<>, reduce S r<>) {{ {} }}", members,
                     sums);
}

TEST_F(LargeStructs, TakeAFewInstructionsToReduceEachMember) {
  EXPECT_LT(instructions_for(sum_of_members(200)),
            instructions_for(sum_of_members(100)) + 100 * 60);
}

TEST_F(LargeStructs, ReduceAsTheInterpreterDoes) {
  const std::vector<Scene> scenes = {
      {.space = shape({1})},
      {.space = shape({301})},
      {.space = shape({9, 5}), .shapes = {{"r", shape({1, 5})}}, .margin = 2},
      {.space = shape({37, 11}), .shapes = {{"r", shape({37, 1})}}}};
  for (const char* statement : kReductions) expect_agreement(reduction_of(statement, 70), scenes);
  expect_agreement(sum_of_members(65), scenes);
}

TEST_F(LargeStructs, ReduceTogetherWithASmallTarget) {
  const KernelPtr large = simplified(reduction_of(kReductions[0], 70));
  const KernelPtr small = simplified("reduce void k(int x<>, reduce int sum<>) { sum += x; }");
  const std::array stages = {small.get(), large.get()};
  const std::array<ir::Tap, 4> taps = {
      {{.operand = 0}, {.operand = 1}, {.operand = 2}, {.operand = 3}}};
  const Scene scene{.space = shape({3001})};
  const Call both(std::make_shared<ir::Kernel>(ir::simplify(ir::splice(stages, taps))), scene);
  both.run(cpu_device());
  for (const auto& [kernel, target] : {std::pair(large, "r"), std::pair(small, "sum")}) {
    const Call alone(kernel, scene);
    alone.run(check_device());
    EXPECT_EQ(both.bits(target), alone.bits(target)) << target;
  }
}

TEST_F(LargeStructs, SurviveOutputsInThePlaceOfInputs) {
  const KernelPtr kernel = simplified(R"(struct S { int v[65]; };
    kernel void k(S a<>, S b<>, out S x<>, out S y<>) { x = b; y = a; })");
  const Scene scene{.space = shape({5})};
  const Call given(kernel, scene);
  Call call(kernel, scene);
  call.alias("x", "a");
  call.alias("y", "b");
  call.run(cpu_device());
  EXPECT_EQ(call.bits("x"), given.bits("b"));
  EXPECT_EQ(call.bits("y"), given.bits("a"));
}

}  // namespace
}  // namespace freshet::test
