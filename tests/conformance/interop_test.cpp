// Streams over the program's own memory, and loans. examples/layer does both with device memory.
#include <freshet/interop.h>
#include <sys/mman.h>

#include <algorithm>
#include <cstring>
#include <string_view>

#include "common.h"
#include "support/streams.h"

namespace freshet::test {
namespace {

using brook::Stream;

constexpr int kLarge = 100'000;

class Wrapping : public testing::Test {
  void SetUp() override {
    if (std::string_view(backend_name()) != "opencl") return;
    int memory = 0;
    EXPECT_NE(std::strstr(wrap(&memory, {1}).errorLog(), "cannot share memory"), nullptr);
    GTEST_SKIP();
  }
};

class Lending : public testing::Test {
  void SetUp() override {
    const std::string_view name = backend_name();
    if (name != "cpu" && name != "check") GTEST_SKIP() << "the host cannot touch a GPU's memory";
  }
};

TEST_F(Wrapping, KernelsUseTheMemoryItself) {
  for (const int size : {5, kLarge}) {
    std::vector<int> in = counting(size);
    std::vector<int> out(size);
    const Counters counters;
    {
      const Stream<int> a = wrap(in.data(), {size});
      const Stream<int> b = wrap(out.data(), {size});
      add(a, a, b);
      add(a, b, b);
      increase(1, b);
    }
    EXPECT_EQ(out, tabulate<int>(size, [](int i) { return 3 * i + 1; }));
    EXPECT_EQ(counters.grown(&Stats::bytes_uploaded) + counters.grown(&Stats::bytes_downloaded), 0);
  }
}

TEST_F(Wrapping, TheMemoryMayStartAtAnyElement) {
  constexpr int kSize = 4'000'000;  // enough for wide loads, and stores that bypass the cache
  for (int skipped = 1; skipped < 4; skipped++) {
    std::vector<int> memory(skipped + kSize);
    {
      const Stream<int> wrapped = wrap(&memory[skipped], {kSize});
      fill(3, wrapped);
      int total = 0;
      sum(wrapped, total);
      EXPECT_EQ(total, 3 * kSize);
    }
    EXPECT_EQ(memory[skipped - 1], 0);
    EXPECT_EQ(memory[skipped], 3);
  }
}

TEST_F(Wrapping, EveryKindOfWriteKeepsTheMemory) {
  std::vector<int> memory(6);
  const Stream<int> wrapped = wrap(memory.data(), {6});
  const auto expect = [&](const std::vector<int>& want) {
    EXPECT_TRUE(wrapped.finish());
    EXPECT_EQ(memory, want);
  };
  wrapped.read(counting(6).data());
  expect(counting(6));
  std::vector<int> got(6);
  wrapped.write(got.data(), "async");
  fill(7, wrapped.domain(0, 6));
  expect(std::vector(6, 7));
  EXPECT_EQ(got, counting(6));
  wrapped.assign(upload(counting(6, 10)));
  look_up(wrapped, upload(std::vector{5, 4, 3, 2, 1, 0}), wrapped);
  expect({15, 14, 13, 12, 11, 10});
  sum(upload(counting(12)), wrapped);
  expect({1, 5, 9, 13, 17, 21});
}

TEST_F(Wrapping, ATemporaryKeepsWhatTheMemoryHeldThen) {
  std::vector<int> memory = counting(kLarge);
  const Stream<int> wrapped = wrap(memory.data(), {kLarge});
  const auto doubled = blank<int>(kLarge);
  const auto tripled = blank<int>(kLarge);
  add(wrapped, wrapped, doubled);
  add(wrapped, doubled, tripled);
  wrapped.finish();
  std::ranges::fill(memory, -1);
  EXPECT_TRUE(holds(doubled, [](int i) { return 2 * i; }));
  EXPECT_TRUE(holds(tripled, [](int i) { return 3 * i; }));
  EXPECT_TRUE(holds(wrapped, [](int) { return -1; }));
}

TEST_F(Wrapping, NothingIsTouchedPastTheEnd) {
  constexpr size_t kPage = 1 << 16;
  void* pages =
      mmap(nullptr, 2 * kPage, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  int* end = static_cast<int*>(pages) + kPage / sizeof(int);
  ASSERT_EQ(mprotect(end, kPage, PROT_NONE), 0);
  {
    const Stream<int> wrapped = wrap(end - 37, {37});
    increase(2, wrapped);
    int total = 0;
    sum(wrapped, total);
    EXPECT_EQ(total, 74);
  }
  munmap(pages, 2 * kPage);
}

TEST_F(Wrapping, BadMemoryIsNamed) {
  const auto says = [](const brook::stream& stream, const char* cause) {
    EXPECT_NE(std::strstr(stream.errorLog(), cause), nullptr) << cause;
    EXPECT_EQ(stream.error(), brook::BR_ERROR_DECLARATION);
  };
  std::vector<int> memory(16);
  says(wrap<int>(nullptr, {4}), "the pointer is null");
  says(wrap(reinterpret_cast<int4*>(&memory[1]), {2}), "must start at a multiple of 16");
  const Stream<int> first = wrap(memory.data(), {8});
  says(wrap(&memory[7], {8}), "another stream wraps some of it");
  EXPECT_TRUE(wrap(&memory[8], {8}).finish());
}

TEST_F(Lending, ChangesAreSeenOnlyByLaterCalls) {
  const auto lent = upload(counting(kLarge));
  const auto before = blank<int>(kLarge);
  const auto after = blank<int>(kLarge);
  increase(1, lent);
  add(lent, lent, before);
  add(before, before, after);
  {
    const Loan<int> loan(lent);
    EXPECT_EQ(loan.data()[kLarge - 1], kLarge);
    std::fill_n(loan.data(), kLarge, 5);
  }
  add(lent, after, after);
  EXPECT_TRUE(holds(before, [](int i) { return 2 * (i + 1); }));
  EXPECT_TRUE(holds(after, [](int i) { return 4 * (i + 1) + 5; }));
}

TEST_F(Lending, ADomainHasItsStreamsPitch) {
  const auto matrix = upload(counting(20), 4, 5);
  const Loan<const int> loan(matrix.domain(int2(1, 2), int2(3, 4)));
  increase(100, matrix.domain(int2(0, 1), int2(5, 4)));
  matrix.finish();
  EXPECT_EQ(loan.data()[0], 11);
  EXPECT_EQ(loan.data()[loan.pitch() + 1], 17);
}

TEST_F(Lending, WritingToALentStreamIsAnError) {
  const auto lent = blank<int>(4);
  {
    const Loan<int> loan(lent);
    EXPECT_EQ(loan.data()[3], 0);
    fill(1, lent);
  }
  EXPECT_NE(std::strstr(lent.errorLog(), "while it was lent"), nullptr);
  EXPECT_EQ(lent.error(), brook::BR_ERROR_INVALID_PARAMATER);
}

TEST_F(Lending, SoIsWritingToAWrappedOneThatIsLentOnlyForReading) {
  std::vector<int> memory(4);
  const auto lent = wrap(memory.data(), {4});
  const auto other = blank<int>(4);
  for (const bool waits : {false, true}) {
    fill(1, lent);
    {
      const Loan<const int> loan(lent);
      other.assign(lent);
    }
    {
      const Loan<const int> in(lent);
      const Loan<const int> left(lent.domain(0, 2));
      const Loan<int> right(lent.domain(2, 4));
    }
    EXPECT_TRUE(lent.finish());
    {
      const Loan<const int> loan(lent);
      fill(2, lent);
      if (waits) brook::finish();
    }
    EXPECT_NE(std::strstr(lent.errorLog(), "while it was lent"), nullptr);
    EXPECT_EQ(lent.error(), brook::BR_ERROR_INVALID_PARAMATER);
  }
}

}  // namespace
}  // namespace freshet::test
