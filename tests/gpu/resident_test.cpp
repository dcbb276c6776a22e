// Small tallies are kept in shared memory, and short rows in registers.
#include <gtest/gtest.h>

#include "backend/gpu/schedule/resident/threads.h"
#include "gpu/hopper.h"
#include "gpu/problem.h"

namespace freshet::test {
namespace {

namespace resident = backend::gpu::schedule::resident;

// How often a thread does each thing, if the kernel is run by resident groups.
struct ResidentCensus {
  int shared_atomics = 0;
  int global_atomics = 0;
  int wide_loads = 0;
};

std::optional<ResidentCensus> census_of(std::string_view source, const plan::Shape& space,
                                        const std::vector<plan::Shape>& shapes) {
  static backend::Buffer buffer;
  std::vector<plan::Operand> operands;
  for (const plan::Shape& each : shapes) {
    operands.push_back({{&buffer}, each, {each.extents[0], each.extents[1], each.extents[2]}});
  }
  const resident::Study study(*compile(source));
  const auto variant = study.choose({0, space, operands.data()}, kHopper);
  if (!variant) return std::nullopt;
  ResidentCensus census;
  ir::walk(resident_threads(study, *variant, kHopper).code, [&](const ir::Instr& instr) {
    census.shared_atomics += instr.op == ir::Op::ArrayAtomic ? 1 : 0;
    census.global_atomics += instr.op == ir::Op::Atomic ? 1 : 0;
    census.wide_loads += instr.op == ir::Op::Load && instr.results.size() == 4 ? 1 : 0;
  });
  return census;
}

TEST(Resident, SmallTalliesReachGlobalMemoryOnce) {
  const plan::Shape many = shape({1 << 24});
  const auto counting = [&](std::string_view body, uint32_t bins) {
    return census_of("kernel void k(int v<>, out int bins[]) {" + std::string(body) + "}", many,
                     {many, shape({bins})});
  };
  const auto census = counting("atomicAdd(bins[v], 1); atomicAdd(bins[v + 1], 2);", 256);
  ASSERT_TRUE(census);
  EXPECT_GT(census->shared_atomics, 2);
  EXPECT_EQ(census->global_atomics, 1);
  EXPECT_GT(census->wide_loads, 0);
  EXPECT_FALSE(counting("atomicAdd(bins[v], 1);", 1 << 20));
  EXPECT_FALSE(counting("atomicAdd(bins[0], atomicAdd(bins[v], 1));", 256));
  EXPECT_FALSE(counting("atomicAdd(bins[v], 1); atomicMax(bins[0], v);", 256));
  EXPECT_FALSE(counting("atomicAdd(bins[v], bins[0]);", 256));
  EXPECT_FALSE(counting("atomicAdd(bins[v], 1); memoryFence();", 256));
}

TEST(Resident, InstancesHoldTheirRowsAndShareTheTable) {
  const plan::Shape many = shape({1 << 20});
  const auto census = census_of(R"(
    kernel void k(float rows[][], float table[][], int n, out float best<>) {
      best = 0;
      for (int k = 0; k < n; k++) {
        float dot = 0;
        for (int d = 0; d < 16; d++) dot += rows[instance().x][d] * table[k][d];
        best = max(best, dot);
      }
    })",
                                many, {shape({16, 1 << 20}), shape({16, 100}), many});
  ASSERT_TRUE(census);
  // For two instances together, and one at the ragged end. The table is in shared memory.
  EXPECT_EQ(census->wide_loads, 4 * (2 + 1));
}

}  // namespace
}  // namespace freshet::test
