#include <algorithm>

#include "common.h"
#include "ordering.h"
#include "support/streams.h"

namespace freshet::test {
namespace {

// Takes the stream's error and log, which must hold each of the words.
testing::AssertionResult is_marked(const brook::stream& stream, BRerror want,
                                   std::initializer_list<const char*> words = {}) {
  const BRerror got = stream.error();
  const std::string log = stream.errorLog();
  const auto in_log = [&](const char* word) { return log.find(word) != std::string::npos; };
  if (got == want && !log.empty() && std::ranges::all_of(words, in_log)) {
    return testing::AssertionSuccess();
  }
  return testing::AssertionFailure() << "error " << got << " with the log: " << log;
}

// Fails, since `table` names no stream.
void failing_call(const brook::Stream<int>& output) {
  look_up(brook::Stream<int>(), blank<int>(output.size()), output);
}

TEST(Errors, KeepBrooksNumbers) {
  EXPECT_EQ(BR_NO_ERROR, 0);
  EXPECT_EQ(BR_ERROR_KERNEL, 4);
  EXPECT_EQ(BR_ERROR_INVALID_PARAMATER, 7);
  EXPECT_EQ(BR_ERROR_WARNING, 9);
}

TEST(Errors, ResizingAndReadingANewStreamAreNotErrors) {
  const auto r = blank<int>(6);
  copy(blank<int>(3), r);
  EXPECT_EQ(r.error(), BR_NO_ERROR);
  EXPECT_STREQ(r.errorLog(), "");
  EXPECT_TRUE(r.finish());
}

TEST(Errors, AFailedCallNamesItsKernelAndArgumentOnce) {
  const auto r = blank<int>(4);
  failing_call(r);
  EXPECT_FALSE(r.finish());
  EXPECT_TRUE(is_marked(r, BR_ERROR_INVALID_PARAMATER, {"look_up", "table"}));
  EXPECT_EQ(r.error(), BR_NO_ERROR);
  EXPECT_STREQ(r.errorLog(), "");
}

TEST(Errors, TravelToWhateverIsComputedFromThem) {
  const auto bad = blank<int>(4);
  const auto good = upload(counting(4));
  const auto mapped = blank<int>(4);
  const auto gathered = blank<int>(4);
  const auto reduced = blank<int>(1);
  const auto assigned = blank<int>(1);
  const auto unrelated = blank<int>(4);
  failing_call(bad);
  add(good, bad, mapped);
  look_up(mapped, good, gathered);
  sum(gathered, reduced);
  assigned.assign(reduced);
  add(good, good, unrelated);
  for (const auto& stream : {assigned, reduced, gathered, mapped, bad}) {
    EXPECT_TRUE(is_marked(stream, BR_ERROR_INVALID_PARAMATER, {"look_up"}));
  }
  EXPECT_TRUE(holds(good, counting(4)));
  EXPECT_TRUE(holds(unrelated, {0, 2, 4, 6}));
}

TEST(Errors, AreDroppedByAWholeOverwriteOnly) {
  const auto r = blank<int>(4);
  failing_call(r);
  fill(1, r.domain(0, 2));
  increase(1, r);
  EXPECT_TRUE(is_marked(r, BR_ERROR_INVALID_PARAMATER));
  // A copy keeps each error, so that it can be asked about.
  const auto witness = blank<int>(4);
  failing_call(r);
  witness.assign(r);
  fill(3, r);
  EXPECT_TRUE(is_marked(witness, BR_ERROR_INVALID_PARAMATER));
  EXPECT_TRUE(holds(r, {3, 3, 3, 3}));
  failing_call(r);
  witness.assign(r);
  r.read(counting(4).data());
  EXPECT_TRUE(is_marked(witness, BR_ERROR_INVALID_PARAMATER));
  EXPECT_TRUE(holds(r, counting(4)));
}

TEST(Errors, AreDroppedFromASmallStreamThatKeepsItsMemory) {
  const auto r = blank<int>(4);
  fill(1, r);
  r.finish();
  failing_call(r);
  EXPECT_EQ(r.error(), BR_ERROR_INVALID_PARAMATER);
  fill(2, r);
  EXPECT_STREQ(r.errorLog(), "");
  EXPECT_TRUE(holds(r, {2, 2, 2, 2}));
}

TEST(Errors, DoNotReachAnEarlierAsyncWrite) {
  for (int turn = 0; turn < 20; turn++) {
    const auto r = blank<int>(4);
    std::vector<int> got(4);
    fill(turn, r);
    r.write(got, "async");
    failing_call(r);
    r.finish();
    EXPECT_EQ(got, std::vector(4, turn));
    EXPECT_TRUE(is_marked(r, BR_ERROR_INVALID_PARAMATER));
  }
}

TEST(Errors, AnUntypedStreamOfTheWrongSizeIsRefused) {
  const brook::stream doubles = blank<double>(4);
  const auto r = blank<int>(4);
  look_up(doubles, blank<int>(4), r);
  EXPECT_TRUE(is_marked(r, BR_ERROR_INVALID_PARAMATER, {"look_up", "table"}));
}

TEST(Errors, AGatherNeedsASubscriptForEachAxis) {
  const auto r = blank<int>(4);
  look_up(blank<int>(2, 2), blank<int>(4), r);
  EXPECT_TRUE(is_marked(r, BR_ERROR_INVALID_PARAMATER, {"look_up", "table", "subscript"}));
}

TEST(Errors, OutputsMustMatchAndStayApart) {
  const auto a = blank<int>(4);
  const auto longer = blank<int>(6);
  write_then_read(a, a, a, longer);
  EXPECT_TRUE(is_marked(a, BR_ERROR_INVALID_PARAMATER, {"write_then_read", "'q'"}));
  EXPECT_TRUE(is_marked(longer, BR_ERROR_INVALID_PARAMATER));
  write_then_read(a, a, longer.domain(0, 4), longer.domain(2, 6));
  EXPECT_TRUE(is_marked(longer, BR_ERROR_INVALID_PARAMATER, {"overlaps"}));
}

TEST(Errors, BadDeclarationsAreReported) {
  const unsigned dimensions[] = {1, 1, 1, 1, 1};
  EXPECT_TRUE(is_marked(brook::Stream<int>(5, dimensions), BR_ERROR_DECLARATION));
  EXPECT_TRUE(is_marked(brook::Stream<int>(0, dimensions), BR_ERROR_DECLARATION));
  EXPECT_TRUE(is_marked(brook::Stream<int>(1, nullptr), BR_ERROR_DECLARATION));
  EXPECT_TRUE(is_marked(blank<int>(-1), BR_ERROR_DECLARATION));
  EXPECT_TRUE(is_marked(blank<int>(1 << 30, 1 << 30, 1 << 30), BR_ERROR_DECLARATION));
}

TEST(Errors, BadDomainsAreReportedAndTouchNothing) {
  for (const int2& range : {int2(2, 2), int2(3, 1), int2(-1, 2), int2(1, 5)}) {
    const auto a = upload(counting(4));
    const auto part = a.domain(range.x, range.y);
    fill(9, part);
    EXPECT_TRUE(is_marked(a, BR_ERROR_INVALID_PARAMATER, {"domain"}))
        << testing::PrintToString(range);
    EXPECT_NE(part.error(), BR_NO_ERROR);
    EXPECT_TRUE(holds(a, counting(4)));
  }
}

TEST(Errors, NullHostPointersAreReported) {
  const auto a = blank<int>(4);
  a.read(nullptr);
  EXPECT_TRUE(is_marked(a, BR_ERROR_READ));
  a.write(nullptr);
  EXPECT_TRUE(is_marked(a, BR_ERROR_WRITE));
}

TEST(Errors, AssignNeedsEqualShapes) {
  const auto a = blank<int>(2, 3);
  a.assign(blank<int>(3, 2));
  EXPECT_TRUE(is_marked(a, BR_ERROR_ASSIGN));
}

TEST(Errors, AReductionTargetMustDivideItsInput) {
  const auto uneven = blank<int>(3);
  sum(blank<int>(10), uneven);
  EXPECT_TRUE(is_marked(uneven, BR_ERROR_INVALID_PARAMATER, {"sum"}));
  const auto higher_rank = blank<int>(2, 5);
  sum(blank<int>(10), higher_rank);
  EXPECT_TRUE(is_marked(higher_rank, BR_ERROR_INVALID_PARAMATER, {"sum"}));
}

TEST(Errors, AnEmptyStreamHasNothingToRead) {
  const auto r = blank<int>(2);
  look_up(blank<int>(0), blank<int>(2), r);
  EXPECT_TRUE(is_marked(r, BR_ERROR_INVALID_PARAMATER, {"look_up", "table"}));
  copy(blank<int>(0), r);
  EXPECT_TRUE(is_marked(r, BR_ERROR_INVALID_PARAMATER, {"copy"}));
}

TEST(Errors, AHandleWithoutAStreamIsSafeToAsk) {
  const brook::Stream<int> nothing;
  EXPECT_EQ(nothing.size(), 0);
  EXPECT_TRUE(nothing.isSync());
  EXPECT_TRUE(is_marked(nothing, BR_ERROR_DECLARATION));
}

}  // namespace
}  // namespace freshet::test
