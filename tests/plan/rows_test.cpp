// Which calls share a launch with a partial reduction.
#include <gtest/gtest.h>

#include "plan/script.h"

namespace freshet::test {
namespace {

class RowPlans : public testing::Test, protected Script {
 protected:
  Stream a = stream({100, 100});
  Stream b = stream({100, 100});
  Stream c = stream({100, 100});
  Stream rows = stream({100, 1});
  Stream more_rows = stream({100, 1});
  Stream columns = stream({1, 100});
};

TEST_F(RowPlans, ReductionsAndTheirUsersAreOneLaunch) {
  call("total", {a, rows});
  call("add", {a, rows, b});
  call("total", {b, more_rows});
  call("add", {b, more_rows, c});
  EXPECT_EQ(plan({c}, {b, rows, more_rows}), R"(
rows   v4 = [total add]x2(v0) over <100, 100>
)");
}

TEST_F(RowPlans, ProducersAndSmallMapsJoinAndWantedStatisticsAreStored) {
  call("twice", {a, b});
  call("total", {b, columns});
  const Stream means = stream({1, 100});
  call("twice", {columns, means});
  call("add", {b, means, c});
  EXPECT_EQ(plan({c, means}), R"(
rows   v3, v4 = [twice total twice add](v0) over <100, 100>
)");
}

TEST_F(RowPlans, AUserOfRowsThatFeedsColumnsJoinsTheColumns) {
  call("total", {a, rows});
  call("add", {a, rows, b});
  call("total", {b, columns});
  call("add", {b, columns, c});
  EXPECT_EQ(plan({c}), R"(
reduce v1 = total(v0) over <100, 100>
rows   v4 = [add total add](v0, v1) over <100, 100>
)");
}

TEST_F(RowPlans, AUserOfAnotherRowStaysApart) {
  call("total", {a, rows});
  call("turn", {rows, b});
  EXPECT_EQ(plan({b}), R"(
reduce v1 = total(v0) over <100, 100>
map    v2 = turn(v1) over <100, 100>
)");
}

TEST_F(RowPlans, NothingIsStoredThatTheNextReductionCouldTakeAsItIsMade) {
  const Stream sum = stream({1});
  call("total", {a, rows});
  call("add", {a, rows, b});
  call("total", {b, sum});
  EXPECT_EQ(plan({sum}), R"(
reduce v1 = total(v0) over <100, 100>
reduce v3 = [add total](v0, v1) over <100, 100>
)");
}

}  // namespace
}  // namespace freshet::test
