// Calls that bring a count back to the host, and must not take a lost one for zero.
#include <freshet/collectives.h>
#include <freshet/module.h>
#include <gtest/gtest.h>

#include <vector>

#include "child.h"

namespace freshet::test {
namespace {

brook::Stream<int> two_of_three() {
  brook::Stream<int> items{3};
  items.read(std::vector{5, 0, 7}.data());
  return items;
}

void expect_right_or_marked(const brook::Stream<int>& kept, size_t count) {
  std::vector<int> got(kept.size());
  if (!got.empty()) kept.write(got.data());
  if (kept.error() != brook::BR_NO_ERROR) return;
  EXPECT_EQ(count, 2U);
  EXPECT_EQ(got, (std::vector{5, 7}));
}

void fail_in_turn(const std::function<void()>& test) {
  for (const std::string operation : {"launch:", "copy:", "wait:"}) {
    for (unsigned number = 1; !testing::Test::HasFailure(); number++) {
      Child child({{"FRESHET_FAULT", operation + std::to_string(number)}}, test);
      if (child.finish().find("note: FRESHET_FAULT") == std::string::npos) break;
    }
  }
}

TEST(LostCounts, OfPushesMarkTheVout) {
  fail_in_turn([] {
    const Module module("kernel void keep(int a<>, vout int r<>) { r = a; if (a != 0) push(r); }");
    brook::Stream<int> kept;
    module.kernel("keep")(two_of_three(), kept);
    expect_right_or_marked(kept, kept.size());
  });
}

TEST(LostCounts, OfACompactionMarkItsResults) {
  fail_in_turn([] {
    const brook::Stream<int> items = two_of_three();
    const brook::Stream<int> kept{2};
    expect_right_or_marked(kept, compact(items, items, kept));
  });
}

}  // namespace
}  // namespace freshet::test
