// Which instances a call runs, and which arguments it refuses.
#include "calls.h"

#include <freshet/collectives.h>
#include <freshet/exceptions.h>
#include <freshet/module.h>

#include <algorithm>
#include <cmath>

#include "common.h"
#include "support/streams.h"

namespace freshet::test {
namespace {

// Waits, and takes the stream's error and log.
testing::AssertionResult has_failed(const brook::stream& stream, std::string_view text) {
  const bool is_sound = stream.finish();
  const std::string log = stream.errorLog();
  const bool has_error = stream.error() != BR_NO_ERROR;
  return testing::AssertionResult(!is_sound && has_error && log.find(text) != std::string::npos)
         << "the log is: " << log;
}

brook::Stream<int> digits(int length) {
  return upload(tabulate<int>(length, [](int i) { return i % 10; }));
}

TEST(Instances, OfAKernelWithOnlyScattersAreThoseOfItsLargestInput) {
  const auto bins = blank<int>(10);
  count(digits(1000), bins);
  EXPECT_TRUE(holds(bins, std::vector(10, 100)));
  weigh(upload<int>({3}), digits(1000), bins);
  EXPECT_TRUE(holds(bins, std::vector(10, 400)));
  count_in_groups(digits(320), bins);
  EXPECT_TRUE(holds(bins, std::vector(10, 432)));
  count(blank<int>(0), bins);
  EXPECT_TRUE(holds(bins, std::vector(10, 432)));
}

TEST(Instances, AreThoseOfAnOrdinaryOutputWhereverItStands) {
  const auto turns = blank<int>(10);
  take_turns(turns, digits(30), blank<int>(30));
  EXPECT_TRUE(holds(turns, std::vector(10, 3)));
}

TEST(Instances, OfAScatteringKernelCanBeConfined) {
  const auto bins = blank<int>(10);
  kernels::count.domainOffset(uint4(995));
  count(digits(1000), bins);
  count(digits(1000).execDomain(2), bins);
  count(upload<int>({3}), bins.execDomain(7));
  EXPECT_TRUE(holds(bins, {1, 1, 0, 7, 0, 1, 1, 1, 1, 1}));
}

TEST(Instances, OfAReductionAreThoseOfItsLargestInput) {
  long total = 0;
  weighted(upload<int>({1, 100}), upload<uchar>({1, 2, 3, 4}), total);
  EXPECT_EQ(total, 703);
  const auto result = blank<long>(1);
  weighted(blank<int>(3), blank<uchar>(4), result);
  EXPECT_TRUE(has_failed(result, "argument 'weight' has shape <3>, but the call runs over <4>"));
}

TEST(UnevenShapes, AreRefusedWithBothShapesAndTheCure) {
  const auto line = blank<int>(101);
  copy(blank<int>(100), line);
  EXPECT_TRUE(has_failed(line,
                         "kernel 'copy': argument 'a' has shape <100>, but the call runs "
                         "over <101>; give it extents that divide those or are multiples of "
                         "them, or pass freshet::resampled(stream)"));
  const auto plane = blank<int>(40, 20);
  copy(blank<int>(30, 40), plane);
  EXPECT_TRUE(has_failed(plane, "has shape <30, 40>, but the call runs over <40, 20>"));
  copy(blank<int>(800), plane);
  EXPECT_TRUE(has_failed(plane, "give it the same rank"));
  copy(blank<int>(20), plane);
  EXPECT_TRUE(has_failed(plane, "declare it <1, 20> to repeat it in every row"));
  copy(blank<int>(101, 2), line);
  EXPECT_TRUE(has_failed(line, "give it the same rank"));
}

TEST(EvenShapes, AreStretchedAndThinned) {
  const auto r = blank<int>(2, 4);
  copy(upload(counting(8), 4, 2), r);
  EXPECT_TRUE(holds(r, {0, 0, 1, 1, 4, 4, 5, 5}));
  copy(upload(counting(2)), r);
  EXPECT_TRUE(holds(r, {0, 0, 0, 0, 1, 1, 1, 1}));
}

TEST(Resampling, IsAskedForOneArgumentAtATime) {
  const auto five = upload(counting(5));
  const auto r = blank<int>(7);
  add(resampled(five), five, r);
  EXPECT_TRUE(has_failed(r, "argument 'b' has shape <5>"));
  const Module module("kernel void same(int a<>, out int r<>) { r = a; }");
  EXPECT_FALSE(module.kernel("same")(five, r));
  EXPECT_TRUE(has_failed(r, "argument 'a' has shape <5>"));
  EXPECT_TRUE(module.kernel("same")(resampled(five.domain(2, 5)), r));
  EXPECT_TRUE(holds(r, {2, 2, 2, 3, 3, 4, 4}));
}

TEST(StrayWrites, ChangeNothingAndNameTheKernelTheParameterAndTheIndex) {
  for (const long at : {-1L, 4L, 1L << 32, -(1L << 32) + 1}) {
    const auto a = upload(counting(4));
    put(upload<long>({2, at}), 9, a);
    EXPECT_TRUE(has_failed(
        a, "kernel 'put': a write to 'a' at x = " + std::to_string(at) + " is outside its <4>"));
    EXPECT_TRUE(holds(a, {0, 1, 9, 3}));
  }
}

TEST(StrayWrites, AreFoundOnEachAxisAndInADomain) {
  const auto places = blank<Place>(4, 3);
  const auto seen = blank<int>(1);
  put_twice(upload<int2>({int2(1, 2)}), places.domain(int2(0, 0), int2(3, 2)), seen);
  EXPECT_TRUE(has_failed(places, "'places' at y = 2 is outside its <2, 3>"));
  EXPECT_TRUE(has_failed(seen, "'places'"));
  for (const Place& place : download(places)) EXPECT_EQ(place.x + place.y, 0);
}

TEST(StrayWrites, OfAtomicsGiveZero) {
  const auto turns = upload<int>({5, 6});
  const auto turn = blank<int>(3);
  take_turns(turns, upload<int>({0, INT32_MIN, 1}), turn);
  EXPECT_TRUE(has_failed(turns, "'turns' at x = -2147483648"));
  EXPECT_TRUE(has_failed(turn, "take_turns"));
  EXPECT_TRUE(holds(turns, {6, 7}));
  EXPECT_TRUE(holds(turn, {105, 100, 106}));
}

TEST(StrayWrites, AreFoundInGroupsRegionsAndKernelsThatAssert) {
  const auto bins = blank<int>(9);
  count_in_groups(digits(64), bins);
  EXPECT_TRUE(has_failed(bins, "'bins' at x = 9"));
  kernels::count.domainOffset(uint4(5));
  count(digits(10), bins);
  EXPECT_TRUE(has_failed(bins, "'bins' at x = 9"));
  put_checked(digits(10), bins);
  EXPECT_TRUE(has_failed(bins, "'a' at x = 9"));
}

TEST(StrayWrites, IncludeThoseAtANanSubscript) {
  const auto a = upload(counting(3));
  put_near(upload<float>({1.9F, NAN}), a);
  EXPECT_TRUE(has_failed(a, "a write to 'a' at x = NaN is outside its <3>"));
  EXPECT_TRUE(holds(a, {0, 1, 9}));
}

TEST(StrayWrites, AreFoundInLocalArraysAndVectors) {
  const auto sums = blank<int>(3);
  put_in_array(upload<int>({2, 1099, 2003}), sums);
  EXPECT_TRUE(holds(sums, {13, 26, 36}));
  for (const int at : {-1, 3, 1100, 2004}) {
    put_in_array(upload<int>({0, at, 0}), sums);
    EXPECT_TRUE(has_failed(sums, "has a subscript of " + std::to_string(at % 1000) + ", outside"));
  }
}

TEST(StrayWrites, AreFoundInTheTargetOfAReduction) {
  const auto counts = blank<int4>(1);
  tally_keys(upload(tabulate<int>(5000, [](int i) { return i % 4; })), counts);
  EXPECT_EQ(download(counts)[0], int4(1250, 1250, 1250, 1250));
  tally_keys(digits(5), counts);
  EXPECT_TRUE(has_failed(counts, "has a subscript of 4, outside"));
}

TEST(SaturatingSums, RefuseTheElementsThatWouldMakeGroupingMatter) {
  std::vector<float> elements(5000, 0x1p-14F);
  const auto sum = blank<float>(1);
  add_up_to_one(upload(elements), sum);
  EXPECT_TRUE(holds(sum, {5000 * 0x1p-14F}));
  elements[4321] = -1;
  add_up_to_one(upload(elements), sum);
  EXPECT_TRUE(has_failed(sum, "an element is negative"));

  const bool was_on = use_exceptions();
  float variable = 0;
  EXPECT_THROW(add_up_to_one(upload(elements), variable), Exception);
  use_exceptions(was_on);
}

TEST(PlainUpdates, OfOneElementByManyInstancesAreAllMade) {
  constexpr int kEach = 20'000;
  const auto slots = blank<int>(10 * kEach);
  const auto counts = blank<int>(10);
  const auto sums = blank<float2>(20);
  const auto extremes = blank<int>(2);
  count_plainly(digits(10 * kEach), slots, counts, sums, extremes);
  EXPECT_TRUE(holds(counts, std::vector<int>(10, kEach)));
  EXPECT_EQ(download(sums)[3], float2(1.5F * kEach, 6 * kEach));
  EXPECT_EQ(download(sums)[13], float2(-kEach, 0));
  EXPECT_TRUE(holds(extremes, {10 * kEach - 1, 1023}));
  std::vector<int> given = download(slots);
  std::sort(given.begin(), given.end());
  EXPECT_EQ(given, tabulate<int>(10 * kEach, [](int i) { return i / 10; }));
}

TEST(PlainUpdates, MayTakeSeveralStepsAWiderTypeOrARowOfTheirOwn) {
  constexpr int kWidth = 100'000;
  const auto counts = blank<int>(2, 2);
  const auto sums = blank<float>(2);
  count_in_steps(upload(tabulate<int>(2 * kWidth, [](int i) { return i % 2; }), 2, kWidth), 0.5,
                 counts, sums);
  EXPECT_TRUE(holds(counts, {kWidth / 2, kWidth, kWidth / 2, kWidth}));
  EXPECT_TRUE(holds(sums, {0.5F * kWidth, 0.5F * kWidth}));
}

TEST(PlainUpdates, AreAllMadeWhereThePositionGivesSeveralInstancesOneElement) {
  constexpr int kWidth = 200;
  for (const int height : {1, 500}) {
    const auto rows = blank<int>(height);
    const auto columns = blank<int>(kWidth);
    const auto blocks = blank<int>(2);
    const auto ends = blank<int>(kWidth + 1);
    count_by_place(upload(std::vector(height * kWidth, 3), height, kWidth), rows, columns, blocks,
                   ends);
    EXPECT_TRUE(holds(rows, std::vector(height, 3 * kWidth)));
    EXPECT_TRUE(holds(columns, std::vector(kWidth, 3 * height)));
    EXPECT_TRUE(holds(blocks, {100 * height, 100 * height}));
    std::vector expected(kWidth + 1, height);
    expected.front() = 2 * height;
    expected.back() = -height;
    EXPECT_TRUE(holds(ends, expected));
  }
}

TEST(PlainUpdates, OfAnInstancesOwnElementStayFused) {
  const auto own = upload<float>({-1});
  add_product(upload<float>({1 + 0x1p-12F}), own);
  EXPECT_TRUE(holds(own, {0x1p-11F + 0x1p-24F}));
}

TEST(PlainUpdates, OfNarrowIntegersAreAllMade) {
  constexpr int kEach = 1001;
  const auto counts = blank<ushort>(10);
  const auto steps = blank<char>(10);
  const auto bits = blank<uchar>(3);
  const auto least = blank<short>(2);
  count_narrowly(digits(10 * kEach), counts, steps, bits, least);
  EXPECT_TRUE(holds(counts, std::vector<ushort>(10, kEach)));
  EXPECT_TRUE(holds(steps, tabulate<char>(10, [](int key) { return -key * kEach; })));
  EXPECT_TRUE(holds(bits, {255, 3, 0}));
  EXPECT_TRUE(holds(least, {-4000, -3999}));
}

TEST(PlainUpdates, MayBeWrittenWithACondition) {
  const auto counts = blank<int>(10);
  const auto most = blank<int>(10);
  const auto least = blank<float>(10);
  const auto highest = blank<short>(10);
  count_and_bound_if(digits(20'000), counts, most, least, highest);
  const auto largest = [](int key) { return 4990 + key * 7 % 10; };
  EXPECT_TRUE(holds(counts, std::vector(10, 1000)));
  EXPECT_TRUE(holds(most, tabulate<int>(10, largest)));
  EXPECT_TRUE(holds(least, tabulate<float>(10, [](int key) { return key * 7 % 10 - 4000; })));
  EXPECT_TRUE(holds(highest, tabulate<short>(10, largest)));
}

TEST(PlainUpdates, WithAConditionStillOverwriteAndStoreANan) {
  const auto last = blank<float>(2);
  const auto kept = blank<float>(2);
  overwrite_if(upload<int>({1, 0}), upload<float>({3, NAN}), last, kept);
  EXPECT_TRUE(holds(last, {9, 3}));
  EXPECT_TRUE(std::isnan(download(kept)[0]));
  EXPECT_EQ(download(kept)[1], 3);
}

TEST(PlainUpdates, KeepTheOrderOfALoop) {
  const auto sums = upload(std::vector<float>(64, 0x1p24F));
  add_each(upload(counting(64)), upload(std::vector<float>(4096, 1)), sums);
  EXPECT_TRUE(holds(sums, std::vector<float>(64, 0x1p24F)));
}

TEST(StrayWrites, AreFoundInReductionsThatAreNotSplitAndInScans) {
  const auto items = upload(std::vector<int4>(3000, int4(1, 2, 3, 0)));
  const auto total = blank<int4>(1);
  const auto totals = blank<int4>(3000);
  inclusive_scan(add_part, items, totals, 1);
  EXPECT_EQ(download(totals).back().y, 6000);
  add_part(items, 7, total);
  EXPECT_TRUE(has_failed(total, "has a subscript of 7, outside"));
  inclusive_scan(add_part, items, totals, 7);
  EXPECT_TRUE(has_failed(totals, "has a subscript of 7, outside"));

  const auto sums = blank<float>(3);
  inclusive_scan(add_up_to_one, upload<float>({0.5, 0.25, 0.5}), sums);
  EXPECT_TRUE(holds(sums, {0.5, 0.75, 1}));
  inclusive_scan(add_up_to_one, upload<float>({0.5, -1, 0.5}), sums);
  EXPECT_TRUE(has_failed(sums, "an element is negative"));
}

TEST(StrayWrites, MarkExactlyWhatIsComputedFromThem) {
  const auto items = digits(100000);
  const auto bad = blank<int>(9);
  const auto good = blank<int>(10);
  const auto before = blank<int>(9);
  const auto after = blank<int>(9);
  const auto overwritten = blank<int>(9);
  const auto reread = blank<int>(9);
  const auto total = blank<int>(1);
  count(upload<int>({1}), bad);
  copy(bad, before);
  count(items, good);
  count(items, bad);
  count(items, good);
  for (const auto& r : {after, overwritten, reread}) copy(bad, r);
  fill(1, overwritten);
  reread.read(counting(9).data());
  before.isSync();  // so that the rest is recorded after those have been launched
  sum(after, total);
  for (const auto& spoilt : {total, after, bad}) EXPECT_TRUE(has_failed(spoilt, "at x = 9"));
  EXPECT_TRUE(holds(good, std::vector(10, 20000)));
  EXPECT_TRUE(holds(before, {0, 1, 0, 0, 0, 0, 0, 0, 0}));
  EXPECT_TRUE(holds(overwritten, std::vector(9, 1)));
  EXPECT_TRUE(holds(reread, counting(9)));
}

// Once their kernel is loaded, such calls bypass the window.
TEST(StrayWrites, AreFollowedThroughManySmallCalls) {
  std::vector<brook::Stream<int>> results(2100);
  for (auto& r : results) r = upload(counting(4));
  const auto good = upload(counting(4));
  const auto bad = upload(counting(4));
  for (const long at : {0, 0, 4}) {
    brook::finish();
    put(upload<long>({at}), 0, bad);
    blank<int>(1).isSync();
    for (size_t i = 0; i < results.size(); i++) copy(i % 7 == 0 ? bad : good, results[i]);
  }
  for (size_t i = 0; i < results.size(); i++) ASSERT_EQ(results[i].finish(), i % 7 != 0) << i;
  EXPECT_TRUE(has_failed(bad, "at x = 4"));
}

TEST(StrayWrites, AreToldApartAmongMoreCallsThanThereAreReports) {
  const auto zero = upload<int>({0});
  const auto one = upload<int>({1});
  const auto often = blank<int>(1);
  const auto early = blank<int>(1);
  const auto late = blank<int>(1);
  const int calls = backend_name() == std::string("opencl") ? 200 : 17000;
  count(one, early);
  for (int i = 0; i < calls; i++) count(zero, often);
  count(one, late);
  EXPECT_TRUE(holds(often, std::vector{calls}));
  EXPECT_TRUE(has_failed(early, "at x = 1"));
  EXPECT_TRUE(has_failed(late, "at x = 1"));
}

TEST(StrayWrites, AreFoundThoughNobodyReadsTheScatter) {
  const bool was_on = use_exceptions();
  EXPECT_THROW(
      {
        count(digits(10), blank<int>(9));
        brook::finish();
      },
      Exception);
  use_exceptions(was_on);
}

TEST(UntypedHandles, OfAnotherTypeOfTheSameSizeAreRefused) {
  const brook::stream integers = blank<int>(4);
  const brook::stream spans = blank<Span>(4);
  const auto r = blank<float>(4);
  stretch(r, 2, r);  // so that the next call could take the short way
  stretch(integers, 2, r);
  EXPECT_TRUE(has_failed(r, "'stretch': argument 'a' holds int, but the kernel wants float"));
  abscissa(spans, r);
  EXPECT_TRUE(has_failed(r, "argument 'place' holds Span, but the kernel wants Place"));
  abscissa(brook::stream(blank<float2>(4)), r);
  EXPECT_TRUE(has_failed(r, "holds float2, but the kernel wants Place"));
  const brook::stream total = blank<float>(1);
  sum(integers, total);
  EXPECT_TRUE(has_failed(total, "argument 'r' holds float, but the kernel wants int"));
  length_of(spans, integers);
  EXPECT_TRUE(integers.finish());
}

TEST(Constants, ConvertIfTheirValueSurvives) {
  enum { kSeven = 7 };
  const auto r = blank<double4>(1);
  numbers(size_t{2147483647}, kSeven, '\xff', 0.1, {2, 3}, r);
  EXPECT_TRUE(holds(r, {double4(2147483647, 7, 261, 0.1F)}));
  numbers(true, 4294967295L, 255, 3, {}, r);
  EXPECT_TRUE(holds(r, {double4(1, 4294967295, 255, 3)}));
  numbers(-1L, 0, 0, -HUGE_VAL, int2(), r);
  EXPECT_TRUE(holds(r, {double4(-1, 0, 0, -HUGE_VAL)}));
}

TEST(Constants, AreRefusedIfItDoesNot) {
  const auto r = blank<double4>(1);
  numbers(size_t{2147483648}, 0, 0, 0, {}, r);
  EXPECT_TRUE(has_failed(r, "'numbers': argument 'i' is 2147483648, which type int cannot hold"));
  numbers(0, -1, 0, 0, {}, r);
  EXPECT_TRUE(has_failed(r, "'u' is -1, which type unsigned int cannot hold"));
  numbers(0, 0, 256, 0, {}, r);
  EXPECT_TRUE(has_failed(r, "'b' is 256"));
  numbers(0, 0, 0, 1e300, {}, r);
  EXPECT_TRUE(has_failed(r, "which type float cannot hold"));
  const auto bytes = blank<uchar>(1);
  offset(bytes, 300, bytes);
  EXPECT_TRUE(has_failed(bytes, "'by' is 300, which type unsigned char cannot hold"));
}

}  // namespace
}  // namespace freshet::test
