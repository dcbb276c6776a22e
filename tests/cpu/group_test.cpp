// Thread groups and atomics on the cpu back end, against the interpreter.
#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "cpu/harness.h"

namespace freshet::test {
namespace {

using Groups = CpuTest;
using Atomics = CpuTest;

// A line and a box whose turns are all full, and others with short groups and turns that span rows.
const std::vector<Scene> kLines = {{shape({2048})}, {shape({1111})}, {shape({5})}};
const std::vector<Scene> kBoxes = {{.space = shape({48, 9}), .margin = 3}, {shape({7, 5, 3, 4})}};

// N is the group size, and t the instance's id.
void expect_groups(uint32_t size, std::string_view parameters, std::string_view body,
                   const std::vector<Scene>& scenes) {
  const std::string source = fmt::format(
      "#define N {}\nAttribute[GroupSize(N, 1, 1)] kernel void k({}) {{ "
      "int t = instanceInGroup().x; {} }}",
      size, parameters, body);
  SCOPED_TRACE(source);
  const KernelPtr plain = lowered(source);
  const KernelPtr optimised = simplified(source);
  for (const Scene& scene : scenes) {
    const Call expected(plain, scene);
    expected.run(check_device());
    for (backend::Device* device : cpu_devices()) {
      const Call call(optimised, scene);
      call.run(*device);
      ASSERT_TRUE(call.agrees_with(expected));
    }
  }
}

TEST_F(Groups, SeePositionsAndStreamsInEveryRank) {
  for (const uint32_t size : {1, 64}) {
    expect_groups(size, "float2 a<>, out int4 p<>, out float2 b<>", R"(
        float2 kept = a * 2.0f;
        syncGroup();
        p = instance() + int4(t / 16, t % 32, t >> 5, (t & 15) + instance().x / 16);
        if (t % 3 == 0) b.y += kept.x;)",
                  kBoxes);
  }
}

TEST_F(Groups, ScanInALoopOfBarriers) {
  for (const uint32_t size : {24, 1024}) {
    expect_groups(size, "int a<>, out int b<>", R"(
        shared int cells[N];
        int sum = a, other = t;
        for (int step = 1; step <= min(N, a * 0 + 2000); step *= 2) {
          cells[t] = sum;
          syncGroup();
          if (t >= step) sum += cells[t - step];
          int old = sum; sum = other; other = old;
          syncGroup();
        }
        b = sum * 31 + other;)",
                  kLines);
  }
}

TEST_F(Groups, BranchAndLoopOnWhatTheyShare) {
  expect_groups(48, "int a<>, int n, out int b<>", R"(
      shared int leader;
      int own[3];
      if (t == 0) leader = a;
      for (int i = 0; i < 3; i++) own[i] = a + i;
      syncGroup();
      int total = 0;
      while (leader < 10) {
        syncGroup();
        if (t == 0) leader += 3;
        syncGroup();
        if (leader % 2 == 0) { total += own[t % 3]; syncGroup(); } else { total ^= leader; }
        if (n > 100) break;
        if (n < 100) { own[leader & 1] += t; syncGroup(); }
        if (leader == 4) break;
      }
      b = total;)",
                kLines);
}

TEST_F(Groups, ExchangeWithinWarps) {
  for (const uint32_t size : {40, 128}) {
    expect_groups(size, "int a<>, int n, out int4 b<>, out uint votes<>", R"(
        int sum = a;
        for (int mask = 1; mask < 32 + n * 0; mask *= 2) sum += shuffleXor(sum, mask);
        b = int4(sum, shuffle(a, a), shuffle(a, n), shuffleXor(a, 19) + shuffleXor(a, n & 31));
        votes = ballot(a > 0) ^ ballot(t % 3 == 0);)",
                  kLines);
  }
}

TEST_F(Groups, UpdateSharedArraysAtomically) {
  expect_groups(96, "int a<>, out int4 b<>", R"(
      shared int bins[4], least, tickets;
      shared float halves;
      if (t == 0) {
        for (int i = 0; i < 4; i++) bins[i] = 0;
        least = 99; tickets = 0; halves = 0.0f;
      }
      syncGroup();
      atomicAdd(bins[a & 3], a);
      if (a > 2) atomicMin(least, a);
      atomicAdd(halves, 0.5f);
      int ticket = atomicAdd(tickets, 1);
      syncGroup();
      atomicXor(tickets, ticket);
      syncGroup();
      b = int4(bins[t & 3], least, tickets, (int)(halves * 2.0f));)",
                kLines);
}

TEST_F(Atomics, FoldEveryKindIntoScatters) {
  for (const char* type : {"int", "uint", "long", "ulong"}) {
    std::string body;
    int field = 0;
    for (const char* kind : {"Add", "Min", "Max", "And", "Or", "Xor"}) {
      body += fmt::format("atomic{0}(s[{1} + (a & 1)], v); if (a > 3) atomic{0}(s[{1} + 2], v);",
                          kind, 3 * field++);
    }
    expect_agreement(
        fmt::format("kernel void k(int a<>, out {0} s[]) {{ {0} v = ({0})a; {1} }}", type, body),
        {{.space = shape({5}), .shapes = {{"s", shape({18})}}},
         {.space = shape({37, 3}), .shapes = {{"s", shape({18})}}}});
  }
}

TEST_F(Atomics, ExchangeAndGiveTheOldValue) {
  expect_agreement(R"(kernel void k(int a<>, out int2 s[], out float f[], out int3 old<>) {
      int x = instance().x;
      old.x = atomicExchange(s[x].y, a);
      memoryFence();
      old.y = atomicCompareExchange(s[x].x, a & 3, 77);
      old.z = (int)atomicAdd(f[x], 1.5f);
    })",
                   lines());
}

TEST_F(Atomics, HandOutEachTicketOnceAcrossThreads) {
  constexpr uint32_t kCount = 200'003;
  const KernelPtr kernel = simplified(R"(kernel void k(out int next[], out int ticket<>) {
      ticket = atomicAdd(next[0], 1);
      atomicAdd(next[1 + (instance().x & 1)], 2);
    })");
  const Filler zero = [](ir::Type, uint64_t, uint32_t) { return 0; };
  const Call call(kernel, {shape({kCount}), {{"next", shape({3})}}, {{"next", zero}}});
  call.run(*open_cpu(4));
  EXPECT_EQ(call.values("next"), (std::vector<double>{kCount, kCount + 1, kCount - 1}));
  std::vector<double> tickets = call.values("ticket");
  std::ranges::sort(tickets);
  std::vector<double> wanted(kCount);
  std::iota(wanted.begin(), wanted.end(), 0);
  EXPECT_EQ(tickets, wanted);
}

}  // namespace
}  // namespace freshet::test
