// Ctrl-C, while a kernel runs that would never end. Whatever waits for it fails by the time limit.
#include <freshet/stats.h>
#include <unistd.h>

#include <atomic>
#include <chrono>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <thread>
#include <vector>

#include "process/scenario.h"
#include "steps.h"

namespace freshet::test {
namespace {

using namespace std::chrono_literals;

class CtrlC : public Scenario {
 protected:
  void SetUp() override {
    if (!runs_on_host()) GTEST_SKIP() << "only a reset would stop such a kernel on a GPU";
  }

  static void press_soon() {
    std::thread([] {
      std::this_thread::sleep_for(100ms);
      kill(getpid(), SIGINT);
    }).detach();
  }

  static brook::Stream<ulong> start_endless_kernel() {
    brook::Stream<ulong> stream{kLength};
    churn(stream);
    stream.isSync();
    return stream;
  }

  static void wait_for_endless_kernel() {
    static const brook::Stream<ulong> stream = start_endless_kernel();
    press_soon();
    stream.finish();
  }

  static void exit_on_signal() {
    std::signal(SIGINT, [](int) { std::exit(3); });
  }
};

TEST_F(CtrlC, EndsTheProcess) {
  expect_death(
      [] {
        std::signal(SIGINT, SIG_DFL);  // a shell's background jobs ignore it
        wait_for_endless_kernel();
      },
      SIGINT);
}

TEST_F(CtrlC, AHandlerMayExitWhileTheProgramWaits) {
  expect_exit(
      [] {
        exit_on_signal();
        wait_for_endless_kernel();
      },
      3, "");
}

TEST_F(CtrlC, AHandlerMayExitWhileTheProgramDoesSomethingElse) {
  expect_exit(
      [] {
        exit_on_signal();
        static std::vector<ulong> values(kLength);
        const brook::Stream<ulong> stream = start_endless_kernel();
        stream.write(values, "async");
        press_soon();
        pause();
      },
      3, "");
}

// Calls then wait for room in the queue, and hold the device's lock meanwhile.
TEST_F(CtrlC, AHandlerMayExitWhileCallsPileUp) {
  expect_exit(
      [] {
        exit_on_signal();
        static const brook::Stream<ulong> busy = start_endless_kernel();
        const brook::Stream<int> stream{16};
        raise_by(1, stream);
        stream.isSync();
        press_soon();
        while (true) {
          raise_by(1, stream);
          stream.isSync();
        }
      },
      3, "");
}

TEST_F(CtrlC, AThreadThatWaitsForItMayExit) {
  expect_exit(
      [] {
        sigset_t interrupt;
        sigemptyset(&interrupt);
        sigaddset(&interrupt, SIGINT);
        std::signal(SIGINT, SIG_DFL);
        pthread_sigmask(SIG_BLOCK, &interrupt, nullptr);
        std::thread([interrupt] {
          int signal = 0;
          sigwait(&interrupt, &signal);
          std::exit(3);
        }).detach();
        wait_for_endless_kernel();
      },
      3, "");
}

using Signals = Scenario;

TEST_F(Signals, AHandlerThatReturnsSpoilsNothing) {
  expect_exit(
      [] {
        static std::atomic<int> handled = 0;
        struct sigaction action = {};  // so that system calls fail with EINTR
        action.sa_handler = [](int) { handled++; };
        sigaction(SIGINT, &action, nullptr);
        const brook::Stream<int> stream = stream_of(0);
        raise_by(0, stream);
        stream.finish();

        // One at a time: PoCL's LLVM takes the first, and leaves no handler until it puts ours
        // back.
        std::jthread keyboard([](const std::stop_token& token) {
          for (int pressed = 0; !token.stop_requested(); std::this_thread::sleep_for(200us)) {
            if (pressed != handled) continue;
            pressed++;
            kill(getpid(), SIGINT);
          }
        });
        int turns = 0;
        for (; handled < 50; turns++) {
          raise_by(1, stream);
          stream.finish();
        }
        raise_by(7 - turns, stream);
        report(stream);
      },
      0, "7\n");
}

}  // namespace
}  // namespace freshet::test
