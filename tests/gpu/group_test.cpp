// Kernels with a group size, and atomics: what their threads contain and what they compute.
#include "backend/gpu/schedule/group.h"

#include <fmt/format.h>

#include "backend/gpu/schedule/strategy.h"
#include "backend/survey.h"
#include "gpu/devices.h"
#include "gpu/hopper.h"

namespace freshet::test {
namespace {

namespace schedule = backend::gpu::schedule;
using ir::Op;
using plan::LaunchKind;

// Each instance takes eight neighbours, from two before its own eight.
constexpr std::string_view kRuns = R"(
  Attribute[GroupSize(16, 1, 1)]
  kernel void runs(short from[], out int to[]) {
    shared int firsts[16];
    int first = instance().x * 8, own[8];
    for (int i = 0; i < 8; i++) own[i] = from[first + i - 8] + from[first + 9];
    firsts[instanceInGroup().x] = own[0];
    syncGroup();
    int other = firsts[instanceInGroup().x ^ 1];
    for (int i = 0; i < 8; i++) to[first + i] = own[7 - i] + other;
  })";

int count_in_threads(std::string_view source, const plan::Variant& variant,
                     const std::function<bool(const ir::Instr&)>& counts) {
  const ir::Kernel kernel = schedule::unroll_for_groups(*compile(source), kHopper);
  int found = 0;
  ir::walk(schedule::group_threads(kernel, variant, kHopper).code,
           [&](const ir::Instr& instr) { found += counts(instr) ? 1 : 0; });
  return found;
}

TEST(GroupStructure, NeighboursMoveInWideAccessesIfTheyAreAligned) {
  const auto is_wide = [](const ir::Instr& instr) {
    return (instr.op == Op::Load && instr.results.size() == 4) ||
           (instr.op == Op::Store && instr.args.size() == 5);
  };
  plan::Variant variant{.rank = 1, .narrow = true};
  EXPECT_EQ(count_in_threads(kRuns, variant, is_wide), 0);
  variant.aligned = variant.rows_aligned = true;
  EXPECT_EQ(count_in_threads(kRuns, variant, is_wide), 3);
}

TEST(GroupStructure, LocalArraysAndIdleClampsGo) {
  constexpr std::string_view kSource = R"(
    Attribute[GroupSize(64, 1, 1)]
    kernel void k(uint a<>, out uint b<>) {
      shared uint posted[64];
      uint own[48];
      for (int i = 0; i < 48; i++) {
        own[i] = a + i;
        for (int m = 1; m < 32; m *= 2) own[i] += shuffleXor(own[i], m);
      }
      posted[instanceInGroup().x] = own[5] ^ own[47];
      syncGroup();
      b = posted[popcount(a)];
    })";
  const auto count = [&](Op op) {
    return count_in_threads(kSource, {.rank = 1, .contiguous = true, .narrow = true},
                            [&](const ir::Instr& instr) { return instr.op == op; });
  };
  EXPECT_EQ(count(Op::ArrayStore), 1);
  EXPECT_EQ(count(Op::Loop) + count(Op::Min) + count(Op::Max), 0);
  EXPECT_EQ(count(Op::Barrier), 1);
}

TEST_P(OnGpu, NeighbouringAccessesStillClamp) {
  const auto kernel = compile(kRuns);
  Problem problem;
  for (const uint32_t length : {5, 250, 400}) {
    problem.add(kernel, shape({32}), {{shape({length})}, {shape({256})}});
  }
  problem.add(kernel, shape({32}), {{shape({250}), 0, 1}, {shape({256}), 0, 3}});
  expect_as_interpreted(problem, LaunchKind::Group);
}

// How often the loop runs is alike for a group's members only because of their data.
TEST_P(OnGpu, MissingMembersFollowTheOthersAndGiveZeros) {
  const auto kernel = compile(fmt::format(R"(
    Attribute[GroupSize({}, 1, 1)]
    kernel void k(uint a<>, out uint b<>) {{
      shared uint trips;
      if (instanceInGroup().x == 0) trips = a % 3 + 1;
      syncGroup();
      uint sum = a;
      for (uint i = 0; i < trips; i++) {{
        sum += shuffle(sum, instanceInGroup().x + 3) + ballot(sum & 2);
        syncGroup();
      }}
      b = sum + shuffleXor(a, 5) + instance().y;
    }})",
                                          GetParam().is_cramped ? 20 : 75));
  expect_as_interpreted(Problem().add(kernel, shape({23, 7}), {{shape({23, 7}), 2}}),
                        LaunchKind::Group);
}

TEST_P(OnGpu, MembersPartAfterABarrierInABranch) {
  const auto kernel = compile(R"(
    Attribute[GroupSize(16, 1, 1)]
    kernel void k(uint a<>, out uint to[]) {
      shared uint posted[16];
      int id = instanceInGroup().x, x = instance().x;
      if (x / 16 < 2) {
        posted[id] = a;
        syncGroup();
        if (id > 1) to[x] = posted[15 - id];
      } else {
        posted[id] = 3 * a;
        syncGroup();
        if (id > 2 && id < 14) to[x] = posted[id ^ 1];
      }
    })");
  expect_as_interpreted(Problem().add(kernel, shape({64})), LaunchKind::Group);
}

TEST_P(OnGpu, MembersPartBetweenBarriersInBranchesAndLoops) {
  const auto kernel = compile(R"(
    Attribute[GroupSize(16, 1, 1)]
    kernel void k(uint a<>, out uint to[]) {
      shared uint posted[16];
      int id = instanceInGroup().x, x = instance().x, group = x / 16;
      bool leads = id == 0;
      if (leads) to[x] = 1;
      uint sum = a;
      syncGroup();
      if (group != 1) {
        if (leads) to[x] += 2;
        for (int trip = 0;; trip++) {
          syncGroup();
          if (leads) to[x] += 4;
          if (trip > group) break;
          posted[id] = sum;
          syncGroup();
          sum += posted[id ^ trip];
          if (id > 3) to[x] += sum;
          if (trip == 2) break;
        }
        if (id & 1) to[x] ^= sum;
      }
    })");
  expect_as_interpreted(Problem().add(kernel, shape({64})), LaunchKind::Group);
}

TEST_P(OnGpu, LoadsKeepTheirValuesPastBarriers) {
  const auto kernel = compile(R"(
    Attribute[GroupSize(16, 1, 1)]
    kernel void k(uint a<>, out uint b<>, out uint all[]) {
      shared uint posted[16];
      int id = instanceInGroup().x, x = instance().x;
      uint own[4];
      own[a & 3] = a;
      posted[id] = a;
      syncGroup();
      uint near = posted[id ^ 1], far = all[x ^ 1], mine = own[id & 3];
      syncGroup();
      posted[id] = all[x] = own[a >> 2 & 3] = id;
      syncGroup();
      b = near + 3 * far + 5 * mine + 7 * posted[id ^ 2] + own[x >> 1 & 3];
    })");
  expect_as_interpreted(Problem().add(kernel, shape({32})), LaunchKind::Group);
}

TEST_P(OnGpu, AddsDoublesAtomicallyWithoutAnInstructionForIt) {
  const auto kernel = compile(
      "kernel void k(int a<>, out int b<>, out double sums[]) {"
      "  atomicAdd(sums[a & 1], a & 7); b = a; }");
  Problem problem;
  problem.add(kernel, shape({300}), {{shape({300})}, {shape({300})}, {shape({2})}});
  problem.set(2, std::vector<double>{0.5, 0});
  const auto old = open([](schedule::Limits& limits) { limits.adds_doubles = false; });
  EXPECT_EQ(problem.run(*old), problem.run(*backend::survey_check().devices.front().open()));
}

TEST_P(OnGpu, AtomicsWorkInBatches) {
  const auto kernel = compile(R"(
    kernel void k(out int a<>, out int4 words[], out long longs[], out float sums[]) {
      atomicMin(words[a & 3].y, a);
      atomicXor(words[a].w, a);
      atomicMax(longs[a & 1], (long)a << 33);
      atomicAdd(sums[1], a & 7);
      a = popcount(a) + clz(a) + mulhi(a, 1 << 30);
    })");
  Problem problem;
  for (const uint32_t n : {70, 300}) {
    problem.add(kernel, shape({n}), {{shape({n})}, {shape({4})}});
    problem.set(3, std::vector<float>{0, 0, 0, 0});
  }
  expect_as_interpreted(problem, LaunchKind::Batch);
}

KernelPointer sharing(uint32_t group_size, uint32_t longs) {
  return compile(fmt::format(R"(
    Attribute[GroupSize({0}, 1, 1)]
    kernel void k(int a<>, out long b<>) {{
      shared uchar flag;
      shared long all[{1}];
      if (instanceInGroup().x == 0) flag = 3;
      for (int i = instanceInGroup().x; i < {1}; i += {0}) all[i] = i * a;
      syncGroup();
      b = all[{1} - 1 - instanceInGroup().x] + flag;
    }})",
                             group_size, longs));
}

TEST_P(OnGpu, GroupsTakeAllThatTheDeviceHasAndNoMore) {
  const auto problem = [](uint32_t group_size, uint32_t longs) {
    return Problem().add(sharing(group_size, longs), shape({2 * group_size}));
  };
  if (GetParam().language == backend::gpu::Language::Cuda && !GetParam().is_cramped) {
    expect_as_interpreted(problem(1024, 7000), LaunchKind::Group);
  }
  const auto small = open([](schedule::Limits& limits) {
    limits.max_group_size = 16;
    limits.shared_bytes = limits.shared_bytes_on_request = 256;
  });
  const auto complaint = [&](const Problem& refused) -> std::string {
    try {
      refused.run(*small, LaunchKind::Group);
    } catch (const backend::Error& error) {
      return error.what();
    }
    return "";
  };
  EXPECT_TRUE(
      complaint(problem(17, 20)).ends_with("runs groups of at most 16, and this kernel's have 17"));
  EXPECT_TRUE(complaint(problem(16, 32))
                  .ends_with("has room for 256 bytes of shared arrays, and this kernel needs 272"));
}

}  // namespace
}  // namespace freshet::test
