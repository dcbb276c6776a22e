// Reductions, the collectives and vout.
#include <freshet/collectives.h>

#include <numeric>

#include "huge/fixture.h"

namespace freshet::test {
namespace {

constexpr uint32_t kMaxItems = 2'000'000'000;
constexpr uint32_t kWords = 1'100'000'003;  // over 4 GiB

template <class T = uchar, class... Extents>
Stream<T> filled(T value, Extents... extents) {
  const auto stream = blank<T>(extents...);
  if constexpr (sizeof(T) == 1) {
    add_to(upload<uchar>({value}), 0, stream);
  } else {
    widen(upload<uchar>({static_cast<uchar>(value)}), stream);
  }
  return stream;
}

void set(const Stream<uchar>& stream, uint32_t x, uint32_t y, uchar value) {
  stream.domain(uint2(x, y), uint2(x + 1, y + 1)).read(&value);
}

TEST(Reductions, CountPastFourBillion) {
  REQUIRE_ROOM(1);
  const auto plane = filled<uchar>(2, kHeight, kWidth);
  ulong sum = 0;
  total(plane, sum);
  EXPECT_EQ(sum, 2 * plane.size());
  set(plane, kWidth - 1, kHeight - 2, 9);
  total(plane, sum);
  EXPECT_EQ(sum, 2 * plane.size() + 7);
}

TEST(Reductions, KeepTheirOrder) {
  REQUIRE_ROOM(1);
  const auto line = blank<uchar>(kLength);
  set(line, 5, 0, 1);
  set(line, kTwoGiB - 1, 0, 2);
  set(line, kLength - 20, 0, 3);
  uchar last = 0;
  last_set(line, last);
  EXPECT_EQ(last, 3);
}

TEST(Reductions, FoldRowsColumnsAndBlocks) {
  REQUIRE_ROOM(2);
  const auto plane = numbered(kHeight, kAlignedWidth);
  for (const auto& [tall, wide] :
       {std::pair(1U, kAlignedWidth), {kHeight, 1U}, {100U, 16U}, {2U, 1U}}) {
    const auto sums = blank<uchar>(kHeight / tall, kAlignedWidth / wide);
    wrapped_total(plane, sums);
    EXPECT_TRUE(agrees(sums,
                       [&](uint32_t x, uint32_t y) {
                         uint32_t sum = 0;
                         for (uint32_t i = 0; i < tall * wide; i++)
                           sum += pattern(x * wide + i % wide, y * tall + i / wide);
                         return sum;
                       }))
        << tall << " by " << wide;
  }
}

TEST(Collectives, BasicRefusalsPastTheirLimit) {
  const auto items = blank<uchar>(kMaxItems + 1);
  const auto counts = blank<uint>(256);
  const std::string complaint = "the limit is 2000000000";
  histogram(items, counts);
  EXPECT_TRUE(is_refused(counts, complaint));
  inclusive_sum(items, items);
  EXPECT_TRUE(is_refused(items, complaint));
  sort(items);
  EXPECT_TRUE(is_refused(items, complaint));
  EXPECT_EQ(compact(items, items, items), 0U);
  EXPECT_TRUE(is_refused(items, complaint));
}

TEST(Collectives, ScanAndCompactPastFourGiB) {
  REQUIRE_ROOM(2);
  const auto words = filled<uint>(3, kWords);
  exclusive_sum(words, words);
  EXPECT_TRUE(agrees(words, [](uint32_t x, uint32_t) { return 3 * x; }));

  const auto keep = filled<uchar>(1, kWords);
  set(keep, 10, 0, 0);
  const auto kept = blank<uint>(kWords - 1);
  EXPECT_EQ(compact(words, keep, kept), kWords - 1);
  EXPECT_TRUE(agrees(kept, [](uint32_t x, uint32_t) { return 3 * (x < 10 ? x : x + 1); }));
}

// The items are sorted if each is where the histogram puts it.
template <class T>
void expect_to_sort(const Stream<T>& items, unsigned bits) {
  const auto counts = blank<uint>(256);
  histogram(items, counts);
  std::vector<uint> ends = download(counts);
  std::partial_sum(ends.begin(), ends.end(), ends.begin());
  ASSERT_EQ(ends.back(), items.size());
  sort(items, kAscending, bits);
  EXPECT_TRUE(agrees(items, [&](uint32_t x, uint32_t) {
    return std::upper_bound(ends.begin(), ends.end(), x) - ends.begin();
  }));
}

TEST(Collectives, SortAsManyAsTheyMay) {
  REQUIRE_ROOM(2);
  expect_to_sort(numbered(kMaxItems), 8);
}

TEST(Collectives, SortPastFourGiB) {
  REQUIRE_ROOM(2);
  const auto words = blank<uint>(kWords);
  number_words(words);
  expect_to_sort(words, 8);
}

TEST(Pushes, FillALineThatNoIntCounts) {
  REQUIRE_ROOM(1);
  Stream<uchar> pushed = blank<uchar>(1);
  repeat_each(1000, numbered(2'200'000), pushed);
  ASSERT_EQ(pushed.size(), 2'200'000'000U);
  EXPECT_TRUE(agrees(pushed, [](uint32_t x, uint32_t) { return pattern(x / 1000); }));
}

TEST(Pushes, AreRefusedPastFourBillion) {
  Stream<uchar> pushed = blank<uchar>(1);
  repeat_each(1000, numbered(4'300'000), pushed);
  EXPECT_TRUE(is_refused(pushed, "4300000000"));
}

TEST(Pushes, BasicRefusalOfTooManyInstances) {
  Stream<uchar> pushed = upload<uchar>({7});
  repeat_each(1, blank<uchar>(kLength), pushed);
  EXPECT_TRUE(is_refused(pushed, "the limit with a vout is 2000000000"));
  EXPECT_TRUE(holds(pushed, std::vector<uchar>{7}));
}

}  // namespace
}  // namespace freshet::test
