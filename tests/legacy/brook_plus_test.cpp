// The older features, through typed streams and kernel objects.
#include "brook_plus.h"

#include <freshet/collectives.h>
#include <freshet/timer.h>

#include <thread>

#include "support/streams.h"

void select_from(int first, brook::Stream<int> marks);
uint2 round_trip(uint2 value);
void run_habits(int is_wanted);

namespace freshet::test {
namespace {

TEST(Regions, KeepPositionsAndOtherElementsForOneCall) {
  const auto base = upload(counting(12, 1000), 3, 4);
  const auto r = upload(std::vector(12, -1), 3, 4);
  stamp.domainOffset(uint4(1, 1));
  stamp.domainSize(uint4(2, 2));
  stamp(base, r);
  EXPECT_TRUE(holds(r, {-1, -1, -1, -1, -1, 1106, 1108, -1, -1, 1210, 1212, -1}));
  stamp(base, r);
  EXPECT_TRUE(holds(r, [](int i) { return 1000 + i + i / 4 * 100 + i % 4; }));
}

TEST(Regions, BelongToOneKernelAndOneThread) {
  const auto zeros = blank<int>(3);
  const auto mine = blank<int>(3);
  const auto theirs = blank<int>(3);
  const auto other = blank<int>(3);
  stamp.domainSize(uint4(2));
  std::thread([&] { stamp(zeros, theirs); }).join();
  select(other);
  stamp(zeros, mine);
  EXPECT_TRUE(holds(theirs, {0, 1, 2}));
  EXPECT_TRUE(holds(other, {1, 1, 1}));
  EXPECT_TRUE(holds(mine, {0, 1, 0}));
}

TEST(Regions, ServeAKernelNamedLikeALibraryFunction) {
  const auto marks = blank<int>(4);
  kernels::select.domainSize(uint4(1));
  select(marks);
  select_from(3, marks);
  EXPECT_TRUE(holds(marks, {1, 0, 0, 1}));
}

TEST(EmptyDomains, MarkTheirStreamButNotWhatIsComputedFromIt) {
  const auto base = blank<int>(3);
  const auto r = blank<int>(3);
  base.domain(3, 3);
  stamp(base, r);
  EXPECT_TRUE(holds(r, {0, 1, 2}));
  base.domain(3, 4);
  stamp(base, r);
  EXPECT_EQ(r.error(), BR_ERROR_INVALID_PARAMATER);
  EXPECT_EQ(base.error(), BR_ERROR_INVALID_PARAMATER);
}

TEST(ExecDomain, RunsFewInstancesThatReachTheWholeStream) {
  const auto all = blank<int>(5);
  mirror(all.execDomain(2));
  EXPECT_TRUE(holds(all, {0, 0, 0, 2, 1}));
}

TEST(PlainValues, AreArgumentsOutputsAndResults) {
  float3 sum;
  add(float3(1, 2, 3), float3(10, 20, 30), sum);
  EXPECT_EQ(sum, float3(11, 22, 33));

  const int table[] = {5, 6, 7};
  int total = 100;
  tally(Item{0, 2}, table, total);
  EXPECT_EQ(total, 107);

  EXPECT_EQ(kernels::turned(float2(1, 2)), float2(-2, 1));
}

TEST(Vout, KeepsOrderAndFillsRowsOfTheInputsWidth) {
  const std::vector<int> times = tabulate<int>(70 * 90, [](int i) { return scramble(i) % 4; });
  std::vector<int> want;
  for (int i = 0; i < 70 * 90; i++) want.insert(want.end(), times[i], i / 90 * 100 + i % 90);
  ASSERT_NE(want.size() % 90, 0);
  want.resize((want.size() / 90 + 1) * 90);

  auto copies = blank<int>(1);
  const auto former = copies;
  repeat(upload(times, 70, 90), copies);
  EXPECT_EQ(copies.extent(0), 90);
  EXPECT_TRUE(holds(copies, want));
  EXPECT_TRUE(holds(former, std::vector{0}));
}

TEST(Vout, PadsWithInfinityAndRunsOtherOutputsOnce) {
  brook::Stream<Item> low;
  brook::Stream<float> high;
  const auto calls = blank<int>(2, 2);
  separate(upload<float>({11, 2, 13, 14}, 2, 2), low, high, calls);
  EXPECT_TRUE(holds(high, {11, 13, 14, INFINITY}));
  const std::vector<Item> items = download(low);
  ASSERT_EQ(items.size(), 2);
  EXPECT_EQ(items[0].weight, 2);
  EXPECT_EQ(items[0].tag, 7);
  EXPECT_EQ(items[1].weight, INFINITY);
  EXPECT_TRUE(holds(calls, {1, 1, 1, 1}));
}

TEST(Vout, GivesALineItsExactLengthWhichMayBeZero) {
  brook::Stream<int> copies;
  repeat(upload<int>({0, 2, 1, 0}), copies);
  EXPECT_EQ(copies.rank(), 1);
  EXPECT_TRUE(holds(copies, {1, 1, 2}));
  repeat(blank<int>(4), copies);
  EXPECT_EQ(copies.size(), 0);
  repeat(copies, copies);
  EXPECT_EQ(copies.size(), 0);
  EXPECT_EQ(copies.error(), BR_NO_ERROR);
}

TEST(Vout, ReportsAnUnfitArgumentOnItsResult) {
  brook::Stream<int> copies;
  repeat(brook::stream(blank<double>(4)), copies);
  EXPECT_EQ(copies.error(), BR_ERROR_INVALID_PARAMATER);
  EXPECT_NE(std::string(copies.errorLog()).find("kernel 'repeat': argument 'times'"),
            std::string::npos);
}

TEST(Vout, GivesAResultThatKnowsItsType) {
  brook::Stream<int> copies;
  repeat(upload<int>({1, 2, 1}), copies);
  sort(copies, kDescending);
  EXPECT_TRUE(holds(copies, {2, 1, 1, 0}));
}

TEST(Vout, RefusesMorePushesThanItCanCount) {
  if (backend_name() == std::string("check")) GTEST_SKIP() << "the interpreter is too slow";
  brook::Stream<int> copies;
  repeat(upload(std::vector<int>(1 << 16, 1 << 16)), copies);
  EXPECT_EQ(copies.size(), 0);
  EXPECT_EQ(copies.error(), BR_ERROR_NOT_SUPPORTED);
  EXPECT_NE(std::string(copies.errorLog()).find("pushes 4294967296 values"), std::string::npos);
}

TEST(FixedPoint, TakesRawBytesOrFractionsAndSaturates) {
  EXPECT_EQ(fixed(uchar{200}).x, 200);
  EXPECT_EQ(fixed(0.2).x, 51);
  EXPECT_EQ(fixed(-3).x, 0);
  EXPECT_EQ(shortfixed(7.0F).x, 65535);
  EXPECT_EQ(static_cast<float>(fixed(1)), 1);
  const auto r = blank<fixed2>(1);
  brighten(upload<fixed2>({{uchar{10}, 0.9}}), 0.2, r);
  const fixed2 got = download(r).front();
  EXPECT_EQ(got.x, 61);
  EXPECT_EQ(got.y, 255);
}

TEST(GatherOp, ServesVisitsToOneElementInOrder) {
  const auto counters = upload<int>({10, 20, 30, 40}, 2, 2);
  const auto places = upload<float2>({{1, 0}, {0.6F, -5}, {0, 1}, {1, 0.4F}, {9, 9}, {0, 1}}, 2, 3);
  const auto tickets = blank<int>(2, 3);
  streamGatherOp(tickets, places, counters, count_up);
  EXPECT_TRUE(holds(tickets, {20, 21, 30, 22, 40, 31}));
  EXPECT_TRUE(holds(counters, {10, 23, 32, 41}));
}

TEST(PushedStructs, KeepTheirTypeThoughTheyLieLikeAVector) {
  Stream<Bounds> found;
  widen(upload<float>({1, 2}), found);
  const auto r = blank<float>(2);
  upper(found, r);
  EXPECT_TRUE(holds(r, {2, 3}));
}

TEST(ScatterOp, FoldsWhatItGathers) {
  const auto results = upload<float>({1, 2, 3});
  streamScatterOp(results, upload<int>({2, 2, 0}), upload<float>({10, 20, 30}), value);
  EXPECT_TRUE(holds(results, {-29, -28, -7}));
  streamScatterOp(results, brook::stream(), results, value);
  EXPECT_EQ(results.error(), BR_ERROR_INVALID_PARAMATER);
  streamScatterOp(results, upload<int>({2, 2, 0}), upload<int>({10, 20, 30}), value);
  EXPECT_EQ(results.error(), BR_ERROR_INVALID_PARAMATER);
}

TEST(Region, IsComputedUnderATimerThoughNobodyReadsIt) {
  const Counters counters;
  const Timer timer;
  for (int turn = 0; turn < 3; turn++) {
    stamp.domainSize(uint4(30'000, 1, 1, 1));
    stamp(blank<int>(40'000), blank<int>(40'000));
  }
  EXPECT_EQ(counters.grown(&Stats::launches), 3);
}

TEST(HostCode, TakesUnsignedBeforeAVector) { EXPECT_EQ(round_trip({1, ~0U}), uint2(1, ~0U)); }

TEST(HostCode, HasTheHabitsOfRealApplications) {
  testing::internal::CaptureStdout();
  run_habits(1);
  EXPECT_EQ(testing::internal::GetCapturedStdout(),
            "15.00 15.00 \n9.00 9.00 \n2.00 2.00 \n22.00 25.00 \n0.00 1.00 2.00 \n");
}

// This program has a file in BrookGPU's dialect.
TEST(HostCode, MayPassAnyPointerFlagsAndExtentsButNoShortArray) {
  const auto table = blank<float>(2, 3.7);
  int bits[2][3] = {{0, 0, 0}, {0, 0, 0x3f800000}};
  table.read(bits[0], "asynchronously");
  EXPECT_TRUE(holds(table, std::vector<float>{0, 0, 0, 0, 0, 1}));
  float too_few[5] = {};
  streamWrite(table, too_few);
  EXPECT_EQ(table.error(), brook::BR_ERROR_WRITE);
}

TEST(StreamSize, ComesXFirstAndIgnoresDomains) {
  EXPECT_EQ(streamSize(blank<int>(3, 4).domain(int2(1, 1), int2(2, 2))), float4(4, 3, 0, 0));
}

std::string printout(const brook::stream& values) {
  testing::internal::CaptureStdout();
  streamPrint(values);
  return testing::internal::GetCapturedStdout();
}

TEST(StreamPrint, KnowsTheTypeOfAnUntypedHandle) {
  EXPECT_EQ(printout(upload<float>({-1e-7F, -INFINITY, NAN, 2.5F}, 2, 2)),
            "0.00 inf \nNaN 2.50 \n");
  EXPECT_EQ(printout(upload<int2>({{1, -2}, {3, 4}})), "{1.00, -2.00}{3.00, 4.00}\n");
  EXPECT_EQ(printout(upload<fixed>({0.2, 1})), "0.20 1.00 \n");
}

}  // namespace
}  // namespace freshet::test
