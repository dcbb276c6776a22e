// A failure that the program never asks about is printed in time, and decides its exit status.
#include <freshet/exceptions.h>
#include <freshet/interop.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <vector>

#include "process/scenario.h"
#include "steps.h"

namespace freshet::test {
namespace {

using Failure = Scenario;
using Ints = brook::Stream<int>;

const std::string kNull = "freshet: error: read: the host pointer is null\n";

Ints spoiled() {
  const Ints stream{4};
  stream.read(nullptr);
  return stream;
}

void say(const char* text) { std::fputs(text, stderr); }

TEST_F(Failure, IsPrintedOnceAsSoonAsItsDataReachesTheHost) {
  const Script ways[] = {
      [] {
        static const Ints stream = spoiled();
        int values[4];
        stream.write(values);
        say("next\n");
        stream.domain(0, 2).write(values);
      },
      [] {
        static const Ints stream = spoiled();
        static int values[4];
        stream.write(values, "async");
        say("next\n");
      },
      [] {
        static const Ints stream = spoiled();
        int sum = 0;
        total(stream, sum);
        say("next\n");
      },
  };
  for (const Script& way : ways) expect_exit(way, 1, kNull + "next\n");
}

TEST_F(Failure, IsPrintedWhenTheHostGetsTheMemoryItself) {
  if (!runs_on_host()) GTEST_SKIP() << "not every GPU shares memory";
  expect_exit(
      [] {
        static int values[4];
        static const Ints lent = spoiled();
        static const Ints wrapped = wrap(values, {4});
        const Loan<const int> loan(lent);
        say("lent\n");
        wrapped.read(std::vector<int>(3));
        wrapped.finish();
        say("finished\n");
      },
      1, kNull + "lent\nfreshet: error: read: the container [^\n]*\nfinished\n");
}

TEST_F(Failure, CountsEvenIfNobodyReadsItsStream) {
  expect_exit([] { spoiled(); }, 1, kNull);
  expect_exit([] { spoiled().read(std::vector<int>(4)); }, 1, kNull);
  expect_exit([] { static const bool is_sound [[maybe_unused]] = spoiled().finish(); }, 1, kNull);
}

TEST_F(Failure, KeepsAnyOtherStatus) {
  expect_exit([] { spoiled(), std::exit(7); }, 7, kNull);
  expect_exit([] { spoiled(), std::exit(256); }, 1, kNull);
}

TEST_F(Failure, ShowsAfterAQuickExit) {
  expect_exit([] { spoiled(), std::quick_exit(0); }, 1, kNull);
  expect_exit([] { spoiled().error(), std::quick_exit(0); }, 0, "");
}

TEST_F(Failure, LetsExitDoAllItsWork) {
  struct Last {
    ~Last() { say("destructor\n"); }
  };
  expect_exit(
      [] {
        std::atexit([] { say("handler\n"); });
        static const Last last;
        std::fputs("buffered\n", fdopen(dup(STDERR_FILENO), "w"));
        spoiled();
      },
      1, kNull + "destructor\nhandler\nbuffered\n");
}

TEST_F(Failure, IsTheProgramsOwnAffairOnceItHasAsked) {
  expect_exit(
      [] {
        spoiled().error();
        spoiled().errorLog();
        if (const Ints stream = spoiled(); !stream.finish()) stream.error();

        const Ints copy{4};
        copy.assign(spoiled());
        copy.error();

        const Ints often{4};  // more than its log holds
        for (int turn = 0; turn < 50; turn++) often.read(nullptr);
        often.error();
        for (int turn = 0; turn < 3; turn++) often.read(nullptr);
        often.error();

        static const Ints late = spoiled();
        std::atexit([] { late.error(); });

        const Ints thrown = spoiled();
        use_exceptions();
        try {
          thrown.write(std::vector<int>(4), "async");
        } catch (const Exception&) {
          say("caught\n");
        }
        brook::finish();
      },
      0, "caught\n");
}

TEST_F(Failure, MayBeAskedAboutAfterItWasPrinted) {
  expect_exit(
      [] {
        const Ints stream = spoiled();
        stream.write(std::vector<int>(4));
        stream.error();
      },
      0, kNull);
}

TEST_F(Failure, AnEmptyDomainIsNone) {
  expect_exit(
      [] {
        const Ints stream = stream_of(1);
        plus(stream.domain(4, 4), stream, stream.domain(4, 4));
        std::vector<int> values(kLength);
        stream.write(values);
        std::fprintf(stderr, "%d\n", values[4]);
      },
      0, "1\nfreshet: warning: bad domain [^\n]*\n");
}

TEST_F(Failure, IsNotAChildsToAnswerFor) {
  set("LSAN_OPTIONS", "detect_leaks=0");  // a child has lost what the other threads held
  static constexpr auto kForkAndExit = [] {
    int status = -1;
    if (fork() == 0) std::exit(0);
    wait(&status);
    std::fprintf(stderr, "child %d\n", status);
  };
  expect_exit(
      [] {
        Ints().assign(Ints());
        kForkAndExit();
        static const Ints stream = spoiled();
        kForkAndExit();
      },
      1, "freshet: error: assign: [^\n]*\nchild 0\nchild 0\n" + kNull);
}

TEST_F(Failure, IncludesAReportThatCouldNotBeWritten) {
  set("FRESHET_STATS", "/dev/null/stats.json");
  expect_exit([] {}, 1, "freshet: error: cannot write FRESHET_STATS file [^\n]*\n");
}

}  // namespace
}  // namespace freshet::test
