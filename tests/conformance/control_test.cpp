#include "control.h"

#include <strings.h>

#include <algorithm>
#include <cstring>

#include "support/streams.h"

namespace freshet::test {
namespace {

namespace host {
#define FUNCTION inline
#include "control_bodies.h"

int4 first(int n) { return {branches(n), collatz(n), nested_loops(n), digits(n)}; }
int4 second(int n) { return {cases(n), side_effects(n), sorted_median(n), rotation(n)}; }
}  // namespace host

TEST(ControlFlow, AgreesWithCWhenNeighboursDiverge) {
  const auto first = blank<int4>(1001);
  const auto second = blank<int4>(1001);
  run_bodies(upload(counting(1001)), first, second);
  EXPECT_TRUE(holds(first, host::first));
  EXPECT_TRUE(holds(second, host::second));
}

TEST(ControlFlow, AgreesWithCWhenAllInstancesGoOneWay) {
  const auto first = blank<int4>(19);
  const auto second = blank<int4>(19);
  for (int n = 0; n < 100; n++) {
    run_bodies_uniformly(n, first, second);
    ASSERT_TRUE(holds(first, std::vector(19, host::first(n)))) << n;
    ASSERT_TRUE(holds(second, std::vector(19, host::second(n)))) << n;
  }
}

TEST(ControlFlow, ExpressionsRunLeftToRight) {
  const auto r = blank<int4>(20);
  evaluation_order(upload(counting(20)), r);
  EXPECT_TRUE(holds(r, [](int n) { return int4(n + 55, 101 * n + 1, 101 * (n + 2), n + 1); }));
}

TEST(ControlFlow, ABareReturnKeepsEarlierWrites) {
  const auto a = blank<int>(100);
  const auto b = upload(counting(100));
  return_early(upload(counting(100)), a, b);
  EXPECT_TRUE(holds(a, [](int n) { return n % 3 == 0 || n % 7 < 4 ? 1 : 2; }));
  EXPECT_TRUE(holds(b, [](int n) { return n % 3 == 0 ? n : n + 10 * std::min(n % 7 + 1, 4); }));
}

TEST(SubKernels, TakeValuesByCopyAndOutputsByReference) {
  const auto r = blank<int4>(50);
  call_others(upload(counting(50)), 3, r);
  EXPECT_TRUE(
      holds(r, [](int n) { return int4(n * (n + 1) / 2 + n, n / 4, n % 4 ? n % 4 : -1, 4); }));
}

TEST(SubKernels, SeeTheInstanceAndGatherFromStreamsOrLocalArrays) {
  const auto r = blank<int2>(5);
  gather_in_sub_kernels(upload<int>({1, 2, 4, 8, 16}), r);
  EXPECT_TRUE(holds(r, {int2(3, 30), int2(6, 51), int2(12, 70), int2(24, 80), int2(32, 80)}));
}

TEST(SubKernels, AReductionIsOneApplicationOfItsBody) {
  const auto r = upload<int>({5, 5, 5});
  apply_reduction_once(upload<int>({4, 5, 6}), r);
  EXPECT_TRUE(holds(r, {5, 5, 6}));
}

TEST(LocalArrays, ReadsClampAndStrayWritesFailWithoutLeavingTheArray) {
  const auto r = blank<int4>(5);
  overrun_local_array(upload<int>({INT32_MIN, -1, 1, 3, INT32_MAX}), r);
  EXPECT_FALSE(r.finish());
  EXPECT_NE(std::strstr(r.errorLog(), "outside its array"), nullptr);
  EXPECT_EQ(r.error(), brook::BR_ERROR_KERNEL);
  EXPECT_TRUE(holds(r, {int4(1, 923, -1, -2), int4(1, 923, -1, -2), int4(2, 193, -1, -2),
                        int4(3, 129, -1, -2), int4(3, 129, -1, -2)}));
}

TEST(Names, MayBeTakenInOtherLanguagesOrByTheCLibrary) {
  const auto r = blank<int>(2);
  index(upload<int>({1, 2}), 10, 100, r);
  EXPECT_TRUE(holds(r, {113, 123}));
  EXPECT_STREQ(index("brook", 'o'), "ook");
}

}  // namespace
}  // namespace freshet::test
