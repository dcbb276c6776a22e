// Refusing writes out of range costs calls that make none no launch and no transfer.
#include <freshet/module.h>

#include "support/streams.h"

namespace freshet::test {
namespace {

class GuardedScatters : public testing::Test {
 protected:
  void SetUp() override {
    if (backend_name() == std::string("check")) GTEST_SKIP() << "it runs every call singly";
  }

  const Module module{R"(
    kernel void digit(out int r<>) { r = instance().x % 10; }
    kernel void count(int item<>, out int bins[]) { atomicAdd(bins[item], 1); })"};
  const Kernel digit = module.kernel("digit");
  const Kernel count = module.kernel("count");
};

TEST_F(GuardedScatters, FuseWithTheirInputAndWithEachOther) {
  const auto items = blank<int>(100000);
  const auto first = blank<int>(10);
  const auto second = blank<int>(10);
  const Counters counters;
  digit(items);
  count(items, first);
  count(items, second);
  EXPECT_EQ(counters.grown(&Stats::launches), 1);
  EXPECT_EQ(counters.grown(&Stats::transfers), 0);
  EXPECT_TRUE(holds(second, std::vector(10, 10000)));
}

TEST_F(GuardedScatters, AreBatched) {
  const auto items = blank<int>(30);
  std::vector<brook::Stream<int>> bins(500);
  digit(items);
  const Counters counters;
  for (auto& each : bins) count(items, each = blank<int>(10));
  EXPECT_EQ(counters.grown(&Stats::launches), 1);
  EXPECT_EQ(counters.grown(&Stats::transfers), 0);
  EXPECT_TRUE(holds(bins.back(), std::vector(10, 3)));
}

}  // namespace
}  // namespace freshet::test
