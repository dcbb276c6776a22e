#include "runtime/process/mutex.h"

#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <ctime>

#include "runtime/process/fork.h"

namespace freshet::runtime {
namespace {

constexpr int kSpins = 2000;  // about as long as recording a few calls takes
constexpr timespec kLongestSleep = {.tv_nsec = 500'000};

}  // namespace

void Mutex::wait_and_lock() {
  refuse_if_forked_child();
  for (int spin = 0; spin < kSpins; spin++) {
    if (!is_locked() && try_lock_unsettled()) return;
  }
  sleepers_++;
  while (!try_lock_unsettled())
    syscall(SYS_futex, &is_locked_, FUTEX_WAIT_PRIVATE, 1, &kLongestSleep);
  sleepers_--;
}

void Mutex::wake() { syscall(SYS_futex, &is_locked_, FUTEX_WAKE_PRIVATE, 1); }

}  // namespace freshet::runtime
