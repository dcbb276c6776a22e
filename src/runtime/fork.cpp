#include "runtime/fork.h"

#include <pthread.h>

#include "runtime/settings.h"

namespace freshet::runtime {
namespace {

// A list that a child can walk, whatever the parent's other threads were doing.
struct Barred {
  Mutex& mutex;
  const Barred* next;
};

std::atomic<const Barred*> barred = nullptr;
bool has_been_forked = false;

void begin_child() {
  has_been_forked = true;
  for (const Barred* each = barred; each != nullptr; each = each->next)
    each->mutex.try_lock_unsettled();
}

}  // namespace

void watch_for_forks() {
  static pthread_once_t once = PTHREAD_ONCE_INIT;  // unlike a static's guard, it survives a fork
  pthread_once(&once, [] { pthread_atfork(nullptr, nullptr, begin_child); });
}

void bar_in_children(Mutex& mutex) {
  auto* entry = new Barred{mutex, barred};
  while (!barred.compare_exchange_weak(entry->next, entry)) {
  }
}

bool is_forked_child() { return has_been_forked; }

void refuse_if_forked_child() {
  if (!has_been_forked) return;
  refuse_to_run(
      "this process was forked after its parent had started to use streams or devices, so it "
      "cannot use them; fork earlier, or exec a new program");
}

}  // namespace freshet::runtime
