#pragma once

#include <atomic>
#include <cstdint>
#include <mutex>

#include "runtime/process/fork.h"

namespace freshet::runtime {

// The usual three-state lock, inline, since std::mutex would be a tenth of a small call. In a
// forked child it may be held by a thread that is not there, so waiting for it is refused.
class Mutex {
 public:
  bool try_lock() {
    State free = State::Free;
    return state_.compare_exchange_strong(free, State::Held, std::memory_order_acquire);
  }
  void lock() {
    if (!try_lock()) wait_for_it();
  }
  void unlock() {
    if (state_.exchange(State::Free) == State::Awaited) state_.notify_one();
  }

 private:
  enum class State : int32_t { Free, Held, Awaited };  // NOLINT(performance-enum-size): a futex

  __attribute__((noinline)) void wait_for_it() {
    refuse_if_forked_child();
    while (state_.exchange(State::Awaited) != State::Free) state_.wait(State::Awaited);
  }

  std::atomic<State> state_ = State::Free;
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
