#pragma once

#include <atomic>
#include <cstdint>
#include <mutex>

namespace freshet::runtime {

// Every call takes this, nearly always uncontended, so unlocking is a plain store: std::mutex
// would be a fifth of the cost of a small call. In exchange a sleeper can miss being woken, and so
// never sleeps for long.
class Mutex {
 public:
  bool try_lock() { return is_locked_.exchange(1, std::memory_order_acquire) == 0; }
  void lock() {
    if (!try_lock()) wait_and_lock();
  }
  void unlock() {
    is_locked_.store(0, std::memory_order_release);
    if (sleepers_.load(std::memory_order_relaxed) != 0) wake();
  }

 private:
  void wait_and_lock();
  void wake();

  std::atomic<uint32_t> is_locked_ = 0;
  std::atomic<uint32_t> sleepers_ = 0;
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
