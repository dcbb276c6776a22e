#include "runtime/shutdown.h"

#include <unistd.h>

#include <cstdlib>

#include "runtime/engines.h"
#include "runtime/stats.h"

namespace freshet::runtime {
namespace {

// A forked child has none of the threads that it would wait for.
const pid_t kProcess = getpid();

void quiesce() {
  if (getpid() != kProcess) return;
  for (Engine* engine : open_engines()) engine->quiesce();
}

// Compilers register destructors whenever they are first used, and those run before any handler
// of ours. Only the main thread's thread-local objects are certain to go earlier.
struct MainThreadEnd {
  ~MainThreadEnd() { quiesce(); }
};

// Made when the library is loaded, and so destroyed after the program's own static objects.
struct LibraryLife {
  LibraryLife() {
    if (gettid() == kProcess) {
      thread_local const MainThreadEnd end;
    }
  }
  ~LibraryLife() {
    if (getpid() != kProcess) return;
    print_unasked_marks();
    write_stats_file();
  }
} const kLibraryLife;

}  // namespace

void quiesce_at_exit() { std::atexit(quiesce); }

}  // namespace freshet::runtime
