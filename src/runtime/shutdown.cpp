#include "runtime/shutdown.h"

#include <unistd.h>

#include <cstdlib>

#include "backend/check/debug/device.h"
#include "runtime/engines.h"
#include "runtime/fork.h"
#include "runtime/profile/profiler.h"
#include "runtime/stats.h"

namespace freshet::runtime {
namespace {

void quiesce() {
  if (is_forked_child()) return;
  for (Engine* engine : open_engines()) engine->quiesce();
}

void publish_profile() {
  if (!profile::is_requested()) return;
  std::vector<profile::Profiler*> profilers;
  for (const Engine* engine : open_engines()) {
    if (engine->ledger.profiler != nullptr) profilers.push_back(engine->ledger.profiler);
  }
  profile::publish(profilers);
}

// Compilers register destructors whenever they are first used, and those run before any handler
// of ours. Only the main thread's thread-local objects are certain to go earlier.
struct MainThreadEnd {
  ~MainThreadEnd() { quiesce(); }
};

// Made when the library is loaded, and so destroyed after the program's own static objects.
struct LibraryLife {
  LibraryLife() {
    if (gettid() == getpid()) {
      thread_local const MainThreadEnd end;
    }
  }
  ~LibraryLife() {
    if (is_forked_child()) return;
    print_unasked_marks();
    write_stats_file();
    publish_profile();
    backend::check::debug::conclude();
  }
} const kLibraryLife;

}  // namespace

void quiesce_at_exit() { std::atexit(quiesce); }

}  // namespace freshet::runtime
