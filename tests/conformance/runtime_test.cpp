#include <algorithm>
#include <functional>
#include <span>
#include <thread>

#include "common.h"
#include "support/streams.h"

namespace freshet::test {
namespace {

TEST(Handles, CopiesShareOneStreamAndAssignDoesNot) {
  const auto a = upload(counting(5));
  brook::Stream<int> shared;
  shared = a;
  const auto deep = blank<int>(5);
  deep.assign(a);
  increase(10, shared);
  increase(100, deep.domain(0, 1));
  EXPECT_TRUE(holds(a, counting(5, 10)));
  EXPECT_TRUE(holds(deep, {100, 1, 2, 3, 4}));
}

TEST(Handles, SwapExchangesHandlesOnly) {
  auto a = upload<int>({1});
  auto b = upload<int>({2, 2});
  const auto old_a = a;
  streamSwap(a, b);
  increase(10, b);
  EXPECT_TRUE(holds(a, {2, 2}));
  EXPECT_TRUE(holds(old_a, {11}));
}

TEST(Handles, UntypedOnesServeEverywhere) {
  const brook::stream a = blank<int>(4);
  const brook::stream total = blank<int>(1);
  streamRead(a, counting(4).data());
  add(a, a, a);
  sum(a.domain(1, 3), total);
  int got = 0;
  streamWrite(total, &got);
  EXPECT_EQ(got, 6);
}

TEST(Handles, OfDifferentTypesDoNotConvert) {
  EXPECT_FALSE((std::is_convertible_v<brook::Stream<int>, brook::Stream<float>>));
  EXPECT_FALSE((std::is_invocable_v<decltype(copy), int, brook::Stream<int>>));
}

TEST(Transfers, LargeOddSizesArriveWhole) {
  const auto bytes = tabulate<uchar>(9'000'001, scramble);
  EXPECT_TRUE(download(upload(bytes)) == bytes);
}

TEST(Transfers, ATableIsUploadedOnceHoweverOftenItIsUsed) {
  const Counters counters;
  const auto table = upload(counting(1 << 16, 1));
  const auto r = blank<int>(1024);
  for (int step = 0; step < 20; step++) {
    look_up(table, r, r);
    r.finish();
  }
  EXPECT_EQ(counters.grown(&Stats::bytes_uploaded), sizeof(int) << 16);
  EXPECT_EQ(counters.grown(&Stats::bytes_downloaded), 0);
  EXPECT_EQ(counters.grown(&Stats::calls), 20);
  EXPECT_EQ(counters.grown(&Stats::launches), 20);
  EXPECT_TRUE(holds(r, std::vector(1024, 20)));
  EXPECT_EQ(counters.grown(&Stats::bytes_downloaded), 1024 * sizeof(int));
}

TEST(Transfers, APingPongLoopMovesNothing) {
  const auto ones = upload(std::vector(1 << 16, 1));
  auto now = blank<int>(1 << 16);
  auto next = blank<int>(1 << 16);
  const Counters counters;
  for (int step = 0; step < 30; step++) {
    add(now, ones, next);
    streamSwap(now, next);
  }
  now.finish();
  EXPECT_EQ(counters.grown(&Stats::bytes_uploaded), 0);
  EXPECT_EQ(counters.grown(&Stats::bytes_downloaded), 0);
  EXPECT_TRUE(holds(now, std::vector(1 << 16, 30)));
}

TEST(Transfers, ADomainMovesOnlyItsOwnBytes) {
  const auto a = upload(counting(1 << 16), 256, 256);
  a.finish();
  const Counters counters;
  EXPECT_EQ(download(a.domain(int2(16, 8), int2(48, 12))).front(), 8 * 256 + 16);
  EXPECT_EQ(counters.grown(&Stats::bytes_downloaded), sizeof(int) * 32 * 4);
}

TEST(Compilation, NewScalarsAndLengthsReuseTheKernel) {
  const auto run = [](int first) {
    for (int n = first; n < first + 32; n++) {
      const auto r = blank<int>(n);
      fill(n, r);
      ASSERT_TRUE(holds(r, std::vector(n, n)));
    }
  };
  run(100);
  const Counters counters;
  run(132);
  EXPECT_EQ(counters.grown(&Stats::compiles), 0);
}

void on_threads(int count, const std::function<void(int)>& work) {
  std::vector<std::jthread> threads;
  threads.reserve(count);
  for (int id = 0; id < count; id++) threads.emplace_back(work, id);
}

TEST(Threads, ShareAnInputAndKeepTheirOwnResults) {
  const auto shared = upload(counting(1000));
  on_threads(6, [&](int id) {
    const auto r = upload(std::vector(1000, id));
    for (int step = 1; step <= 40; step++) {
      add(r, shared, r);
      if (step % 8 != 0) continue;
      int total = 0;
      sum(r, total);
      ASSERT_EQ(total, 1000 * id + step * 499500);
    }
  });
}

TEST(Threads, CallsOnOneStreamEachHappenWhole) {
  const auto r = blank<int>(5000);
  on_threads(4, [&](int id) {
    for (int step = 0; step < 50; step++) increase(id + 1, r);
    const std::vector<int> seen = download(r);
    EXPECT_EQ(std::ranges::count(seen, seen.front()), 5000);
  });
  EXPECT_TRUE(holds(r, std::vector(5000, 500)));
}

TEST(Threads, WorkOutlivesTheThreadThatQueuedIt) {
  const auto r = blank<int>(4, 33);
  on_threads(4, [&](int id) { fill(id, r.domain(int2(0, id), int2(33, id + 1))); });
  EXPECT_TRUE(holds(r, [](int i) { return i / 33; }));
}

std::span<Device> devices_of(const char* type) {
  unsigned count = 99;
  Device* const first = getDevices(type, &count);
  return {first, count};
}

brook::Stream<int> upload_to(const Device& device, const std::vector<int>& values) {
  unsigned old_count = 0;
  const Device* const old = useDevices(&device, 1, &old_count);
  brook::Stream<int> stream = upload(values);
  useDevices(old, old_count, nullptr);
  return stream;
}

TEST(Devices, CalIsTheChosenBackEndAndCpuAlwaysExists) {
  ASSERT_FALSE(devices_of("cal").empty());
  EXPECT_STREQ(devices_of("cal")[0].getBackend(), backend_name());
  if (const char* chosen = std::getenv("FRESHET_BACKEND")) {
    EXPECT_STREQ(backend_name(), chosen);
  }
  ASSERT_FALSE(devices_of("cpu").empty());
  EXPECT_STREQ(devices_of("cpu")[0].getType(), "cpu");
  for (const Device& device : {devices_of("cal")[0], devices_of("cpu")[0]}) {
    EXPECT_EQ(std::ranges::count(devices_of("all"), device), 1);
    EXPECT_STRNE(device.getName(), "");
  }
}

TEST(Devices, ListsStayPutAndOtherTypesHaveNone) {
  EXPECT_EQ(devices_of("all").data(), devices_of("all").data());
  for (const char* type : {"gpu", "", static_cast<const char*>(nullptr)}) {
    EXPECT_EQ(devices_of(type).data(), nullptr);
    EXPECT_EQ(devices_of(type).size(), 0);
  }
}

TEST(Devices, TheChoiceIsPerThreadAndReturnsThePreviousList) {
  const std::string initial = backend_name();
  const std::span<Device> all = devices_of("all");
  on_threads(1, [&](int) {
    const std::vector<Device> reversed(all.rbegin(), all.rend());
    unsigned count = 0;
    const Device* previous = useDevices(reversed.data(), reversed.size(), &count);
    ASSERT_EQ(count, 1);
    EXPECT_EQ(previous->getBackend(), initial);
    EXPECT_STREQ(backend_name(), all.back().getBackend());
    on_threads(1, [&](int) { EXPECT_EQ(backend_name(), initial); });
    previous = useDevices(previous, 1, &count);
    EXPECT_TRUE(std::ranges::equal(std::span(previous, count), reversed));
  });
  EXPECT_EQ(backend_name(), initial);
}

TEST(Devices, AssignCopiesBetweenAnyTwo) {
  const auto here = upload(counting(1000));
  int trips = 0;
  for (const Device& device : devices_of("all")) {
    const auto there = upload_to(device, std::vector(1002, 0)).domain(1, 1001);
    increase(1, here);
    there.assign(here);
    // A call runs where its streams live, whichever device the thread has chosen.
    increase(10, there);
    here.assign(there);
    EXPECT_TRUE(holds(here, counting(1000, 11 * ++trips))) << device.getName();
  }
}

TEST(Devices, MixingThemInACallIsAnError) {
  const std::span<Device> all = devices_of("all");
  if (all.size() < 2) GTEST_SKIP() << "needs two devices";
  const auto r = upload_to(all.front(), {0});
  copy(upload_to(all.back(), {1}), r);
  EXPECT_EQ(r.error(), BR_ERROR_KERNEL);
  const std::string log = r.errorLog();
  EXPECT_NE(log.find("copy"), std::string::npos) << log;
  EXPECT_NE(log.find("device"), std::string::npos) << log;
}

}  // namespace
}  // namespace freshet::test
