// Eight threads at once. These are the tests that run under ThreadSanitizer.
#include <brook/Device.h>
#include <freshet/collectives.h>
#include <freshet/interop.h>
#include <freshet/measure.h>
#include <freshet/module.h>
#include <freshet/timer.h>

#include <barrier>
#include <filesystem>
#include <functional>
#include <thread>

#include "mix.h"
#include "support/streams.h"

namespace freshet::test {
namespace {

constexpr int kThreads = 8;
constexpr int kSmall = 100;
constexpr int kLarge = 300'000;  // not kept in a slab, and shared among a device's own threads

// The interpreter is slow, and treats all sizes alike.
bool is_interpreted() { return std::string(backend_name()) == "check"; }
int large() { return is_interpreted() ? 3 * kSmall : kLarge; }

void on_all_threads(const std::function<void(int thread)>& work) {
  std::barrier start(kThreads);
  std::vector<std::jthread> threads;
  for (int thread = 0; thread < kThreads; thread++) {
    threads.emplace_back([&, thread] {
      start.arrive_and_wait();
      work(thread);
    });
  }
}

int total_of(const brook::Stream<int>& stream) {
  int result = 0;
  total(stream, result);
  return result;
}

// So that the threads compile, on every run.
class EmptyCache : public testing::Environment {
  void SetUp() override {
    ASSERT_NE(mkdtemp(folder_.data()), nullptr);
    setenv("FRESHET_CACHE", folder_.c_str(), 1);
  }
  void TearDown() override {
    std::error_code ignored;
    std::filesystem::remove_all(folder_, ignored);
  }

  std::string folder_ = testing::TempDir() + "freshet-threads-XXXXXX";
};
const auto* const kEmptyCache = testing::AddGlobalTestEnvironment(new EmptyCache);

TEST(Threads, MayAllBeTheFirstToUseTheDeviceAndAKernel) {
  on_all_threads([](int thread) {
    if (thread % 2 == 0) brook::useDevices(brook::getDevices("cal", nullptr), 1, nullptr);
    const auto stream = blank<int>(kSmall);
    set_to(thread, stream);
    twice(stream, stream);
    EXPECT_EQ(total_of(stream), 2 * thread * kSmall);
  });
}

TEST(Threads, FuseAndReduceTheirOwnStreams) {
  const auto ones = upload(std::vector(large(), 1));
  on_all_threads([&](int thread) {
    const auto sums = blank<int>(large());
    for (int turn = 1; turn <= 6; turn++) {
      const auto term = blank<int>(large());
      set_to(thread, term);
      plus(term, ones, term);
      plus(sums, term, sums);
      EXPECT_EQ(total_of(sums), turn * (thread + 1) * large());
      if (turn % 3 != 0) continue;
      EXPECT_EQ(total_of(term), (thread + 1) * large());  // from its recipe
    }
  });
}

TEST(Threads, BatchSmallCallsTogether) {
  on_all_threads([](int thread) {
    std::vector<brook::Stream<int>> streams(is_interpreted() ? 10 : 150);
    for (auto& stream : streams) stream = upload(counting(kSmall + thread));
    for (int turn = 0; turn < 4; turn++) {
      for (const auto& stream : streams) raise_by(thread, stream);
      if (turn % 2 == 0) brook::finish();
    }
    for (const auto& stream : streams) {
      EXPECT_TRUE(holds(stream, counting(kSmall + thread, 4 * thread)));
    }
  });
}

TEST(Threads, SweepTheirOwnGrids) {
  const int side = is_interpreted() ? 16 : 512;
  on_all_threads([&](int thread) {
    const auto grid = upload(counting(side * side), side, side);
    const int steps = 8 + thread;
    for (int step = 0; step < steps; step++) roll(grid, side, grid);
    EXPECT_TRUE(holds(grid, [&](int i) { return i - i % side + (i + steps) % side; }));
  });
}

TEST(Threads, SeeOnlyWholeCallsOnASharedStream) {
  constexpr int kTurns = 6;
  for (const int length : {kSmall, large()}) {
    const auto shared = blank<int>(length);
    on_all_threads([&](int /*thread*/) {
      for (int turn = 1; turn <= kTurns; turn++) {
        const brook::Stream<int> handle = shared.domain(0, length);
        raise_by(1, turn % 2 == 0 ? handle : shared);
        const std::vector<int> seen = download(handle);
        EXPECT_GE(seen.front(), turn);
        EXPECT_TRUE(seen == std::vector(length, seen.front()));
        EXPECT_EQ(total_of(shared) % length, 0);
        shared.isSync();
      }
    });
    EXPECT_EQ(total_of(shared), kThreads * kTurns * length);
  }
}

TEST(Threads, WriteTheirOwnDomainsOfASharedStream) {
  const auto shared = blank<int>(kThreads * kSmall);
  on_all_threads([&](int thread) {
    const auto own = shared.domain(thread * kSmall, (thread + 1) * kSmall);
    own.read(counting(kSmall, thread * kSmall));
    for (int turn = 1; turn <= 10; turn++) {
      raise_by(1, own);
      EXPECT_TRUE(holds(own, counting(kSmall, thread * kSmall + turn)));
    }
  });
  EXPECT_TRUE(holds(shared, counting(kThreads * kSmall, 10)));
}

TEST(Threads, GetTheirOwnAsyncWrites) {
  on_all_threads([](int thread) {
    const int length = thread % 2 == 0 ? kSmall : large();
    const auto stream = blank<int>(length);
    std::vector<std::vector<int>> copies(4, std::vector<int>(length));
    for (int turn = 0; turn < 4; turn++) {
      stream.read(std::vector(length, thread));
      raise_by(turn, stream);
      stream.write(copies[turn], "async");
    }
    if (thread < 3) stream.finish();
    if (thread > 5) brook::finish();
    while (!stream.isSync()) std::this_thread::yield();
    for (int turn = 0; turn < 4; turn++) {
      EXPECT_TRUE(copies[turn] == std::vector(length, thread + turn));
    }
  });
}

TEST(Threads, CompileKernelsFromStrings) {
  on_all_threads([](int thread) {
    const Module module("kernel void k(out int r<>) { r = " + std::to_string(thread / 2) + "; }");
    const auto stream = blank<int>(kSmall);
    EXPECT_TRUE(module.kernel("k")(stream));
    EXPECT_EQ(total_of(stream), thread / 2 * kSmall);
  });
}

TEST(Threads, ScanSortAndMeasure) {
  on_all_threads([](int thread) {
    const auto items = upload(std::vector(kSmall, -thread));
    inclusive_scan(total, items, items);
    sort(items);
    EXPECT_TRUE(holds(items, [&](int i) { return -thread * (kSmall - i); }));
    EXPECT_EQ(sum(items), -thread * kSmall * (kSmall + 1) / 2);
  });
}

TEST(Threads, KeepTheirOwnErrorsRegionsAndTimers) {
  const auto spoiled = blank<int>(kSmall);
  spoiled.read(nullptr);
  on_all_threads([&](int thread) {
    const Timer timer;
    const auto stream = blank<int>(kSmall);
    plus(spoiled, spoiled, stream);
    EXPECT_STREQ(stream.errorLog(), "read: the host pointer is null\n");
    EXPECT_EQ(stream.error(), brook::BR_ERROR_READ);
    set_to(0, stream);
    raise_by.domainSize(uint4(thread + 1));
    raise_by(1, stream);
    EXPECT_EQ(total_of(stream), thread + 1);
    EXPECT_GT(stats().calls, 0);
  });
}

TEST(Threads, WrapAndBorrowMemory) {
  if (!is_interpreted() && std::string(backend_name()) != "cpu") GTEST_SKIP() << "not host memory";
  on_all_threads([](int thread) {
    std::vector<int> memory(large());
    raise_by(thread, wrap(memory.data(), {memory.size()}));
    EXPECT_EQ(memory.back(), thread);
    const auto stream = upload(memory);
    raise_by(1, stream);
    EXPECT_EQ(Loan<int>(stream).data()[0]++, thread + 1);
    EXPECT_EQ(total_of(stream), (thread + 1) * large() + 1);
  });
}

}  // namespace
}  // namespace freshet::test
