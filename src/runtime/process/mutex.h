#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <mutex>

namespace freshet::runtime {

// Every call takes this, nearly always uncontended, so unlocking is a plain store: std::mutex
// would be a fifth of the cost of a small call. In exchange a sleeper can miss being woken, and so
// never sleeps for long.
//
// A holder may leave its work in a form that only its own kind understands. Any other then finds
// it settled.
class Mutex {
 public:
  explicit Mutex(std::function<void()> settle) : settle_(std::move(settle)) {}

  bool try_lock() {
    if (!try_lock_unsettled()) return false;
    settle();
    return true;
  }
  void lock() {
    lock_unsettled();
    settle();
  }
  void unlock() {
    is_locked_.store(0, std::memory_order_release);
    if (sleepers_.load(std::memory_order_relaxed) != 0) wake();
  }

  // A hint, for a thread that does not hold it.
  bool is_locked() const { return is_locked_.load(std::memory_order_relaxed) != 0; }

  bool try_lock_unsettled() { return is_locked_.exchange(1, std::memory_order_acquire) == 0; }
  void lock_unsettled() {
    if (!try_lock_unsettled()) wait_and_lock();
  }
  // These two are for the holder.
  void leave_unsettled() { is_unsettled_ = true; }
  void settle() {
    if (!is_unsettled_) return;
    is_unsettled_ = false;
    settle_();
  }

 private:
  void wait_and_lock();
  void wake();

  std::atomic<uint32_t> is_locked_ = 0;
  std::atomic<uint32_t> sleepers_ = 0;
  bool is_unsettled_ = false;
  std::function<void()> settle_;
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
