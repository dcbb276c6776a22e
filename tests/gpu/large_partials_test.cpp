// Reductions to large structs keep their partial results in arrays.
#include <fmt/format.h>

#include <algorithm>

#include "backend/gpu/emitter.h"
#include "backend/gpu/schedule/batch.h"
#include "backend/gpu/schedule/fold.h"
#include "gpu/devices.h"
#include "gpu/hopper.h"

namespace freshet::test {
namespace {

namespace schedule = backend::gpu::schedule;
using plan::LaunchKind;

constexpr const char* kSumOfOneMember = "for (int i = 0; i < N; i++) r.a[i] += s.a[i];";
// Composes maps x -> a * x + b, which do not commute.
constexpr const char* kCompose = R"(
  for (int i = 0; i < N; i++) {
    r.b[i] = r.b[i] * (uint)(s.a[i] | 1) + s.b[i];
    r.a[i] = (r.a[i] | 1) * (s.a[i] | 1);
  }
  for (int i = 0; i < N; i++) r.c[i] += s.c[i];
  r.key = s.key;)";
constexpr const char* kChoice = "if (s.key > r.key) r = s;";

KernelPointer reduction_of(const char* statement, int length) {
  return compile(
      fmt::format("#define N {}\nstruct S {{ char key; uint b[N]; ulong a[N]; uchar c[N]; }};\n"
                  "reduce void k(S s<>, reduce S r<>) {{ {} }}",
                  length, statement));
}

KernelPointer sum_of_floats(int length) {
  return compile(fmt::format(R"(struct S {{ float v[{0}]; }};
    reduce void k(S s<>, reduce S r<>) {{ for (int i = 0; i < {0}; i++) r.v[i] += s.v[i]; }})",
                             length));
}

// It commutes, unless `rest` does not.
KernelPointer sum_of_members(uint32_t count, const char* type = "int", const char* rest = "") {
  std::string members;
  std::string sums;
  for (uint32_t i = 0; i < count; i++) {
    members += fmt::format("{} m{};", type, i);
    sums += fmt::format("r.m{0} += s.m{0};", i);
  }
  return compile(fmt::format("struct S {{ {} }};\nreduce void k(S s<>, reduce S r<>) {{ {}{} }}",
                             members, sums, rest));
}

ptrdiff_t lines_in(const schedule::ThreadKernel& threads) {
  return std::ranges::count(emit(threads, backend::gpu::Language::Cuda, kHopper).text, '\n');
}

ptrdiff_t lines_for(const KernelPointer& kernel) {
  const schedule::Strategy strategy{.tiling = schedule::Tiling::Flat, .split = true};
  const plan::Variant variant{
      .rank = 1, .contiguous = true, .aligned = true, .narrow = true, .strategy = strategy.bits()};
  return lines_in(schedule::fold_threads(*kernel, variant, LaunchKind::Map, kHopper));
}

TEST(LargePartials, TakeNoMoreCodeThanSmallerOnes) {
  EXPECT_LT(lines_for(sum_of_floats(100)), 1500);
  EXPECT_LT(lines_for(sum_of_floats(400)), 1500);
  for (const char* statement : {kSumOfOneMember, kCompose, kChoice}) {
    EXPECT_LT(lines_for(reduction_of(statement, 136)), lines_for(reduction_of(statement, 72)) + 100)
        << statement;
  }
}

TEST(LargePartials, TakeLittleCodeInABatch) {
  const plan::Launch launch{LaunchKind::Batch, {sum_of_floats(200)}};
  EXPECT_LT(lines_in(batch_threads(launch, schedule::choose_batch({}), kHopper).threads), 1000);
}

TEST(LargePartials, TakeAFewLinesForEachMember) {
  EXPECT_LT(lines_for(sum_of_members(200)), lines_for(sum_of_members(100)) + 100 * 40);
}

void add_fold(Problem& problem, const KernelPointer& kernel, const plan::Shape& space,
              const plan::Shape& target) {
  problem.add(kernel, space, {{space}, {target}});
}

TEST_P(OnGpu, LargePartialsFoldAsInterpreted) {
  const KernelPointer compose = reduction_of(kCompose, 67);
  Problem problem;
  add_fold(problem, compose, shape({GetParam().is_cramped ? 301U : 4201U}), shape({1}));  // split
  add_fold(problem, compose, shape({7, 33}), shape({7, 1}));
  expect_as_interpreted(problem);

  Problem batch;
  add_fold(batch, reduction_of(kChoice, 67), shape({111}), shape({3}));
  add_fold(batch, sum_of_members(65), shape({37}), shape({1}));
  expect_as_interpreted(batch, LaunchKind::Batch);
}

TEST_P(OnGpu, LargePartialsKeepTheTreeOfSmallerOnes) {
  constexpr uint32_t kCount = 2 * 333;
  for (const char* rest : {"", "r.m8 = s.m8;"}) {
    Problem problem;
    for (const uint32_t members : {9, 65}) {
      add_fold(problem, sum_of_members(members, "float", rest), shape({kCount}), shape({2}));
      std::vector<float> items;
      for (uint32_t i = 0; i < kCount * members; i++) {
        const uint32_t item = i / members;
        items.push_back(static_cast<float>((item * 7919 + i % members * 31) % 1009) / 7 - 70);
      }
      problem.set(0, items);
    }
    const Bytes arena = problem.run(*device);
    EXPECT_EQ(problem.operand(arena, 0, 1, 9 * sizeof(float)),
              problem.operand(arena, 1, 1, 9 * sizeof(float)))
        << rest;
  }
}

}  // namespace
}  // namespace freshet::test
