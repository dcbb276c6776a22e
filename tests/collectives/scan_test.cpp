// Scans, compaction and histograms.
#include <freshet/collectives.h>

#include <algorithm>
#include <numeric>

#include "collectives/sizes.h"
#include "operators.h"
#include "support/streams.h"

namespace freshet::test {
namespace {

using brook::Stream;

template <class T>
std::vector<T> noise(size_t count, uint32_t limit) {
  return tabulate<T>(count, [&](int i) { return scramble(i) % limit; });
}

template <class Result, class Item, class Fold = std::plus<>>
std::vector<Result> folded(const std::vector<Item>& items, Fold fold = {}) {
  std::vector<Result> results(items.begin(), items.end());
  std::partial_sum(results.begin(), results.end(), results.begin(), fold);
  return results;
}

testing::AssertionResult says(const brook::stream& marked, std::string_view cause) {
  const bool has_error = marked.error() != brook::BR_NO_ERROR;
  const std::string log = marked.errorLog();
  if (has_error && log.find(cause) != std::string::npos) return testing::AssertionSuccess();
  return testing::AssertionFailure() << "the log is: " << log;
}

TEST(Scan, Basics) {
  for (const size_t n : sizes()) {
    const auto items = noise<unsigned>(n, UINT32_MAX);
    const auto sums = blank<unsigned>(n);
    std::vector<unsigned> want(n);
    inclusive_sum(upload(items), sums);
    EXPECT_TRUE(holds(sums, folded<unsigned>(items)));
    exclusive_sum(upload(items), sums, 7);
    std::exclusive_scan(items.begin(), items.end(), want.begin(), 7U);
    EXPECT_TRUE(holds(sums, want));
  }
}

// So many tiles of these fill more than one page of the board.
TEST(Scan, KeepsTheOrderOfStructs) {
  const size_t n = is_on_cuda() ? 2'000'003 : 530'001;
  const auto items = tabulate<Affine>(
      n, [](int i) { return Affine{static_cast<uchar>(i), scramble(i) | 1, {scramble(~i), i}}; });
  const Affine initial = {9, 3, {5, 6}};
  const auto results = blank<Affine>(n);
  exclusive_scan(compose, upload(items), results, initial);
  const std::vector<Affine> got = download(results);
  Affine want = initial;
  for (size_t i = 0; i < n; i++) {
    ASSERT_TRUE(got[i].last == want.last && got[i].scale == want.scale &&
                got[i].offset[0] == want.offset[0] && got[i].offset[1] == want.offset[1])
        << i;
    want.last = items[i].last;
    want.scale *= items[i].scale;
    for (int k = 0; k < 2; k++) {
      want.offset[k] = static_cast<uint32_t>(want.offset[k]) * items[i].scale +
                       static_cast<uint32_t>(items[i].offset[k]);
    }
  }
}

TEST(Scan, TakesLargeStructs) {
  const auto items = upload(tabulate<Wide>(300, [](int i) { return Wide{{1, i}}; }));
  inclusive_scan(kernels::merge, items, items);
  const std::vector<Wide> got = download(items);
  for (int i = 0; i < 300; i++) {
    ASSERT_EQ(got[i].counts[0], i + 1);
    ASSERT_EQ(got[i].counts[1], i * (i + 1) / 2);
  }
}

TEST(Scan, GivesFloatsTheSameBitsEachTime) {
  const size_t n = ample_size();
  const auto items = tabulate<float>(n, [](int i) { return scramble(i) / 7e6; });
  const auto in = upload(items);
  const auto sums = blank<float>(n);
  inclusive_scan(add, in, sums);
  const std::vector<float> first = download(sums);
  const std::vector<double> exact = folded<double>(items);
  for (size_t i = 0; i < n; i++) ASSERT_NEAR(first[i], exact[i], exact[i] * 1e-5) << i;
  for (int run = 0; run < (is_on_cuda() ? 20 : 1); run++) {
    inclusive_scan(add, in, sums);
    ASSERT_TRUE(holds(sums, first));
  }
}

TEST(Scan, WidensAndPassesExtras) {
  const size_t n = ample_size();
  const auto bytes = noise<uchar>(n, 256);
  const auto totals = blank<ulong>(n);
  inclusive_scan(tally, upload(bytes), totals);
  EXPECT_TRUE(holds(totals, folded<ulong>(bytes)));

  const auto digits = noise<unsigned>(n, 10);
  const auto residues = blank<unsigned>(n);
  inclusive_scan(add_modulo, upload(digits), residues, 10.0, upload(counting<unsigned>(20)));
  EXPECT_TRUE(
      holds(residues, folded<unsigned>(digits, [](auto a, auto b) { return (a + b) % 10; })));
}

TEST(Scan, TakesGenericKernelsAndThoseFromStrings) {
  const auto pairs = upload(std::vector{double2(1, 5), double2(3, 2), double2(2, 7)});
  inclusive_scan(greatest, pairs, pairs);
  EXPECT_TRUE(holds(pairs, std::vector{double2(1, 5), double2(3, 5), double2(3, 7)}));

  const Module module("reduce void product(short x<>, reduce short r<>) { r *= x; }");
  const auto factors = upload(std::vector<short>{2, -3, 4});
  exclusive_scan(module.kernel("product"), factors, factors, 5);
  EXPECT_TRUE(holds(factors, std::vector<short>{5, 10, -30}));
}

TEST(Scan, FoldsATermOfEachItem) {
  const size_t n = 9001;
  const auto item = [](int i) { return static_cast<int>(scramble(i) % 21) - 10; };
  const auto terms = [&](auto term) {
    return tabulate<long>(n, [&](int i) { return term(item(i)); });
  };
  const auto floats = upload(tabulate<float>(n, item));
  const auto counts = blank<int>(n);
  exclusive_scan(count_positive, floats, counts, 100);
  const std::vector<int> positives = folded<int>(terms([](int x) { return x > 0; }));
  EXPECT_TRUE(holds(counts, [&](int i) { return 100 + (i > 0 ? positives[i - 1] : 0); }));
  inclusive_scan(add_squares, floats, floats, 2);
  EXPECT_TRUE(holds(floats, folded<float>(terms([](int x) { return 2 * x * x; }))));

  const auto spreads = blank<Spread>(4);
  const auto grid = upload(std::vector{0, -2, 1, 0, -3, 2}, 2, 3);
  inclusive_scan(spread, grid.domain(int2(1, 0), int2(3, 2)), spreads);
  const std::vector<Spread> got = download(spreads);
  EXPECT_TRUE(got[1].reach == 2 && got[1].cubes == -7 && got[3].reach == 3 && got[3].cubes == -26);

  inclusive_scan(last_doubled, counts, counts);
  EXPECT_TRUE(says(counts, "'last_doubled' folds a term of its input in a way that a scan cannot"));
  inclusive_scan(dot_of, floats, floats, floats);
  EXPECT_TRUE(says(floats, "'dot_of' has several inputs"));
}

TEST(Scan, SeesAnyRankOrDomainAsALine) {
  const auto falling = [](int i) { return static_cast<int>(scramble(i) % 50) - i; };
  const auto items = tabulate<int>(60, falling);
  const auto least = [](int a, int b) { return std::min(a, b); };
  const auto grid = upload(items, 6, 10);
  const auto cube = blank<int>(3, 4, 5);
  inclusive_scan(kernels::min, grid, cube);
  EXPECT_TRUE(holds(cube, folded<int>(items, least)));

  const auto box = grid.domain(int2(1, 2), int2(4, 5));
  const std::vector<int> inside = folded<int>(download(box), least);
  inclusive_scan(kernels::min, box, box);
  EXPECT_TRUE(holds(grid, [&](int i) {
    const int x = i % 10 - 1;
    const int y = i / 10 - 2;
    return x >= 0 && x < 3 && y >= 0 && y < 3 ? inside[3 * y + x] : items[i];
  }));

  const auto line = upload(std::vector{9, 5, 7, 3, 8});
  inclusive_scan(kernels::min, line.domain(0, 3), line.domain(1, 4));
  EXPECT_TRUE(holds(line, std::vector{9, 9, 5, 5, 8}));
}

TEST(Scan, NamesMistakesAndLeavesTheResults) {
  const auto floats = upload(counting<float>(4));
  const auto ints = upload(counting(4));
  inclusive_scan(add, blank<float>(5), floats);
  EXPECT_TRUE(says(floats, "inclusive_scan: 'results' has 4 elements, but 'items' has 5"));
  inclusive_scan(add, ints, floats);
  EXPECT_TRUE(says(floats, "'items' holds int, but the operator takes float"));
  inclusive_scan(twice, floats, floats);
  EXPECT_TRUE(says(floats, "'twice' is not a reduce kernel"));
  exclusive_scan(add, floats, floats, 0, 1);
  EXPECT_TRUE(says(floats, "'add' takes 0 constants and gathers, and was given 1"));
  inclusive_sum(Stream<float>(), floats);
  EXPECT_TRUE(says(floats, "'items' was never declared"));
  inclusive_sum(blank<Wide>(4), floats);
  EXPECT_TRUE(says(floats, "'items' must hold numbers or vectors"));
  inclusive_sum(floats, ints);
  EXPECT_TRUE(says(ints, "float cannot be summed into int, which cannot hold every item"));
  EXPECT_TRUE(holds(floats, counting<float>(4)));

  const auto words = upload(counting<unsigned>(4));
  inclusive_scan(add_modulo, blank<unsigned>(4), words, 3, blank<float>(6));
  EXPECT_TRUE(says(words, "'residues' holds float, but the operator takes unsigned int"));
  inclusive_scan(add_modulo, blank<unsigned>(4), words, words, words);
  EXPECT_TRUE(says(words, "'modulus' must be a plain value"));
  inclusive_scan(add_modulo, blank<unsigned>(4), words, 2.5, blank<unsigned>(6));
  EXPECT_TRUE(says(words, "'modulus' is 2.5"));
  EXPECT_TRUE(holds(words, counting<unsigned>(4)));

  // An error travels with the values, and goes when they are overwritten.
  const auto sums = blank<float>(4);
  inclusive_scan(add, blank<float>(5), floats);
  inclusive_scan(add, floats, sums);
  EXPECT_TRUE(says(sums, "has 5"));
  inclusive_scan(add, upload(counting<float>(4)), floats);
  EXPECT_TRUE(holds(floats, std::vector<float>{0, 1, 3, 6}));
}

TEST(Compact, Basics) {
  for (const size_t n : sizes()) {
    for (const uint32_t rarity : {1, 3, 5000}) {
      const auto keep =
          tabulate<uchar>(n, [&](int i) { return scramble(i) % rarity == 0 ? 2 : 0; });
      std::vector<int> want;
      for (size_t i = 0; i < n; i++) {
        if (keep[i] != 0) want.push_back(static_cast<int>(i));
      }
      const auto results = upload(std::vector(n, -1));
      EXPECT_EQ(compact(upload(counting(n)), upload(keep), results), want.size());
      want.resize(n, -1);
      EXPECT_TRUE(holds(results, want));
    }
  }
}

TEST(Compact, MovesAnyTypeInPlaceWithoutWaiting) {
  const int n = 5000;
  const auto item = [](int i) { return short3(static_cast<short>(i), 1, static_cast<short>(-i)); };
  const auto items = upload(tabulate<short3>(n, item), 50, 100);
  const auto keep = upload(tabulate<float>(n, [](int i) { return i % 2 == 0 ? -0.0 : 0.5; }));
  const auto count = blank<unsigned>(1);
  const Counters counters;
  compact(items, keep, items, count);
  EXPECT_EQ(counters.grown(&Stats::bytes_downloaded), 0U);
  EXPECT_TRUE(holds(count, std::vector<unsigned>{n / 2}));
  EXPECT_TRUE(holds(items, [&](int i) { return item(i < n / 2 ? 2 * i + 1 : i); }));
}

TEST(Compact, TellsOfItemsThatDoNotFit) {
  const auto results = blank<int>(3);
  const auto keep = upload(std::vector<uchar>{1, 0, 1, 1, 1, 1});
  EXPECT_EQ(compact(upload(counting(6)), keep, results), 5U);
  EXPECT_TRUE(says(results, "5 items are kept, but 'results' has room for 3"));
  EXPECT_TRUE(holds(results, std::vector{0, 2, 3}));
  const auto grid = blank<int>(2, 2);
  const auto count = blank<unsigned>(1);
  compact(upload(counting(6)), keep, grid, count);
  EXPECT_FALSE(grid.finish());
  EXPECT_TRUE(says(grid, "a write to 'results' at x = 4 is outside its <2, 2>"));
  EXPECT_TRUE(holds(grid, std::vector{0, 2, 3, 4}));
  EXPECT_TRUE(holds(count, std::vector{5U}));
  compact(upload(counting(6)), upload(std::vector<uchar>{0, 1, 1, 0, 1, 1}), grid, count);
  EXPECT_TRUE(holds(grid, std::vector{1, 2, 4, 5}));
  EXPECT_EQ(compact(upload(counting(5)), keep, results), 0U);
  EXPECT_TRUE(says(results, "'keep' has 6 elements, but 'items' has 5"));
}

template <class T, class Bin>
std::vector<unsigned> counted(const std::vector<T>& items, size_t bins, Bin bin_of) {
  std::vector<unsigned> counts(bins);
  for (const T item : items) {
    if (const auto bin = bin_of(item); bin >= 0 && static_cast<size_t>(bin) < bins) counts[bin]++;
  }
  return counts;
}

TEST(Histogram, Basics) {
  for (const size_t bins : {1, 200, 8192, 10'000}) {
    const auto counts = upload(counting<unsigned>(bins));
    for (const size_t n : sizes()) {
      const auto items = tabulate<int>(n, [&](int i) { return scramble(i) % (bins + 9) - 4; });
      histogram(upload(items), counts);
      EXPECT_TRUE(holds(counts, counted(items, bins, std::identity())));
    }
  }
}

TEST(Histogram, BinsIntegersExactly) {
  const auto bytes = noise<char>(is_on_cuda() ? 9'000'001 : 40'001, 256);
  const auto in = upload(bytes);
  for (const int bins : {7, 500}) {
    const auto counts = blank<unsigned>(bins);
    histogram(in, -100, 128, counts);
    EXPECT_TRUE(holds(counts, counted(bytes, bins, [&](signed char x) {
                        return x < -100 ? -1 : (x + 100) * bins / 228;
                      })));
  }
  const ulong third = UINT64_MAX / 3;
  const auto thirds = blank<unsigned>(3);
  histogram(upload(std::vector<ulong>{0, third - 1, third, 2 * third - 1, 2 * third, UINT64_MAX}),
            0, UINT64_MAX, thirds);
  EXPECT_TRUE(holds(thirds, std::vector<unsigned>{2, 2, 1}));
  histogram(blank<long>(1), -5, UINT64_MAX, thirds);
  EXPECT_TRUE(says(thirds, "the bins from -5 to 18446744073709551615 reach too far"));
  histogram(blank<ulong>(1), -10, -5, thirds);
  EXPECT_TRUE(says(thirds, "reach too far"));
}

TEST(Histogram, BinsFloatsFromLowUpToHigh) {
  const float below_high = std::nextafter(3.0F, 0.0F);
  const auto items =
      upload(std::vector<float>{-1.5F, -1, 0, 0.5F, below_high, 3, NAN, INFINITY}, 2, 4);
  const auto counts = blank<unsigned>(4);
  histogram(items, -1, 3, counts);
  histogram(items, 2, 2, counts);
  EXPECT_TRUE(says(counts, "'low' is 2 and 'high' is 2, so there are no bins"));
  histogram(items, 0, INFINITY, counts);
  EXPECT_TRUE(says(counts, "too wide or too narrow"));
  EXPECT_TRUE(holds(counts, std::vector<unsigned>{1, 2, 0, 1}));
  histogram(counts, counts);
  EXPECT_TRUE(holds(counts, std::vector<unsigned>{1, 2, 1, 0}));
}

TEST(Collectives, TakeEmptyStreams) {
  const auto none = blank<int>(0);
  const auto counts = upload(std::vector<unsigned>{5});
  inclusive_scan(kernels::min, none, none);
  sort(none);
  EXPECT_EQ(compact(none, none, none), 0U);
  EXPECT_EQ(none.error(), brook::BR_NO_ERROR) << none.errorLog();
  histogram(none, counts);
  EXPECT_TRUE(holds(counts, std::vector<unsigned>{0}));
  compact(upload(counting(3)), upload(std::vector<uchar>{1, 0, 1}), none, counts);
  EXPECT_TRUE(holds(counts, std::vector<unsigned>{2}));
}

}  // namespace
}  // namespace freshet::test
