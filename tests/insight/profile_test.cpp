#include <algorithm>
#include <nlohmann/json.hpp>

#include "subject.h"

namespace freshet::test {
namespace {

using nlohmann::json;

// Lines up the columns of a report by leaving one space between them.
std::string squeezed(std::string text) {
  text.erase(
      std::unique(text.begin(), text.end(), [](char a, char b) { return a == ' ' && b == ' '; }),
      text.end());
  return text;
}

class Profile : public Subject {
 protected:
  Profile() : Subject("habits") {
    set("FRESHET_BACKEND", "cpu");
    set("FRESHET_PLAN", "always");
    set("FRESHET_PROFILE", "1");
    set("FRESHET_ADVICE", "all");
  }

  void SetUp() override {
    if (!has("cpu")) GTEST_SKIP() << "there is no cpu back end";
  }

  std::string report(const std::string& habit) const { return squeezed(run({habit}).err); }

  // The events of one category.
  std::vector<json> traced(const std::string& category) const {
    const json trace = json::parse(read("trace.json"));
    std::vector<json> events;
    for (const json& event : trace.at("traceEvents")) {
      if (event.value("cat", "") == category) events.push_back(event);
    }
    return events;
  }
};

TEST_F(Profile, CountsLaunchesBytesAndCompiles) {
  const std::string cold = report("fuse");
  EXPECT_TRUE(says(cold, "\ntwice + next fused 2 1 "));
  EXPECT_TRUE(says(cold, "16.4 kB went to the device and 16.4 kB came back"));
  EXPECT_TRUE(says(cold, "16.4 kB of intermediate results never reached it"));
  EXPECT_TRUE(says(cold, "\n1 compiled in "));
  EXPECT_TRUE(says(cold, "Of the calls, 1 never ran"));
  EXPECT_TRUE(says(cold, "The peak is "));
  EXPECT_TRUE(says(cold, "No advice."));
  EXPECT_TRUE(says(report("fuse"), "\n0 compiled; 1 found in the cache"));
}

TEST_F(Profile, ShowsNoInternalNameAndGivesNoAdviceOnItsOwnKernels) {
  set("FRESHET_TRACE", "trace.json");
  const std::string text = report("vout");
  EXPECT_TRUE(says(text, "\nkeep alone 2 2 "));
  EXPECT_GT(occurrences(text, "(scan chunks)"), 0) << text;
  EXPECT_TRUE(says(text, "No advice."));
  for (const std::string internal : {"#", "freshet_", "_pushed"}) {
    EXPECT_EQ(occurrences(text + read("trace.json"), internal), 0) << internal;
  }
}

TEST_F(Profile, TracesEachLaunchOnEveryBackEnd) {
  set("FRESHET_PROFILE", "");
  set("FRESHET_TRACE", "trace.json");
  for (const std::string backend : {"cuda", "opencl", "cpu"}) {
    if (!has(backend)) continue;
    set("FRESHET_BACKEND", backend);
    ASSERT_TRUE(printed(run({"fuse"}), "3")) << backend;
    const std::vector<json> launches = traced("fused");
    ASSERT_EQ(launches.size(), 1) << backend;
    EXPECT_EQ(launches[0].at("name"), "twice + next");
    EXPECT_EQ(launches[0].at("args"), json({{"calls", 2}, {"bytes", 2 * 16384}}));
    EXPECT_EQ(traced("call").size(), 3);
    EXPECT_EQ(traced("write").size(), 1);
  }
}

TEST_F(Profile, TellsSweepsAndBatches) {
  set("FRESHET_PROFILE", "");
  set("FRESHET_TRACE", "trace.json");
  ASSERT_TRUE(printed(run({"sweep"}), "16"));
  EXPECT_EQ(traced("swept").at(0).at("name"), "smooth");
  ASSERT_TRUE(printed(run({"batch"}), "0"));
  EXPECT_EQ(traced("batched").at(0).at("args").at("calls"), 20);
}

TEST_F(Profile, FindsNeedlessTransfers) {
  const std::string text = report("transfers");
  EXPECT_TRUE(says(text, at("again") + "read uploads the same data as an earlier read at line " +
                             line("first read") + " (3 times, 49.2 kB)\n Could save about "));
  EXPECT_TRUE(says(text, "Upload it once and keep the stream."));
  EXPECT_TRUE(says(text, at("back") + "read uploads, unchanged, what write downloaded at line " +
                             line("download")));
  EXPECT_TRUE(says(text, at("zeros") + "read uploads nothing but zeros"));
}

TEST_F(Profile, SaysWhenALoopShouldBeAReduction) {
  EXPECT_TRUE(says(report("sum"), at("add rows") + "few instances each add up a long run of 'a'"));
}

TEST_F(Profile, SaysWhereAScalarMightSpareAWait) {
  EXPECT_TRUE(
      says(report("scalar"),
           at("scalar") + "the host waits for 'highest', and then gives 'shift' new constants"));
}

// The second half of the loop has the constants of the first.
TEST_F(Profile, CountsEveryWaitOfALoopAndTheCallsThatItRepeats) {
  EXPECT_TRUE(says(report("rerun"), at("rerun") +
                                        "the host waits for 'highest', and then gives 'shift' new "
                                        "constants, so 'smooth' must run twice (33 times)"));
}

TEST_F(Profile, ShowsOnlyTheLargestLossesUnlessAskedForAll) {
  const std::string all = report("losses");
  EXPECT_LT(all.find(at("greater")), all.find(at("lesser")));
  EXPECT_TRUE(says(all, "did not merge"));
  set("FRESHET_ADVICE", "");
  const std::string text = report("losses");
  EXPECT_TRUE(says(text, "\nAdvice\n"));
  EXPECT_TRUE(says(text, at("greater") + "read uploads the same data"));
  EXPECT_TRUE(says(text, "Could save about "));
  EXPECT_EQ(occurrences(text, "did not merge") + occurrences(text, at("lesser")), 0) << text;
  EXPECT_TRUE(says(text, "FRESHET_ADVICE=all, adds 2 lesser remarks."));
}

TEST_F(Profile, SaysToReduceLessOftenOnlyIfTheLoopCould) {
  const std::string text = report("converge");
  EXPECT_TRUE(
      says(text, at("converge") + "'smooth' did not merge with its call before it: the call"));
  EXPECT_GT(occurrences(text, "only every few turns"), 0) << text;
  EXPECT_EQ(occurrences(report("scalar"), "only every few turns"), 0);
}

TEST_F(Profile, LetsAProgramRunAheadAndReplay) {
  set("FRESHET_STATS", "stats.json");
  EXPECT_EQ(run({"ahead"}).out, "200");
  EXPECT_GT(json::parse(read("stats.json")).at("calls_run_ahead"), 0);
  EXPECT_TRUE(says(report("replay"), "\nnext batched 200 10 "));
  EXPECT_GT(json::parse(read("stats.json")).at("calls_replayed"), 0);
}

TEST_F(Profile, FindsAStridedGatherButLeavesATransposeAlone) {
  EXPECT_TRUE(
      says(report("stride"),
           at("skip") + "strided gather from 'a': neighbouring instances are 16 elements apart"));
  const std::string text = report("gather");
  EXPECT_EQ(occurrences(text, "strided"), 0) << text;
  EXPECT_TRUE(
      says(text,
           at("gather") +
               "'flip' did not merge with 'twice' before it: the stream between them is gathered"));
}

TEST_F(Profile, SaysWhyCallsDidNotMerge) {
  const std::map<std::string, std::string> reasons = {
      {"wait", "'next' did not merge with 'twice' before it: write at line " + line("interrupt")},
      {"scatter",
       "'next' did not merge with 'mark' before it: a stream that they share is changed"},
      {"domain", "'next' did not merge with 'twice' before it: one of them uses only a domain"},
      {"assert", "'vouch' did not merge with 'twice' before it: a kernel with printf or assert"},
      {"chain", "'next' did not merge with its call before it: the chain is cut there"},
  };
  for (const auto& [habit, reason] : reasons) EXPECT_TRUE(says(report(habit), at(habit) + reason));
  EXPECT_TRUE(says(report("scatter"), "so make that an `out <>` stream."));
}

TEST_F(Profile, RunsButFailsIfItsFileCannotBeWritten) {
  set("FRESHET_PROFILE", "");
  set("FRESHET_TRACE", "no such folder/trace.json");
  const Outcome outcome = run({"fuse"});
  EXPECT_TRUE(failed(outcome, 1, "cannot write FRESHET_TRACE file 'no such folder/trace.json'"));
  EXPECT_EQ(outcome.out, "3");
}

// A name in a trace is whatever generated code says it is.
TEST_F(Profile, IsACommandThatKeepsOddNamesAsText) {
  set("FRESHET_PROFILE", "");
  write("it's; $odd.br", R"(#include <vector>
int main() {
  float a<2000>;
  std::vector<float> data(2000, 1);
  for (int i = 0; i < 2; i++) streamRead(a, data.data());
  static brook::detail::Module module = {"", brook::detail::kDefaultFloat, nullptr};
  static brook::detail::Kernel odd = {&module, "\"},</script>\\\n\xff", nullptr};
  brook::detail::call(odd, nullptr, 0);
  return 5;
})");
  EXPECT_EQ(freshet({"profile", "it's; $odd.br", "--report", "1", "--trace", "trace.json"}).status,
            5);
  EXPECT_TRUE(says(
      read("1"), "\nit's; $odd.br:5: read uploads the same data as an earlier read at this line"));
  EXPECT_EQ(traced("call").at(0).at("name"), "\"},</script>\\\n\ufffd");
  EXPECT_EQ(occurrences(read("trace.json"), "<"), 0);
}

#ifdef FRESHET_NVTX_TOOL
TEST_F(Profile, NamesLaunchesForNvidiasTools) {
  set("FRESHET_PROFILE", "");
  set("NVTX_INJECTION64_PATH", FRESHET_NVTX_TOOL);
  EXPECT_TRUE(printed(run({"gather"}), "<twice_next_x2><flip>2"));
}
#endif

}  // namespace
}  // namespace freshet::test
