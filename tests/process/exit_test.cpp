// The end of a process that still has streams and work.
#include <freshet/stats.h>

#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <thread>
#include <vector>

#include "process/scenario.h"
#include "steps.h"

namespace freshet::test {
namespace {

using Exit = Scenario;

struct Finally {
  ~Finally() { action(); }
  std::function<void()> action;
};

// A GPU's compiler and driver end before the static objects that are older than they are.
std::string unless_too_late(const std::string& errors) {
  return runs_on_host() ? errors : errors + "|.*the process is exiting.*";
}

// Returns as the compiler is set to work on merging calls whose own kernels it has already made.
void start_background_compile(const brook::Stream<int>& stream) {
  raise_by(0, stream);
  stream.finish();
  const uint64_t compiles = stats().compiles;
  for (int turn = 0; turn < 1000 && stats().compiles == compiles; turn++) {
    for (int call = 0; call < 8; call++) raise_by(1, stream);
    stream.finish();
  }
  std::fputs(stats().compiles > compiles ? "compiling\n" : "idle\n", stderr);
}

TEST_F(Exit, StaticAndThreadLocalStreamsMayHaveWorkPending) {
  expect_exit(
      [] {
        static brook::Stream<int> older_than_the_device;
        static const brook::Stream<int> lasting = stream_of(1);
        thread_local const brook::Stream<int> own = stream_of(2);
        older_than_the_device = lasting.domain(1, 9);
        std::thread([] {
          thread_local const brook::Stream<int> others = stream_of(3);
          raise_by(1, others);
        }).join();
        raise_by(1, lasting);
        raise_by(1, own);
      },
      0, "");
}

TEST_F(Exit, ADestructorGetsTheResultOfWhatWasPending) {
  expect_exit(
      [] {
        static const brook::Stream<int> stream = stream_of(1);
        static const Finally finally{[] { report(stream); }};
        raise_by(2, stream);
      },
      0, "3\n");
}

TEST_F(Exit, ADestructorMayCallAKernelThatHasRunBefore) {
  expect_exit(
      [] {
        static const brook::Stream<int> stream = stream_of(1);
        static const Finally finally{[] {
          raise_by(4, stream);
          report(stream);
        }};
        raise_by(2, stream);
        report(stream);
      },
      0, "3\n7\n");
}

TEST_F(Exit, ADestructorMayNeedTheCompilerAgain) {
  expect_exit(
      [] {
        static const brook::Stream<int> stream = stream_of(1);
        static const Finally finally{[] {
          set_to(5, stream);
          report(stream);
        }};
        raise_by(2, stream);
        stream.finish();
      },
      0, unless_too_late("5\n"));
}

TEST_F(Exit, AHandlerMayBeOlderThanTheDevice) {
  expect_exit(
      [] {
        std::atexit([] {
          const brook::Stream<int> stream = stream_of(1);
          stream.error();  // it may be too late to upload
          set_to(5, stream);
          report(stream);
        });
        const brook::Stream<int> stream = stream_of(1);
        raise_by(2, stream);
        stream.finish();
      },
      0, unless_too_late("5\n"));
}

TEST_F(Exit, AHandlerMayBeTheFirstToUseADevice) {
  expect_exit(
      [] {
        std::atexit([] {
          const brook::Stream<int> stream = stream_of(1);
          raise_by(2, stream);
          report(stream);
        });
      },
      0, "3\n");
}

TEST_F(Exit, DestructorsMayAskForErrors) {
  static constexpr auto kAsk = [] {
    const brook::Stream<int> stream{4};
    stream.read(nullptr);
    std::fputs(stream.errorLog(), stderr);
  };
  expect_exit(
      [] {
        brook::Stream<int>{1}.finish();
        static const Finally finally{kAsk};
        std::thread([] {
          thread_local const Finally at_its_end{kAsk};
          kAsk();
        }).join();
        kAsk();
      },
      0, "(read: the host pointer is null\n){4}");
}

TEST_F(Exit, AnErrorThatNobodyAskedAboutIsPrinted) {
  expect_exit(
      [] {
        static const brook::Stream<int>& never_destroyed = *new brook::Stream<int>{4};
        never_destroyed.read(nullptr);
      },
      1, "freshet: error: read: the host pointer is null\n");
}

TEST_F(Exit, AnAsyncWriteArrivesBeforeItsMemoryIsDestroyed) {
  expect_exit(
      [] {
        static const brook::Stream<int> stream = stream_of(1);
        static std::vector<int> values(kLength);
        static const Finally finally{[] { std::fprintf(stderr, "%d\n", values.back()); }};
        raise_by(2, stream);
        stream.write(values, "async");
      },
      0, "3\n");
}

TEST_F(Exit, AnAsyncWriteDoesNotLandInLocalsThatHaveGone) {
  set("FRESHET_PLAN", "always");                           // so that a small write is still pending
  set("ASAN_OPTIONS", "detect_stack_use_after_return=0");  // which moves locals off the stack
  if (std::getenv("FRESHET_BACKEND") == std::string("check")) GTEST_SKIP() << "nothing is pending";
  expect_exit(
      [] {
        static const Finally finally{
            [] { std::fprintf(stderr, "%d\n", static_cast<int>(stats().bytes_downloaded)); }};
        static const brook::Stream<int> lasting{100};
        static const brook::Stream<int>& leaked = *new brook::Stream<int>{100};
        int array[100];
        std::vector<int> container(100);
        raise_by(2, lasting);
        raise_by(2, leaked);
        lasting.write(array, "async");
        leaked.write(container, "async");
      },
      0, "0\n");
}

TEST_F(Exit, MayComeFromAnotherThreadDuringItsFirstCompile) {
  expect_exit(
      [] {
        std::thread([] {
          static const brook::Stream<int> stream = stream_of(1);
          raise_by(2, stream);
          while (stats().compiles == 0 && std::string(backend_name()) != "check") {
            std::this_thread::yield();
          }
          std::exit(7);
        }).join();
      },
      7, "");
}

TEST_F(Exit, MayComeDuringABackgroundCompile) {
  if (std::getenv("FRESHET_BACKEND") == std::string("check")) GTEST_SKIP() << "it never compiles";
  expect_exit([] { start_background_compile(stream_of(1)); }, 0, "compiling\n");
}

TEST_F(Exit, MayComeFromAnotherThreadDuringABackgroundCompile) {
  if (std::getenv("FRESHET_BACKEND") == std::string("check")) GTEST_SKIP() << "it never compiles";
  expect_exit(
      [] {
        start_background_compile(stream_of(1));
        std::thread([] { std::exit(7); }).join();
      },
      7, "compiling\n");
}

TEST_F(Exit, DoesNotWaitForThreadsThatNeverStop) {
  if (!runs_on_host()) GTEST_SKIP() << "a driver must not be in use as it shuts down";
  expect_exit(
      [] {
        static std::atomic<int> turns = 0;
        for (int thread = 0; thread < 2; thread++) {
          std::thread([] {
            const brook::Stream<int> stream{100};
            std::vector<int> values(100);
            for (;; turns++) {
              raise_by(1, stream);
              stream.write(values, "async");
            }
          }).detach();
        }
        while (turns < 10) std::this_thread::yield();
      },
      0, "");
}

}  // namespace
}  // namespace freshet::test
