// What a forked child can do. One that hangs is ended by the time limit.
#include <brook/Device.h>
#include <cxxabi.h>
#include <dlfcn.h>
#include <freshet/collectives.h>
#include <freshet/measure.h>
#include <freshet/module.h>
#include <freshet/stats.h>
#include <freshet/timer.h>
#include <sys/wait.h>
#include <unistd.h>

#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <future>
#include <thread>
#include <vector>

#include "process/scenario.h"
#include "steps.h"

namespace {
thread_local const std::function<void()>* before_a_static_is_ready = nullptr;
}

// Takes the place of the C++ library's, for libbrook.so too. ThreadSanitizer has its own.
__attribute__((weak)) void __cxxabiv1::__cxa_guard_release(__guard* guard) noexcept {
  if (before_a_static_is_ready != nullptr) (*before_a_static_is_ready)();
  reinterpret_cast<void (*)(__guard*)>(dlsym(RTLD_NEXT, "__cxa_guard_release"))(guard);
}

namespace freshet::test {
namespace {

using Fork = Scenario;

const std::string kRefusal = "freshet: error: this process was forked after [^\n]*\nstatus 1\n";

// Prints how the child ended, unless with status 0.
void in_child(const std::function<void()>& script) {
  const pid_t child = fork();
  if (child == 0) {
    limit_time();
    script();
    _exit(0);
  }
  int status = 0;
  waitpid(child, &status, 0);
  if (WIFSIGNALED(status)) std::fprintf(stderr, "signal %d\n", WTERMSIG(status));
  if (WEXITSTATUS(status) != 0) std::fprintf(stderr, "status %d\n", WEXITSTATUS(status));
}

std::jthread over_and_over(std::function<void(int turn)> work) {
  return std::jthread([work = std::move(work)](const std::stop_token& token) {
    for (int turn = 0; !token.stop_requested(); turn++) work(turn);
  });
}

void compute_three() {
  const brook::Stream<int> stream = stream_of(1);
  raise_by(2, stream);
  report(stream);
}

// Each different number takes the locks of the tables of modules and kernels for a while.
void lower_new_kernel(int number) {
  const Module module("kernel void k(out int r<>) { r = " + std::to_string(number) + "; }");
  if (!module.kernel("k")) std::fputs("no kernel\n", stderr);
}

TEST_F(Fork, BeforeTheFirstUseBothProcessesWork) {
  expect_exit(
      [] {
        const brook::Stream<int> undeclared;
        brook::finish();
        stats();
        lower_new_kernel(0);
        in_child(compute_three);
        compute_three();
      },
      0, "3\n3\n");
}

TEST_F(Fork, BeforeTheFirstUseOtherThreadsMayBeCheckingKernels) {
  expect_exit(
      [] {
        const std::jthread checker = over_and_over(lower_new_kernel);
        for (int child = 0; child < 20; child++) in_child([] { lower_new_kernel(-1); });
      },
      0, "");
}

// A thread is held at the end of each static variable's initialiser in turn, while another forks.
TEST_F(Fork, BeforeTheFirstUseAnotherThreadMayBeInitialisingAStatic) {
  expect_exit(
      [] {
        std::vector<std::jthread> forkers;
        const std::function<void()> fork_now = [&] {
          std::promise<void> ended;
          const std::future<void> end = ended.get_future();
          forkers.emplace_back([ended = std::move(ended)]() mutable {
            in_child([] { lower_new_kernel(-1); });
            ended.set_value();
          });
          end.wait_for(std::chrono::milliseconds(100));  // the fork may wait for this thread
        };
        before_a_static_is_ready = &fork_now;
        lower_new_kernel(0);
        before_a_static_is_ready = nullptr;
        if (forkers.empty()) std::fputs("no static\n", stderr);
      },
      0, "");
}

TEST_F(Fork, AChildThatUsesAStreamIsToldWhyNot) {
  expect_exit(
      [] {
        const brook::Stream<int> stream = stream_of(1);
        raise_by(2, stream);
        in_child([&] { raise_by(1, stream); });
        in_child([&] { report(stream); });
        in_child([&] { stream.finish(); });
        in_child([&] { inclusive_sum(stream, stream); });
        in_child([] { stream_of(1); });
        in_child([] { brook::finish(); });
        in_child([] { brook::getDevices("all", nullptr); });
        report(stream);
      },
      0, "(" + kRefusal + "){7}3\n");
}

TEST_F(Fork, AChildIsToldSoWhateverOtherThreadsWereDoing) {
  expect_exit(
      [] {
        // The first forks find it opening the device, and compiling.
        brook::useDevices(nullptr, 0, nullptr);
        const std::jthread worker = over_and_over([](int turn) {
          const brook::Stream<int> stream = stream_of(1);
          std::vector<int> values(kLength);
          raise_by(turn, stream);
          stream.write(values, "async");
          stream.finish();
          stream.read(nullptr);
          stream.error();
        });
        const std::jthread checker = over_and_over(lower_new_kernel);
        for (int child = 0; child < 10; child++) {
          in_child([] { lower_new_kernel(-1), compute_three(); });
          in_child([] { sum(brook::Stream<int>()); });
        }
      },
      0, "(" + kRefusal + "){20}");
}

TEST_F(Fork, AChildMayExitInTheUsualWayOrStartAnotherProgram) {
  set("LSAN_OPTIONS", "detect_leaks=0");  // a child has lost what the other threads held
  expect_exit(
      [] {
        static const brook::Stream<int> stream = stream_of(1);
        static const Timer timer;
        raise_by(2, stream);
        in_child([] { std::exit(7); });
        stream.finish();
        in_child([] { std::exit(8); });
        in_child([] { execlp("sh", "sh", "-c", "exit 9", nullptr); });
        report(stream);
      },
      0, "status 7\nstatus 8\nstatus 9\n3\n");
}

}  // namespace
}  // namespace freshet::test
