// Ready-made reductions and series: their values, and what they do not cost.
#include <dlfcn.h>
#include <freshet/measure.h>

#include "library.h"
#include "support/streams.h"

namespace freshet::test {
namespace {

constexpr int kCount = 70'001;

// The interpreter runs every call singly.
bool fuses() { return backend_name() != std::string("check"); }

TEST(Measure, SumsInAWiderTypeWithNoTemporary) {
  std::vector<float> reals(kCount, 1);
  reals[0] = 0x1p40F;
  const auto floats = upload(reals);
  const auto bytes = upload(std::vector<uchar>(kCount, 255));
  const Counters counters;
  EXPECT_EQ(sum(floats), 0x1p40 + kCount - 1);
  EXPECT_EQ(sum(bytes), 255 * kCount);
  EXPECT_EQ(counters.grown(&Stats::calls), 2);
  EXPECT_LE(counters.grown(&Stats::bytes_stored), 16);
  EXPECT_EQ(sum(upload(std::vector<int2>(5, {INT_MAX, INT_MIN}))),
            long2(5L * INT_MAX, 5L * INT_MIN));
}

TEST(Measure, SummarisesInThePassThatMakesTheItems) {
  const auto numbers = upload(counting<float>(kCount, -1));
  const auto odd = blank<float>(kCount);
  const Counters counters;
  grow(numbers, odd);
  const Summary summary = summarise(odd);
  EXPECT_EQ(summary.count, kCount);
  EXPECT_EQ(summary.min, -1);
  EXPECT_EQ(summary.max, 2 * kCount - 3);
  EXPECT_EQ(summary.mean(), kCount - 2);
  EXPECT_NEAR(summary.variance(), (1.0 * kCount * kCount - 1) / 3, 1e-3);
  if (!fuses()) return;
  EXPECT_EQ(counters.grown(&Stats::launches), 1);
  EXPECT_LE(counters.grown(&Stats::bytes_stored), sizeof summary);
}

TEST(Measure, KeepsTheVarianceOfItemsThatAreFarFromZero) {
  const auto variance_of = [](auto item) {
    return summarise(upload(tabulate<double>(kCount, item))).variance();
  };
  const double of_counting = (1.0 * kCount * kCount - 1) / 12;
  // Seconds since 1970, and microseconds before it in falling order.
  EXPECT_NEAR(variance_of([](int i) { return 1.7e9 + i * 0x1p-20; }) * 0x1p40 / of_counting, 1,
              1e-12);
  EXPECT_NEAR(variance_of([](int i) { return -1.7e15 - i; }) / of_counting, 1, 1e-12);
  EXPECT_EQ(variance_of([](int) { return 1e200 / 3; }), 0);
  // The worst case: the least item is far from all the others.
  EXPECT_NEAR(variance_of([](int i) { return i == 5 ? 0 : 1.7e9; }) * kCount * kCount /
                  (1.7e9 * 1.7e9 * (kCount - 1)),
              1, 1e-7);
  EXPECT_TRUE(std::isnan(variance_of([](int i) { return i == 5 ? NAN : 1; })));
  EXPECT_TRUE(std::isnan(summarise(upload<double>({INFINITY})).variance()));
}

// Each length of chain is another merged kernel.
TEST(Measure, NeverWaitsForTheBackgroundWithAWideTemporary) {
  const auto numbers = upload(std::vector<float>(kCount, 1));
  const auto grown = blank<float>(kCount);
  const Counters counters;
  for (int steps = 0; steps < 5; steps++) {
    for (int step = 0; step < steps; step++) grow(step == 0 ? numbers : grown, grown);
    EXPECT_EQ(summarise(steps == 0 ? numbers : grown).count, kCount);
  }
  if (fuses()) {
    EXPECT_LT(counters.grown(&Stats::bytes_stored), kCount * sizeof(Summary));
  }
}

TEST(Measure, FindsTheFirstExtremumAndPassesOverNans) {
  std::vector<float> values(3 * 4 * 50 * 101, 5);
  values[0] = values.back() = NAN;
  values[41'234] = values[41'235] = values[60'000] = -INFINITY;
  const auto items = upload(values, 3, 4, 50, 101);
  const Counters counters;
  const Extremum<float> least = argmin(items);
  EXPECT_EQ(least.value, -INFINITY);
  EXPECT_EQ(least.index, 41'234);
  if (fuses()) {
    EXPECT_EQ(counters.grown(&Stats::launches), 1);
    EXPECT_LE(counters.grown(&Stats::bytes_stored), sizeof least);
  }
  EXPECT_EQ(argmax(items).index, 1);
  EXPECT_EQ(argmin(upload<float>({NAN})).index, UINT64_MAX);
}

TEST(Measure, FindsAnExactExtremumInEachRow) {
  const auto rows = blank<Extremum<long>>(2, 1);
  argmax(upload<long>({LONG_MAX - 1, LONG_MAX, 0, -5, -4, -3}, 2, 3), rows);
  const std::vector<Extremum<long>> found = download(rows);
  EXPECT_EQ(found[0].value, LONG_MAX);
  EXPECT_EQ(found[0].index, 1);
  EXPECT_EQ(found[1].value, -3);
  EXPECT_EQ(found[1].index, 5);
}

TEST(Measure, TakesEmptyStreams) {
  EXPECT_EQ(sum(blank<float>(0)), 0);
  EXPECT_EQ(sum(blank<int2>(3, 0)), long2(0, 0));
  const auto rows = upload<double>({1, 2, 3}, 3, 1);
  sum(blank<float>(3, 0), rows);
  EXPECT_TRUE(holds(rows, {0, 0, 0}));
  const auto no_rows = blank<double>(0, 1);
  sum(blank<float>(0, 3), no_rows);
  EXPECT_EQ(no_rows.error(), brook::BR_NO_ERROR);

  const Summary nothing = summarise(blank<float>(0, 5));
  EXPECT_EQ(nothing.count, 0);
  EXPECT_EQ(nothing.sum, 0);
  EXPECT_EQ(nothing.sum_of_squares, 0);
  for (const double none : {nothing.min, nothing.max, nothing.mean(), nothing.variance()}) {
    EXPECT_TRUE(std::isnan(none));
  }
}

TEST(Measure, MarksItsTargetIfThereIsNoResult) {
  const auto says = [](const brook::stream& target, const char* cause) {
    return target.error() != brook::BR_NO_ERROR &&
           std::string(target.errorLog()).find(cause) != std::string::npos;
  };
  const auto least = blank<Extremum<float>>(1);
  argmin(blank<float>(0), least);
  EXPECT_TRUE(says(least, "is empty"));
  const auto totals = blank<double>(2, 1);
  sum(blank<float>(3, 0), totals);
  EXPECT_TRUE(says(totals, "does not divide"));
  sum(blank<float>(-1), totals);
  EXPECT_TRUE(says(totals, "bad declaration"));
}

TEST(Series, NeitherDownloadsNorBreaksFusion) {
  constexpr int kSteps = 20;
  const auto state = upload(std::vector<float>(kCount));
  Series<double> sums;
  const Counters counters;
  for (int step = 0; step < kSteps; step++) {
    grow(state, state);
    sum(state, sums.next());
  }
  EXPECT_EQ(counters.grown(&Stats::bytes_downloaded), 0);
  if (fuses()) {
    EXPECT_LE(counters.grown(&Stats::launches), kSteps);
  }
  const Counters fetching;
  EXPECT_EQ(sums.fetch(),
            tabulate<double>(kSteps, [](int i) { return ((2 << i) - 1.0) * kCount; }));
  EXPECT_LE(fetching.grown(&Stats::transfers), 1);
  EXPECT_EQ(fetching.grown(&Stats::bytes_downloaded), kSteps * sizeof(double));
}

TEST(Series, GrowsAndTakesAnyReduction) {
  constexpr int kSteps = 2100;
  const auto numbers = upload(counting<float>(kSteps + 1));
  Series<float> sums;
  EXPECT_TRUE(sums.fetch().empty());
  for (int step = 0; step < kSteps; step++) add_up(numbers.domain(step, step + 2), sums.next());
  EXPECT_EQ(sums.size(), kSteps);
  EXPECT_EQ(sums.fetch(), tabulate<float>(kSteps, [](int i) { return 2 * i + 1; }));
}

TEST(Libpng, IsNotLoadedByAProgramWithoutImages) {
  EXPECT_EQ(dlopen("libpng16.so.16", RTLD_LAZY | RTLD_NOLOAD), nullptr);
}

}  // namespace
}  // namespace freshet::test
