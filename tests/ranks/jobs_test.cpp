// How jobs start and end, and what they cost.
#include <gtest/gtest.h>

#include <filesystem>
#include <fstream>
#include <sstream>

#include "job.h"

namespace freshet::test {
namespace {

constexpr int kTimedOut = 124;

Job program(Command arguments, unsigned ranks,
            const std::string& family = Job::families().front()) {
  arguments.insert(arguments.begin(), built("tests/ranks_program"));
  return {arguments, ranks, {{"FRESHET_BACKEND", "check"}}, family};
}

testing::AssertionResult has(const std::string& text, std::string_view part) {
  if (text.find(part) != std::string::npos) return testing::AssertionSuccess();
  return testing::AssertionFailure() << "no '" << part << "' in:\n" << text;
}

void expect_failure(const Job& job, std::string_view message) {
  const Outcome outcome = job.run();
  EXPECT_NE(outcome.status, 0);
  EXPECT_NE(outcome.status, kTimedOut);
  EXPECT_TRUE(has(outcome.errors, message));
  EXPECT_FALSE(has(outcome.output, "the end"));
}

struct Folder {
  Folder() { std::filesystem::create_directories(path); }
  ~Folder() { std::filesystem::remove_all(path); }

  std::string text_of(const std::string& name) const {
    std::ostringstream text;
    text << std::ifstream(path + name).rdbuf();
    return text.str();
  }

  const std::string path = built("tests/ranks-" + std::to_string(getpid()) + '/');
};

TEST(Jobs, LoadNoMpiUnlessAsked) {
  Job job = program({"libraries"}, 2);
  job.settings["FRESHET_SPLIT"] = "";
  EXPECT_EQ(job.run().output, "rank 0 of 1, without MPI\nrank 0 of 1, without MPI\n");
  job.ranks = 0;
  job.settings["FRESHET_SPLIT"] = "yes";
  expect_failure(job, "FRESHET_SPLIT is 'yes'; use off, auto or always");
}

TEST(Jobs, RefuseTheLauncherOfAnotherMpi) {
  if (Job::families().size() < 2) GTEST_SKIP() << "needs two families of MPI";
  Job job = program({"libraries"}, 2);
  job.family = "openmpi";
  job.settings = {{"FRESHET_MPI", "mpich"}, {"UCX_TLS", "self,sm"}};
  expect_failure(job, "the launcher started 2 processes, but MPI sees only this one");
}

TEST(Jobs, NameTheFirstCallThatDiffers) {
  for (const std::string& family : Job::families()) {
    expect_failure(program({"stray", "call"}, 2, family),
                   "after 5 calls: rank 0 calls 'heat' over <16, 8>, but rank 1 calls 'ring'");
  }
  expect_failure(program({"stray", "scalar"}, 2), "but rank 1 does so with other arguments");
  expect_failure(program({"stray", "initial"}, 2), "calls 'scan' over <16, 8>, but rank 1 does");
  expect_failure(program({"stray", "order"}, 2), "calls 'sort' over <16, 8>, but rank 1 does");
  expect_failure(program({"stray", "operator"}, 2), "calls 'scan' over <16, 8>, but rank 1 does");
  expect_failure(program({"stray", "data"}, 2), "with other arguments, data or code");
  expect_failure(program({"stray", "code"}, 2), "calls 'own' over <16, 8>, but rank 1 does");
  expect_failure(program({"stray", "write"}, 3), "but rank 1 waits for a result");
  expect_failure(program({"stray", "return"}, 2), "but rank 1 ends");
}

TEST(Jobs, EndWhenARankFailsOrDies) {
  expect_failure(program({"stray", "exit"}, 2), "rank 1 ends with status 3");
  for (const std::string& family : Job::families())
    expect_failure(program({"stray", "kill"}, 2, family), "signal 9");
  expect_failure(program({"stray", "size"}, 2), "read_own: the container has 4 bytes");
  expect_failure(program({"stray", "memory"}, 2), "rank 1: ");
}

TEST(Jobs, EndWhenARankLeavesBeforeItsFirstStream) {
  for (const std::string& family : Job::families()) {
    expect_failure(program({"early", "exit", "0"}, 2, family), "but rank 1 ends");
    EXPECT_EQ(program({"early", "all", "0"}, 2, family).run().status, 0);
  }
}

TEST(Jobs, EndWhenARankSkipsItsExitHandlers) {
  for (const std::string& family : Job::families()) {
    const char* const message = family == "mpich" ? "rank 1 ended abruptly" : "exiting improperly";
    expect_failure(program({"stray", "_exit"}, 2, family), message);
    if (family == "mpich") expect_failure(program({"early", "_exit", "0"}, 2, family), message);
  }
}

TEST(Jobs, CompareAllThatIsRead) {
  expect_failure(program({"number", "200001"}, 2),
                 "reads a stream of shape <601, 503>, but rank 1 does so with other arguments");
  expect_failure(program({"structs", "differ"}, 2), "calls 'weigh' over <5002>, but rank 1 does");
  const Outcome outcome = program({"structs", "agree"}, 2).run();
  EXPECT_EQ(outcome.output, "the end, with 10002\nthe end, with 10002\n") << outcome.errors;
}

TEST(Jobs, WriteAReportForEachRank) {
  const Folder folder;
  Job job = program({"far"}, 2);
  job.settings["FRESHET_STATS"] = folder.path + "stats-%r%%.json";
  job.settings["FRESHET_PROFILE"] = folder.path + "profile";
  ASSERT_EQ(job.run().status, 0);
  for (const char* name : {"stats-0%.json", "stats-1%.json"})
    EXPECT_TRUE(has(folder.text_of(name), R"("exchanges":1,"bytes_exchanged":512)"));
  EXPECT_TRUE(has(folder.text_of("profile"), "On rank 0 of 2, these moved more than halos"));
  EXPECT_TRUE(has(folder.text_of("profile"),
                  "transpose: 512 B sent and 512 B received in 1 exchange, since it reads far"));
}

TEST(Jobs, NameWhatTakesTheGeneralWay) {
  Job job = program({"general"}, 2);
  job.settings["FRESHET_PROFILE"] = "1";
  const std::string report = job.run().errors;
  for (const char* line :
       {"hop_adjoint: 384 B sent and 128 B received", "put: 384 B sent and 128 B received",
        "sort: 128 B sent and 128 B received"})
    EXPECT_TRUE(has(report, line));
}

TEST(Jobs, TakeTheProgramsOwnCommunicator) {
  const Outcome outcome = program({"communicator", Job::families().front()}, 3).run();
  EXPECT_EQ(outcome.status, 0) << outcome.errors;
  for (const char* line : {"0: rank 0 of 2, 128", "1: rank 0 of 1, 128", "2: rank 1 of 2, 128"})
    EXPECT_TRUE(has(outcome.output, line));
}

TEST(Jobs, TakeTheMachinesGpusInTurn) {
  const std::string library = built("tests/standin/libraries/libcuda.so.1");
  const Job probe{{built("bin/freshet"), "devices", "cuda"}, 0, {{"LD_PRELOAD", library}}};
  if (!std::filesystem::exists(library) || probe.run().status != 0) GTEST_SKIP() << "needs NVRTC";
  for (const char* takes_device_pointers : {"0", "1"}) {
    Job job = program({"stand-in", library}, 3);
    job.settings = {{"FRESHET_BACKEND", "cuda"},
                    {"FRESHET_MPI_DEVICE_POINTERS", takes_device_pointers}};
    const Outcome outcome = job.run();
    for (const char* line :
         {"0 on stand-in 0: true", "1 on stand-in 1: true", "2 on stand-in 0: true"})
      EXPECT_TRUE(has(outcome.output, line)) << outcome.errors;
  }
}

// Each rank counts the input, which no pipe could hold. The last does so after the others.
TEST(Jobs, StartFromFreshetRun) {
  const Folder folder;
  std::ofstream(folder.path + "count.br") << R"(
    #include <freshet/files.h>
    #include <freshet/ranks.h>
    kernel void set(int value, out int a<>) { a = value; }
    reduce void sum(int a<>, reduce int total<>) { total += a; }
    int main(int argc, char** argv) {
      int a<300, 300>, total;
      int lines = 0;
      if (freshet::rank() == 2) freshet::save_npy("/dev/null", a);
      for (int c; (c = getchar()) != EOF;) lines += c == '\n';
      if (freshet::rank() != 2) freshet::save_npy("/dev/null", a);
      set(lines - 99999, a);
      sum(a, total);
      printf("%d on %u ranks, rows to %zu, %s %s\n", total, freshet::ranks(),
             freshet::own_rows(a).end, argv[1], argv[2]);
    })";
  for (const std::string& family : Job::families()) {
    const Job job{{"sh", "-c", R"(seq 100000 | "$@")", "sh", built("bin/freshet"), "run", "--ranks",
                   "3", folder.path + "count.br", "--", ":", "-n"},
                  0,
                  {{"FRESHET_BACKEND", "check"}, {"FRESHET_MPI", family}}};
    const Outcome outcome = job.run();
    EXPECT_EQ(outcome.output, "90000 on 3 ranks, rows to 100, : -n\n") << outcome.errors;
    EXPECT_EQ(outcome.status, 0);
  }
}

struct Figures {
  uint64_t rank, is_whole, exchanges, sent, swept, peak;
};

std::vector<Figures> figures_on(unsigned ranks) {
  const Job job{{built("tests/ranks_program"), "figures"},
                ranks,
                {{"FRESHET_SPLIT", ranks > 0 ? "auto" : "off"}, {"FRESHET_PLAN", "always"}}};
  std::istringstream lines(job.run().output);
  std::vector<Figures> all;
  for (Figures f{}; lines >> f.rank >> f.is_whole >> f.exchanges >> f.sent >> f.swept >> f.peak;)
    all.push_back(f);
  return all;
}

// Whole, and then through a domain that leaves the rim alone.
TEST(Figures, OfHeatOnFourRanks) {
  constexpr uint64_t kSteps = 48;
  constexpr uint64_t kRowBytes = 4096 * sizeof(float);
  const std::vector<Figures> alone = figures_on(0);
  const std::vector<Figures> split = figures_on(4);
  ASSERT_EQ(alone.size(), 2U);
  ASSERT_EQ(split.size(), 8U);
  for (const Figures& own : split) {
    const uint64_t halos = kSteps * kRowBytes * (own.rank == 0 || own.rank == 3 ? 1 : 2);
    EXPECT_GT(own.exchanges, 0U);
    EXPECT_LE(own.exchanges, kSteps / 8);
    EXPECT_GE(own.sent, halos);
    EXPECT_LE(own.sent, halos * 5 / 4);
    EXPECT_GE(own.swept, kSteps);
    EXPECT_LE(own.peak, alone[own.is_whole != 0 ? 0 : 1].peak / 4 * 13 / 10);
  }
}

}  // namespace
}  // namespace freshet::test
