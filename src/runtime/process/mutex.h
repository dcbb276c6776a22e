#pragma once

#include <mutex>

#include "runtime/process/fork.h"

namespace freshet::runtime {

// In a forked child it may be held by a thread that is not there, so waiting for it is refused.
class Mutex {
 public:
  bool try_lock() { return mutex_.try_lock(); }
  void lock() {
    if (try_lock()) return;
    refuse_if_forked_child();
    mutex_.lock();
  }
  void unlock() { mutex_.unlock(); }

 private:
  std::mutex mutex_;
};

using Lock = std::unique_lock<Mutex>;

template <class Work>
void unlocked(Lock& lock, Work&& work) {
  lock.unlock();
  try {
    work();
  } catch (...) {
    lock.lock();
    throw;
  }
  lock.lock();
}

}  // namespace freshet::runtime
