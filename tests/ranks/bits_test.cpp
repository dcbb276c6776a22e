// Programs print the same on any number of ranks as in one process. FRESHET_TEST_LONG=N runs each
// at every count of ranks, with N random programs of each kind.
#include <gtest/gtest.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <set>
#include <sstream>

#include "job.h"

namespace freshet::test {
namespace {

const std::vector<unsigned> kRankCounts = {1, 2, 3, 5};

const char* long_run() { return std::getenv("FRESHET_TEST_LONG"); }

// Those with a colon. Every rank prints them, in no order.
std::set<std::string> findings_of(const Job& job) {
  const Outcome outcome = job.run();
  EXPECT_EQ(outcome.status, 0) << outcome.errors;
  std::set<std::string> lines;
  std::istringstream text(outcome.output);
  for (std::string line; getline(text, line);) {
    if (line.find(':') != std::string::npos) lines.insert(line);
  }
  return lines;
}

void expect_same(Job job, const std::vector<unsigned>& counts) {
  const std::set<std::string> alone = findings_of(job);
  ASSERT_FALSE(alone.empty());
  for (const unsigned ranks : long_run() != nullptr ? kRankCounts : counts) {
    job.ranks = ranks;
    EXPECT_EQ(findings_of(job), alone) << testing::PrintToString(job.command) << " on " << ranks;
  }
}

// A kernel costs a compiling device more than all the rest, and the interpreter nothing.
bool compiles() { return backend_in_use() != "check"; }

// A machine with a GPU has the cores to compile everything.
bool is_too_slow() { return compiles() && backend_in_use() != "cuda" && long_run() == nullptr; }

Job program(const char* part) {
  // PoCL's own cache is not safe for processes that compile one kernel at the same time.
  return {{built("tests/ranks_program"), part},
          0,
          {{"POCL_KERNEL_CACHE", "0"}, {"FRESHET_PLAN", "off"}}};
}

TEST(Bits, OfStencilsAndFarAccesses) {
  if (backend_in_use() == "opencl" && long_run() == nullptr) GTEST_SKIP() << "only in a long run";
  expect_same(program("accesses"), compiles() ? std::vector{3U} : kRankCounts);
}

TEST(Bits, OfSweptStencils) {
  if (backend_in_use() == "opencl" && long_run() == nullptr) GTEST_SKIP() << "only in a long run";
  Job job = program("sweeps");
  job.settings["FRESHET_PLAN"] = "always";
  job.family = Job::families().back();
  expect_same(job, {2});
}

TEST(Bits, OfSums) { expect_same(program("sums"), compiles() ? std::vector{2U} : std::vector{3U}); }

TEST(Bits, OfOtherReductionsAndTheGeneralWay) {
  if (is_too_slow()) GTEST_SKIP() << "only in a long run";
  expect_same(program("others"), {2, 5});
}

TEST(Bits, OfRandomCalls) {
  if (is_too_slow()) GTEST_SKIP() << "only in a long run";
  const auto of_kind = [](const char* kind, const char* count) {
    const char* programs = long_run() != nullptr ? long_run() : count;
    return Job{{built("tests/property_test"), kind, "1", programs, "--digests"}};
  };
  expect_same(of_kind("calls", "12"), kRankCounts);
  expect_same(of_kind("grids", "6"), {3});
  if (long_run() == nullptr) return;
  for (const char* kind : {"tallies", "rows", "levels", "turns", "stencils", "totals", "lattices"})
    expect_same(of_kind(kind, nullptr), {});
}

std::vector<std::string> application_names() {
  std::set<std::string> names;
  for (const auto& entry :
       std::filesystem::directory_iterator(FRESHET_SOURCE_DIR "/bench/applications")) {
    if (entry.path().extension() == ".br") names.insert(entry.path().stem());
  }
  return {names.begin(), names.end()};
}

// A test for each, so that they can run side by side.
using Applications = testing::TestWithParam<std::string>;

// Each also checks its own result. The one with float atomics has no bits to compare.
TEST_P(Applications, KeepTheirBits) {
  const std::vector<std::string> names = application_names();
  ASSERT_GE(names.size(), 12U);
  const std::string& name = GetParam();
  const size_t turn = std::ranges::find(names, name) - names.begin();
  const std::vector counts = {kRankCounts[1 + turn % (kRankCounts.size() - 1)]};  // never just 1
  Job job{
      {built("bench/bin/" + name), "test"}, 0, {{"FRESHET_PLAN", long_run() ? "always" : "off"}}};
  if (name != "kmeans") return expect_same(job, counts);
  for (const unsigned ranks : long_run() != nullptr ? kRankCounts : counts) {
    job.ranks = ranks;
    EXPECT_EQ(findings_of(job).size(), 1U) << name << " differs between " << ranks << " ranks";
  }
}

INSTANTIATE_TEST_SUITE_P(, Applications, testing::ValuesIn(application_names()),
                         [](const auto& test) {
                           std::string name = test.param;
                           std::ranges::replace(name, '-', '_');
                           return name;
                         });

}  // namespace
}  // namespace freshet::test
