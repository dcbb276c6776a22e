// Plans in which reductions to one element share a launch.
#include <gtest/gtest.h>

#include "plan/script.h"

namespace freshet::test {
namespace {

class Totals : public testing::Test, protected Script {
 protected:
  Stream a = stream({100, 100});
  Stream b = stream({100, 100});
  Stream c = stream({100, 100});
  Stream first = stream({1});
  Stream second = stream({1});

  static Stream inside(const Stream& all) { return all[{{1, 99}, {1, 99}}]; }
};

TEST_F(Totals, SeveralShareALaunchWithStoredOutputs) {
  call("total", {a, first});
  call("twice", {a, b});
  call("most", {b, second});
  call("add", {a, b, c});
  EXPECT_EQ(plan({first, second, c}), R"(
reduce v1, v3, v4 = [total twice most add](v0) over <100, 100>
)");
}

TEST_F(Totals, ThoseWithDifferentTreesStayApart) {
  call("total", {a, first});
  call("last", {a, second});
  EXPECT_EQ(plan({first, second}), R"(
reduce v1 = total(v0) over <100, 100>
reduce v2 = last(v0) over <100, 100>
)");
}

TEST_F(Totals, ASumOfADomainJoinsOnlyThoseOfThatDomain) {
  const Stream third = stream({1});
  call("twice", {a, b});
  call("total", {inside(b), first});
  call("most", {inside(b), second});
  call("most", {b, third});
  EXPECT_EQ(plan({first, second, third}), R"(
reduce v1, v2, v3 = [twice total most](v0) over <100, 100>, 2 lifted
reduce v4 = most(v1) over <100, 100>
)");
}

TEST_F(Totals, ASweepEndsInThem) {
  call("twice", {a, b});
  call("heat", {b, c});
  call("total", {c, first});
  call("most", {c, second});
  EXPECT_EQ(plan({first, second, b}), R"(
sweep  v1, v3, v4 = [twice heat total most](v0) over <100, 100>
)");
}

TEST_F(Totals, AMapOfAStencilsInputComesAlong) {
  call("twice", {a, b});
  call("heat", {a, c});
  call("total", {c, first});
  EXPECT_EQ(plan({first, b}), R"(
sweep  v1, v3 = [twice heat total](v0) over <100, 100>
)");
}

TEST_F(Totals, OneOfAnInteriorIsLiftedWithWhatFeedsIt) {
  const Stream changes = stream({98, 98});
  call("heat", {a, c});
  call("inner", {c, inside(b)});
  call("add", {inside(b), inside(c), changes});
  call("most", {changes, first});
  EXPECT_EQ(plan({first, b}, {changes}), R"(
sweep  v3, v5 = [heat inner add most](v0, v2) over <100, 100>, 1 inlined, 2 lifted
)");
}

TEST_F(Totals, ACheapValueIsComputedAgainAfterOneInsteadOfBeingStored) {
  call("heat", {a, b});
  call("total", {b, first});
  call("over", {b, first, c});
  EXPECT_EQ(plan({c}, {b}), R"(
reduce v2 = [heat total](v0) over <100, 100>
map    v3 = [heat over](v0, v2) over <100, 100>, 1 recomputed
)");
}

TEST_F(Totals, ItIsStoredIfItIsWantedOrCostlyOrTakesMoreToLoad) {
  const auto launches_after = [&](const std::string& kernel, const std::vector<Argument>& arguments,
                                  const Stream& wanted) {
    call(kernel, arguments);
    call("total", {b, first});
    call("over", {b, first, c});
    const std::string text = plan({c, wanted});
    return text.substr(text.rfind("map"));
  };
  EXPECT_EQ(launches_after("heat", {a, b}, b), "map    v3 = over(v1, v2) over <100, 100>\n");
  EXPECT_EQ(launches_after("costly", {a, b}, c), "map    v3 = over(v1, v2) over <100, 100>\n");
  EXPECT_EQ(launches_after("add", {a, c, b}, c), "map    v4 = over(v2, v3) over <100, 100>\n");
}

}  // namespace
}  // namespace freshet::test
