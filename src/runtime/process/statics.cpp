// A thread that initialises a function's static variable holds that variable's guard. A child
// forked meanwhile lacks the thread, and would wait for it for ever, so there such guards are
// cleared and the variables initialised anew. The fork cannot wait instead: initialisers start
// drivers, which may fork.
#include <cxxabi.h>
#include <pthread.h>

#include <atomic>

namespace freshet::runtime {

using Guard = __cxxabiv1::__guard;

namespace {

// A list that a child can walk, whatever the parent's other threads were doing.
struct Noted {
  Guard* guard;
  const Noted* next;
};

std::atomic<const Noted*> noted = nullptr;

void note(Guard* guard) {
  for (const Noted* each = noted; each != nullptr; each = each->next) {
    if (each->guard == guard) return;
  }
  auto* entry = new Noted{guard, noted};
  while (!noted.compare_exchange_weak(entry->next, entry)) {
  }
}

// The C++ ABI gives that meaning to a guard's first byte.
bool is_initialised(const Guard* guard) { return *reinterpret_cast<const char*>(guard) != 0; }

void clear_unfinished() {
  for (const Noted* each = noted; each != nullptr; each = each->next) {
    if (!is_initialised(each->guard)) *each->guard = 0;
  }
}

__attribute__((constructor)) void watch_for_forks() {
  pthread_atfork(nullptr, nullptr, clear_unfinished);
}

}  // namespace

// The linker's --wrap leads all of this library's calls here, so that no static can be overlooked.
int acquire(Guard* guard) asm("__real___cxa_guard_acquire");
int note_and_acquire(Guard* guard) asm("__wrap___cxa_guard_acquire");

__attribute__((used)) int note_and_acquire(Guard* guard) {
  note(guard);
  return acquire(guard);
}

}  // namespace freshet::runtime
