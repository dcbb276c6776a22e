#include "runtime/streams/shutdown.h"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <cstdlib>

#include "backend/check/debug/device.h"
#include "backend/vendor/compiling.h"
#include "runtime/process/failures.h"
#include "runtime/process/fork.h"
#include "runtime/process/main_locals.h"
#include "runtime/profile/profiler.h"
#include "runtime/ranks/world.h"
#include "runtime/streams/engines.h"
#include "runtime/streams/nan_finder.h"
#include "runtime/streams/stats.h"

namespace freshet::runtime {
namespace {

std::atomic<bool> was_interrupted = false;

bool is_main_thread() { return gettid() == getpid(); }

// A signal is blocked while its handler runs, and in a thread that takes it with sigwait. A main
// thread that blocks one without handling it is just leaving it to others.
bool is_answering_a_signal() {
  constexpr std::array kRequestsToEnd = {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGALRM};
  sigset_t blocked;
  pthread_sigmask(SIG_BLOCK, nullptr, &blocked);
  return std::ranges::any_of(kRequestsToEnd, [&](int signal) {
    struct sigaction action = {};
    sigaction(signal, nullptr, &action);
    const bool is_handled = action.sa_handler != SIG_DFL && action.sa_handler != SIG_IGN;
    return sigismember(&blocked, signal) == 1 && (is_handled || !is_main_thread());
  });
}

// The signal may have stopped this very thread in a kernel, or with a lock held.
bool may_wait_at_exit() {
  if (is_answering_a_signal()) was_interrupted = true;
  return !are_engines_abandoned();
}

void quiesce() {
  if (!may_wait_at_exit()) return;
  for (Engine* engine : open_engines()) engine->quiesce();
}

// A destructor may yet ask for what has been recorded, when it is too late to compile.
void run_what_is_recorded() {
  if (!may_wait_at_exit()) return;
  for (Engine* engine : open_engines()) {
    Lock lock(engine->mutex);
    engine->queue.stop_background_work();
    if (engine->nan_finder != nullptr) engine->nan_finder->check(lock);
    engine->flush();
  }
}

void publish_profile() {
  if (!profile::is_requested()) return;
  std::vector<profile::Profiler*> profilers;
  for (const Engine* engine : open_engines()) {
    if (engine->ledger.profiler != nullptr) profilers.push_back(engine->ledger.profiler);
  }
  profile::publish(profilers);
}

// Exit destroys its caller's thread-local objects before it runs any handler. For the main thread
// that is the only way to end, but another may be ending alone.
struct ThreadEnd {
  ~ThreadEnd() {
    if (!is_main_thread()) {
      backend::vendor::wait_for_first_compile();
      return;
    }
    if (!may_wait_at_exit()) return;
    World::join_before_exit();
    if (!has_used_devices()) return;
    const MainHasEnded ended;
    run_what_is_recorded();
    quiesce();
  }
};

// Its handlers are not told the status, so any becomes 1.
void give_quick_verdict() {
  if (!is_answering_a_signal() && settle_failures().unasked > 0) std::_Exit(EXIT_FAILURE);
}

// Made when the library is loaded, and so destroyed after the program's own static objects.
struct LibraryLife {
  LibraryLife() {
    watch_thread_end();
    World::expect();
    std::at_quick_exit(give_quick_verdict);
  }
  ~LibraryLife() {
    if (are_engines_abandoned()) return;
    write_stats_file();
    publish_profile();
  }
} const kLibraryLife;

// Exit may be called again from one of its handlers: glibc goes on with the rest of them, flushes
// stdio, and takes the new status.
void give_verdict(int status, void* /*unused*/) {
  const FailureCounts failures = settle_failures();
  const size_t findings = are_engines_abandoned()
                              ? 0
                              : backend::check::debug::conclude(failures.unasked, failures.asked);
  if (static_cast<uint8_t>(status) != EXIT_SUCCESS || failures.unasked + findings == 0) return;
  std::exit(EXIT_FAILURE);
}

// This runs after the program's exit handlers and static destructors, even those that are older
// than a dlopen of the library. A handler that it adds runs after those of all other libraries.
__attribute__((destructor)) void end_of_process() { on_exit(give_verdict, nullptr); }

}  // namespace

void quiesce_at_exit() { std::atexit(quiesce); }

void watch_thread_end() { thread_local const ThreadEnd end; }

bool are_engines_abandoned() {
  return is_forked_child() || was_interrupted.load(std::memory_order_relaxed);
}

}  // namespace freshet::runtime
