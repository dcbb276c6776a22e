// Each allocation, compile, launch, copy and wait of one program fails in turn.
#include <freshet/stats.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <deque>
#include <thread>

#include "child.h"
#include "faults.h"
#include "strands.h"
#include "support/streams.h"

namespace freshet::test {
namespace {

struct Injection {
  const char* operation;
  const char* span;
  unsigned failures;  // in a row
  unsigned max_spoiled_strands;
  bool passes;  // so that the same program then runs without errors
};

constexpr unsigned kForGood = 1'000'000;

// A kernel that could not be compiled is not tried again, and a failed wait means a lost device.
constexpr Injection kInjections[] = {
    {"allocation", "once", 1, 0, true},
    {"allocation", "twice", 2, 1, true},
    {"allocation", "forever", kForGood, kForGood, false},
    {"compile", "once", 1, 1, false},
    {"launch", "once", 1, 1, true},
    {"copy", "once", 1, 1, true},
    {"wait", "forever", kForGood, kForGood, false},
};

// Whether it has no error. Then it must be right.
bool is_sound(const Expectation& expected, const std::string& strand) {
  std::vector<int> got(expected.values.size());
  expected.stream.write(got.data());
  if (expected.stream.error() != brook::BR_NO_ERROR) {
    EXPECT_NE(std::string(expected.stream.errorLog()).find("FRESHET_FAULT"), std::string::npos);
    return false;
  }
  EXPECT_TRUE(got == expected.values) << strand << " is wrong, and has no error";
  return true;
}

unsigned count_spoiled(const std::vector<Strand>& strands) {
  unsigned spoiled = 0;
  for (const Strand& strand : strands) {
    bool is_whole = true;
    for (const Expectation& result : strand.results) is_whole &= is_sound(result, strand.name);
    spoiled += is_whole ? 0 : 1;
  }
  return spoiled;
}

void run_with(const Injection& injection) {
  const std::vector<Strand> strands = start_strands();
  const unsigned spoiled = count_spoiled(strands);
  // Only on cuda is a batch sure not to have begun, so that its calls can be tried again. One batch
  // has two strands.
  const bool may_lose_batch = injection.operation == std::string("launch") &&
                              backend_name() != std::string("cuda") &&
                              std::getenv("FRESHET_PLAN") != std::string("off");
  EXPECT_LE(spoiled, injection.max_spoiled_strands + (may_lose_batch ? 1 : 0));
  for (const Strand& strand : strands) {
    for (const Expectation& input : strand.inputs) {
      if (is_sound(input, strand.name)) continue;
      const bool is_intact = is_sound(input, strand.name);  // if it was the download that failed
      EXPECT_TRUE(is_intact || injection.failures == kForGood) << strand.name << " lost an input";
    }
  }
  if (spoiled > 0 && injection.passes) {
    EXPECT_EQ(count_spoiled(start_strands()), 0);
  }
}

class Each : public testing::TestWithParam<std::tuple<const char*, Injection>> {};

TEST_P(Each, FailsInTurn) {
  const char* plan = std::get<0>(GetParam());
  const Injection& injection = std::get<1>(GetParam());
  const auto start = [&](unsigned first) {
    const std::string fault = std::string(injection.operation) + ":" + std::to_string(first) + "-" +
                              std::to_string(first + injection.failures - 1);
    return Child({{"FRESHET_PLAN", plan}, {"FRESHET_FAULT", fault}}, [&] { run_with(injection); });
  };
  Child({{"FRESHET_PLAN", plan}}, [] { EXPECT_EQ(count_spoiled(start_strands()), 0); }).finish();

  std::deque<Child> running;
  unsigned started = 0;
  unsigned struck = 0;
  for (bool has_more = true; has_more || !running.empty(); running.pop_front()) {
    while (has_more && running.size() < std::thread::hardware_concurrency()) {
      running.push_back(start(++started));
    }
    const bool has_struck =
        running.front().finish().find("note: FRESHET_FAULT") != std::string::npos;
    struck += has_struck ? 1 : 0;
    has_more = has_more && has_struck && !HasFailure();
  }
  EXPECT_GT(struck, 0);
  std::printf("%u of them failed in turn\n", struck);
}

INSTANTIATE_TEST_SUITE_P(Injected, Each,
                         testing::Combine(testing::Values("always", "off"),
                                          testing::ValuesIn(kInjections)),
                         [](const auto& test) {
                           const auto& injection = std::get<1>(test.param);
                           return std::string(std::get<0>(test.param)) + "_" + injection.operation +
                                  "_" + injection.span;
                         });

// Under `auto`, such a run bypasses the window.
TEST(Injected, ALongRunOfSmallCallsIsRightOrMarked) {
  const auto run = [] {
    constexpr int kRounds = 6;
    std::vector<brook::Stream<int>> lines(2500);
    for (brook::Stream<int>& line : lines) line = upload(counting(20));
    for (int round = 0; round < kRounds; round++) {
      for (const brook::Stream<int>& line : lines) small_bump(line);
      brook::finish();
    }
    const std::vector<int> want = counting(20, 3 * kRounds);
    const auto is_marked = [&](const auto& line) { return !is_sound({line, want}, "line"); };
    EXPECT_LE(std::ranges::count_if(lines, is_marked), 1024);
  };
  for (const char* fault : {"launch:8", "launch:10", "launch:13"}) {
    const std::string output =
        Child({{"FRESHET_PLAN", "auto"}, {"FRESHET_FAULT", fault}}, run).finish();
    EXPECT_NE(output.find("note: FRESHET_FAULT"), std::string::npos);
  }
}

TEST(Injected, ABadSettingIsRefused) {
  for (const char* setting : {"launch", "launch:0", "launch:3-2", "lunch:1", "copy:1x"}) {
    EXPECT_EXIT((setenv("FRESHET_FAULT", setting, 1), start_strands()), testing::ExitedWithCode(1),
                "FRESHET_FAULT is '");
  }
  EXPECT_EXIT((setenv("FRESHET_MEMORY_MB", "1G", 1), start_strands()), testing::ExitedWithCode(1),
              "FRESHET_MEMORY_MB is '1G'");
}

}  // namespace
}  // namespace freshet::test
