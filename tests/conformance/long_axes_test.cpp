// Axes that are longer than a float can count.
#include "long_axes.h"

#include "support/streams.h"

namespace freshet::test {
namespace {

constexpr int kFloatLimit = 1 << 24;

TEST(LongAxes, RefuseSubscriptsThatAFloatHasHeld) {
  const auto few = blank<uchar>(4);
  const auto many = blank<uchar>(kFloatLimit + 1);
  next_by_float(blank<uchar>(kFloatLimit), few);
  EXPECT_TRUE(holds(few, std::vector<uchar>(4)));

  next_by_float(few, many);
  EXPECT_EQ(many.error(), brook::BR_ERROR_NOT_SUPPORTED);
  next_by_float(blank<uchar>(kFloatLimit + 1), few);
  EXPECT_EQ(few.error(), brook::BR_ERROR_NOT_SUPPORTED);
  EXPECT_NE(std::string(few.errorLog()).find("'line' has 16777217 elements along x"),
            std::string::npos);
}

TEST(LongAxes, PositionsAndSizesAreExactAsIntegers) {
  const auto size = blank<int>(1);
  last_by_size(blank<uchar>(kFloatLimit + 1), size);
  EXPECT_TRUE(holds(size, std::vector{kFloatLimit + 1}));
}

}  // namespace
}  // namespace freshet::test
