// The queue is invisible: it starts by itself, and holds little.
#include <brook/Device.h>
#include <malloc.h>

#include <chrono>
#include <thread>

#include "planner.h"
#include "support/streams.h"

namespace freshet::test {
namespace {

using brook::Stream;

constexpr uint64_t kMiB = 1 << 20;

// The deadline only keeps a failure from hanging.
template <class Condition>
bool eventually(Condition condition) {
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::minutes(2);
  while (!condition()) {
    if (std::chrono::steady_clock::now() > deadline) return false;
    std::this_thread::sleep_for(std::chrono::microseconds(200));
  }
  return true;
}

TEST(Automatic, WorkStartsWhileTheHostDoesSomethingElse) {
  const auto a = upload(counting(5000));
  const uint64_t before = stats().launches;
  increment(a);
  EXPECT_TRUE(eventually([&] { return stats().launches > before; }));
  EXPECT_TRUE(holds(a, counting(5000, 1)));
}

TEST(Automatic, PollingEndsWithTheDataInPlace) {
  for (const int length : {10, 500'000}) {
    const auto a = upload(counting(length));
    std::vector<int> got(length);
    increment(a);
    a.write(got.data(), "async");
    increment(a);
    EXPECT_TRUE(eventually([&] { return a.isSync(); }));
    EXPECT_EQ(got, counting(length, 1));
  }
}

TEST(Automatic, ALoopThatRecursIsSoonMerged) {
  const auto a = upload(counting(100'000));
  increment(a);
  int rounds = 0;
  EXPECT_TRUE(eventually([&] {
    const Counters counters;
    for (int k = 0; k < 16; k++) increment(a);
    rounds++;
    return counters.grown(&Stats::launches) == 1;
  }));
  EXPECT_TRUE(holds(a, counting(100'000, 1 + 16 * rounds)));
}

TEST(Automatic, AnIdleGpuGetsTheFirstTurnsOfALoopWithTotals) {
  if (std::string_view(brook::Device(brook::detail::current_device()).getBackend()) == "cpu")
    GTEST_SKIP() << "the host would only compete with itself";
  constexpr int kCells = 100'000;
  const auto a = upload(std::vector(kCells, 0));
  const auto total = blank<int>(1);
  const auto run = [&](int turns) {
    for (int turn = 0; turn < turns; turn++) {
      increment(a);
      int_sum(a, total);
    }
  };
  run(1);  // first calls are slow, and so would start in any case
  EXPECT_TRUE(holds(total, std::vector{kCells}));
  const uint64_t before = stats().launches;
  run(99);
  EXPECT_GT(stats().launches, before);
  EXPECT_TRUE(holds(total, std::vector{100 * kCells}));
}

TEST(Automatic, MillionsOfIncrementsTakeFlatMemory) {
  const auto a = upload(counting(64));
  const auto heap_after_a_million = [&] {
    for (int k = 0; k < 1'000'000; k++) increment(a);
    a.finish();
    return mallinfo2().uordblks + mallinfo2().hblkhd;
  };
  const size_t first = heap_after_a_million();
  EXPECT_LE(heap_after_a_million(), first + 32 * kMiB);
  EXPECT_TRUE(holds(a, counting(64, 2'000'000)));
}

// Each turn waits twice, and its merged kernels leave recipes. The last pass keeps its calls apart.
TEST(Automatic, MillionsOfCellsStayRightWhileTheirLoopIsCompiled) {
  constexpr int kRows = 1024;
  constexpr int kColumns = 2048;
  const std::vector<int> start = tabulate<int>(size_t{kRows} * kColumns, scramble);
  const auto totals = [&](bool stores_all) {
    const auto direction = upload(start, kRows, kColumns);
    const auto rest = upload(start, kRows, kColumns);
    const auto bent = blank<int>(kRows, kColumns);
    const auto scaled = blank<int>(kRows, kColumns);
    std::vector<int> found;
    for (int turn = 0; turn < 30; turn++) {
      smooth(direction, bent);
      if (stores_all) bent.finish();
      int_sum(bent, found.emplace_back());
      times(bent, found.back(), scaled);
      plus(scaled, rest, rest);
      if (stores_all) rest.finish();
      int_sum(rest, found.emplace_back());
      times(direction, found.back() | 1, direction);
      plus(direction, rest, direction);
    }
    for (const auto& stream : {bent, scaled, direction}) int_sum(stream, found.emplace_back());
    return found;
  };
  const std::vector<int> while_compiling = totals(false);
  EXPECT_EQ(while_compiling, totals(true));
}

TEST(Queue, RoundTripsAllocateNothingAndUploadTheTableOnce) {
  const auto table = upload(tabulate<uchar>(256, scramble));
  const auto round_trip = [&](int length) {
    const auto text = tabulate<uchar>(length, [&](int i) { return scramble(i + length); });
    const auto hits = blank<uchar>(length);
    match_byte(upload(text), table, hits);
    return holds(hits,
                 [&](int i) { return scramble(text[i]) + text[std::min(i + 1, length - 1)]; });
  };
  ASSERT_TRUE(round_trip(10'000));
  const Counters counters;
  uint64_t bytes = 0;
  for (int length = 1000; length < 10'000; length += 97) {
    ASSERT_TRUE(round_trip(length));
    bytes += length;
  }
  EXPECT_EQ(counters.grown(&Stats::device_allocations), 0);
  EXPECT_EQ(counters.grown(&Stats::bytes_uploaded), bytes);
}

TEST(Queue, AnAsynchronousWriteHoldsItsValue) {
  for (const int length : {50, 300'000}) {
    std::vector<std::vector<int>> got(6, std::vector<int>(length));
    Stream<int> chunk = blank<int>(length);
    for (int k = 0; k < 6; k++) {
      chunk.read(counting(length, k).data(), "nocopy");
      times(chunk, 2, chunk);
      chunk.write(got[k].data(), "async nocopy");
      poke(0, -1, chunk);
    }
    chunk = {};
    brook::finish();
    for (int k = 0; k < 6; k++) {
      EXPECT_EQ(got[k], tabulate<int>(length, [&](int i) { return 2 * (i + k); }));
    }
  }
}

}  // namespace
}  // namespace freshet::test
