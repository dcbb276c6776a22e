#include "folds.h"

#include <freshet/module.h>

#include <algorithm>
#include <tuple>

#include "support/streams.h"

namespace freshet::test {
namespace {

// Small whole numbers, so that float sums are exact in any grouping.
int signed_digit(int i) { return static_cast<int>(scramble(i) % 19) - 9; }

template <class Term>
int64_t total_of(int first, int count, Term term) {
  int64_t total = 0;
  for (int i = first; i < first + count; i++) total += term(i);
  return total;
}

int squared_digit(int i) { return signed_digit(i) * signed_digit(i); }

class FoldedTerms : public testing::TestWithParam<int> {
 protected:
  const int length_ = GetParam();
  const brook::Stream<float> floats_ = upload(tabulate<float>(length_, signed_digit));
};
INSTANTIATE_TEST_SUITE_P(Lengths, FoldedTerms, testing::Values(1, 2, 4099),
                         testing::PrintToStringParamName());

TEST_P(FoldedTerms, EachFieldFoldsInItsOwnWay) {
  Census want{0, 0, 0, 0, HUGE_VALF, 0, false, 1, 0, 0};
  for (const float x : tabulate<float>(length_, signed_digit)) {
    want.sum -= x;
    want.squares += x * x;
    want.positives += x > 0 ? 1 : 0;
    want.peak = std::max(want.peak, std::abs(x));
    if (x > 0) want.least_positive = std::min(want.least_positive, x);
    want.low_bits ^= static_cast<int>(x) & 7;
    want.has_negative |= x < 0;
    if (x > 8) want.are_small = 0;
    want.last_doubled = 2 * x;
  }
  Census got{9, 9, 9, 9, 9, 9, true, 9, 9, 9};
  fold_tally(floats_, got);
  const auto fields = [](const Census& t) {
    return std::tuple(t.sum, t.squares, t.positives, t.peak, t.least_positive, t.low_bits,
                      t.has_negative, t.are_small, t.last_doubled, t.untouched);
  };
  EXPECT_EQ(fields(got), fields(want));
}

TEST_P(FoldedTerms, SeveralInputsMakeADotProduct) {
  double dot = 0;
  fold_dot(floats_, upload(counting<float>(length_, 3)), dot);
  EXPECT_EQ(dot, total_of(0, length_, [](int i) { return signed_digit(i) * (i + 3); }));
}

TEST_P(FoldedTerms, UseConstantsGathersLoopsAndSubKernels) {
  int2 totals;
  fold_with_helpers(upload(counting(length_, 5)), 3, upload<int>({2, 3, 4, 100}), totals);
  EXPECT_EQ(totals.x,
            total_of(5, length_, [](int i) { return std::ssize(std::to_string(i)) - 3; }));
  EXPECT_EQ(totals.y, total_of(5, length_, [](int i) { return 9 * i; }));
}

TEST_P(FoldedTerms, SeeTheInputInItsDeclaredType) {
  float total = 0;
  fold_odd_halves(upload(counting(length_, 5)), total);
  EXPECT_EQ(total, total_of(5, length_, [](int i) { return (i & 1) + i / 2; }));
}

TEST_P(FoldedTerms, AGuardedChoiceTakesTheFirstOfTheBest) {
  int where = 0;
  for (int i = 0; i < length_; i += 2) {
    if (std::abs(signed_digit(i) - 4) < std::abs(signed_digit(where) - 4)) where = i;
  }
  Nearest got{};
  fold_nearest(floats_, upload(counting(length_)), 4, got);
  EXPECT_EQ(std::tuple(got.distance, got.where, got.seen),
            std::tuple(std::abs(signed_digit(where) - 4.0F), where, length_));
}

TEST(FoldedBlocks, EachBlockGetsItsOwnTerms) {
  const auto matrix = upload(tabulate<float>(6 * 40, signed_digit), 6, 40);
  const auto rows = blank<float>(6, 1);
  fold_squares(matrix, rows);
  EXPECT_TRUE(holds(rows, [](int row) { return total_of(40 * row, 40, squared_digit); }));
  const auto singles = blank<float>(6, 40);
  fold_squares(matrix, singles);
  EXPECT_TRUE(holds(singles, squared_digit));
}

TEST(GenericFolds, AreSplitOrRefusedAtTheirFirstCall) {
  const auto floats = upload(counting<float>(100));
  const auto count = blank<int>(1);
  fold_count_above(floats, 89.5F, count);
  EXPECT_TRUE(holds(count, std::vector{10}));

  const auto decayed = blank<float>(1);
  fold_decay(floats, decayed);
  EXPECT_NE(decayed.error(), brook::BR_NO_ERROR);
  EXPECT_NE(std::string(decayed.errorLog()).find("is not associative"), std::string::npos);
}

TEST(FoldsFromStrings, AreRefusedOrKeepTheOldMeaning) {
  const std::string decay = "reduce void decay(float x<>, reduce float t<>) { t = t / 2 + x; }";
  const Module refused(decay);
  EXPECT_FALSE(refused.ok());
  EXPECT_NE(refused.log().find("[not-associative]"), std::string::npos);

  const Module old(
      "#pragma freshet dialect brook+\n"
      "reduce void squares(float x<>, reduce float t<>) { t += x * x; }");
  EXPECT_NE(old.log().find("warning"), std::string::npos);
  const auto total = blank<float>(1);
  old.kernel("squares")(upload<float>({3, 4}), total);
  EXPECT_TRUE(holds(total, std::vector<float>{3 + 16}));
}

}  // namespace
}  // namespace freshet::test
