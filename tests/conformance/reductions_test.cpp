#include "reductions.h"

#include <algorithm>
#include <array>
#include <numeric>

#include "common.h"
#include "support/streams.h"

bool operator==(const Summary& a, const Summary& b) {
  return a.first == b.first && a.total == b.total && a.best == b.best && a.where == b.where &&
         a.last == b.last;
}

namespace freshet::test {
namespace {

// Determinants are odd, so a product never collapses to zero and every factor's place shows.
uint4 matrix_at(int i) {
  return {scramble(4L * i) | 1, scramble(4L * i + 1), scramble(4L * i + 2) & ~1U,
          scramble(4L * i + 3) | 1};
}

uint4 times(uint4 a, uint4 b) {
  return {a.x * b.x + a.y * b.z, a.x * b.y + a.y * b.w, a.z * b.x + a.w * b.z,
          a.z * b.y + a.w * b.w};
}

Summary summary_at(int i) {
  return {char(i + 1), i * 0.5, static_cast<int>(scramble(i) % 100), i, char(i + 2)};
}

Summary combine(Summary r, const Summary& a) {
  r.total += a.total;
  r.last = a.last;
  if (a.best > r.best) {
    r.best = a.best;
    r.where = a.where;
  }
  return r;
}

template <class T, class Function>
T fold(const std::vector<T>& values, Function combine_two) {
  return std::accumulate(values.begin() + 1, values.end(), values.front(), combine_two);
}

class WholeReduction : public testing::TestWithParam<int> {};
INSTANTIATE_TEST_SUITE_P(Lengths, WholeReduction, testing::Values(1, 2, 31, 256, 4099, 1000003),
                         testing::PrintToStringParamName());

TEST_P(WholeReduction, IgnoresTheTargetAndAppliesTheBodyOnceLessThanTheLength) {
  int r = 12345;
  count_applications(blank<int>(GetParam()), 3, r);
  EXPECT_EQ(r, 3 * (GetParam() - 1));
}

TEST_P(WholeReduction, SumsIntegersAndFloats) {
  const auto digit = [](int i) { return scramble(i) % 10; };
  const int want = fold(tabulate<int>(GetParam(), digit), std::plus());
  int integer = -1;
  sum(upload(tabulate<int>(GetParam(), digit)), integer);
  EXPECT_EQ(integer, want);
  // Every partial sum is below 2^24, and so exact.
  float real = -1;
  float_sum(upload(tabulate<float>(GetParam(), digit)), real);
  EXPECT_EQ(real, want);
}

TEST_P(WholeReduction, FindsALoneExtremeAtEitherEnd) {
  for (const int place : {0, GetParam() - 1}) {
    uchar r = 0;
    least_byte(r, upload(tabulate<uchar>(GetParam(), [&](int i) { return i == place ? 7 : 200; })));
    EXPECT_EQ(r, 7) << place;
  }
}

TEST_P(WholeReduction, TakesVectors) {
  const int n = GetParam();
  double2 range;
  bounds(upload(tabulate<double2>(n, [](int i) { return double2(5 + i, -5 - i); })), range);
  EXPECT_EQ(range, double2(5, -5));
  short3 total;
  sum_of_triples(upload(std::vector(n, short3(1, -2, 3))), total);
  EXPECT_EQ(total, short3(short(n), short(-2 * n), short(3 * n)));
}

TEST_P(WholeReduction, KeepsTheOrderOfAMatrixProduct) {
  const auto matrices = tabulate<uint4>(GetParam(), matrix_at);
  uint4 r;
  matrix_product(upload(matrices), r);
  EXPECT_EQ(r, fold(matrices, times));
}

TEST_P(WholeReduction, CarriesEveryFieldOfAStruct) {
  const auto summaries = tabulate<Summary>(GetParam(), summary_at);
  Summary r{};
  summarise(upload(summaries), r);
  EXPECT_EQ(r, fold(summaries, combine));
}

TEST(Reductions, MayGather) {
  // The maps x -> ±x + k modulo 5, numbered 2k or 2k + 1, composed.
  const auto compose = [](int f, int g) {
    return 2 * ((f / 2 + (f % 2 ? 5 - g / 2 : g / 2)) % 5) + (f + g) % 2;
  };
  const auto table = tabulate<int>(100, [&](int i) { return compose(i / 10, i % 10); });
  const auto maps = tabulate<int>(4099, [](int i) { return scramble(i) % 10; });
  int r = -1;
  table_product(upload(maps), upload(table, 10, 10), r);
  EXPECT_EQ(r, fold(maps, compose));
}

TEST(Reductions, RunThroughRowsAndDomainsInOrder) {
  const auto all = upload(tabulate<uint4>(size_t{3} * 40 * 50, matrix_at), 3, 40, 50);
  const auto part = all.domain(int3(3, 1, 1), int3(48, 38, 3));
  for (const auto& input : {all, part}) {
    uint4 r;
    matrix_product(input, r);
    EXPECT_EQ(r, fold(download(input), times));
  }
}

TEST(Reductions, GiveTheSameBitsWhateverProducedTheirInput) {
  for (const int length : {77, 200003}) {
    const auto computed = blank<float>(length);
    noise(computed);
    std::array<float, 3> sums{};
    float_sum(computed, sums[0]);
    const std::vector<float> values = download(computed);
    float_sum(upload(values), sums[1]);
    const auto shifted = blank<float>(length + 1).domain(1, length + 1);
    shifted.read(values.data());
    float_sum(shifted, sums[2]);
    EXPECT_EQ(sums[0], sums[1]);
    EXPECT_EQ(sums[0], sums[2]);
    const double exact = std::accumulate(values.begin(), values.end(), 0.0);
    EXPECT_NEAR(sums[0], exact, 1e-4 * exact);
  }
}

// Extents, x first.
struct Shrink {
  uint3 from;
  uint3 to;
};

void PrintTo(const Shrink& shrink, std::ostream* out) {
  *out << testing::PrintToString(shrink.from) << " to " << testing::PrintToString(shrink.to);
}

template <class T, class Function>
void check_partial(const auto& kernel, const Shrink& shrink, T (*element)(int),
                   Function combine_two) {
  const auto& [from, to] = shrink;
  const unsigned rank = from.z > 1 ? 3 : from.y > 1 ? 2 : 1;
  const brook::Stream<T> input(rank, from);
  const brook::Stream<T> output(rank, to);
  const auto values = tabulate<T>(input.size(), element);
  input.read(values.data());
  kernel(input, output);

  std::vector<std::vector<T>> blocks(output.size());
  for (size_t i = 0; i < values.size(); i++) {
    const size_t x = i % from.x * to.x / from.x;
    const size_t y = i / from.x % from.y * to.y / from.y;
    const size_t z = i / from.x / from.y * to.z / from.z;
    blocks[(z * to.y + y) * to.x + x].push_back(values[i]);
  }
  EXPECT_TRUE(holds(output, [&](int i) { return fold(blocks[i], combine_two); }));
}

class PartialReduction : public testing::TestWithParam<Shrink> {};
INSTANTIATE_TEST_SUITE_P(
    Shapes, PartialReduction,
    testing::Values(Shrink{{4099, 1, 1}, {1, 1, 1}}, Shrink{{3003, 1, 1}, {1001, 1, 1}},
                    Shrink{{60003, 1, 1}, {3, 1, 1}}, Shrink{{301, 67, 1}, {1, 67, 1}},
                    Shrink{{67, 301, 1}, {67, 1, 1}}, Shrink{{35, 24, 1}, {5, 8, 1}},
                    Shrink{{9, 7, 1}, {9, 7, 1}}, Shrink{{10, 9, 8}, {5, 3, 2}}));

TEST_P(PartialReduction, SumsEachBlock) {
  check_partial<int>(sum, GetParam(), [](int i) { return i % 1000; }, std::plus());
}

TEST_P(PartialReduction, KeepsOrderWithinEachBlock) {
  check_partial(matrix_product, GetParam(), matrix_at, times);
}

TEST(PartialReductions, CarryStructs) {
  check_partial(summarise, {{35, 24, 1}, {5, 8, 1}}, summary_at, combine);
}

TEST(PartialReductions, CollapseTheRowsIntoATargetOfLowerRank) {
  const auto r = blank<int>(3);
  sum(upload(counting(12), 4, 3), r);
  EXPECT_TRUE(holds(r, {18, 22, 26}));
}

TEST(PartialReductions, MayWriteADomainOfTheirOwnInput) {
  const auto a = upload(counting(8));
  sum(a, a.domain(5, 7));
  EXPECT_TRUE(holds(a, {0, 1, 2, 3, 4, 6, 22, 7}));
}

TEST(PartialReductions, FeedLaterCalls) {
  const auto a = upload(counting(100));
  const auto total = blank<int>(1);
  sum(a, total);
  add(a, total, a);
  EXPECT_TRUE(holds(a, counting(100, 4950)));
}

}  // namespace
}  // namespace freshet::test
