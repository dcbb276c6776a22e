#include "runtime/process/fork.h"

#include <pthread.h>

#include <atomic>

#include "runtime/process/mutex.h"
#include "runtime/process/settings.h"

namespace freshet::runtime {
namespace {

// A list that a child can walk, whatever the parent's other threads were doing.
struct Barred {
  Mutex& mutex;
  const Barred* next;
};

std::atomic<const Barred*> barred = nullptr;
std::atomic<bool> uses_devices = false;
bool has_been_forked = false;
// Shared by the holders of ForkSafeMutexes. It prefers them to a fork, so they may nest.
pthread_rwlock_t fork_gate = PTHREAD_RWLOCK_INITIALIZER;

void begin_fork() { pthread_rwlock_wrlock(&fork_gate); }

void resume_parent() { pthread_rwlock_unlock(&fork_gate); }

void begin_child() {
  pthread_rwlock_init(&fork_gate, nullptr);  // only the parent's thread could unlock it
  has_been_forked = uses_devices;
  for (const Barred* each = barred; each != nullptr; each = each->next) each->mutex.try_lock();
}

// At load, since registering later would race with the first fork.
__attribute__((constructor)) void watch_for_forks() {
  pthread_atfork(begin_fork, resume_parent, begin_child);
}

}  // namespace

void note_use_of_devices() { uses_devices = true; }

bool has_used_devices() { return uses_devices; }

void bar_in_children(Mutex& mutex) {
  auto* entry = new Barred{mutex, barred};
  while (!barred.compare_exchange_weak(entry->next, entry)) {
  }
}

bool is_forked_child() { return has_been_forked; }

void refuse_if_forked_child() {
  if (!has_been_forked) return;
  refuse_to_run(
      "this process was forked after its parent had started to use streams, tapes or devices, so "
      "it cannot use them; fork earlier, or exec a new program");
}

void ForkSafeMutex::lock() {
  pthread_rwlock_rdlock(&fork_gate);
  mutex_.lock();
}

void ForkSafeMutex::unlock() {
  mutex_.unlock();
  pthread_rwlock_unlock(&fork_gate);
}

}  // namespace freshet::runtime
