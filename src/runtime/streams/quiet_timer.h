// Starts recorded work while the host is busy with other things.
#pragma once

#include <atomic>
#include <condition_variable>
#include <functional>
#include <thread>

#include "runtime/process/mutex.h"

namespace freshet::runtime {

// Between these, no timer takes the host for quiet, or counts how long work has waited. They are
// for preparing a call without the lock: a loop that was cut there would need kernels of its own.
void begin_preparing();
void end_preparing();

// Its thread watches a counter and parks only after a long lull, so that noting activity is a
// store and not a system call. All but `stop` are called with the mutex held, as are `hurry` and
// `flush`. A host that is never quiet is first asked to hurry, so that its loop is cut at a period.
class QuietTimer {
 public:
  QuietTimer(Mutex& mutex, bool kernels_run_on_host, std::function<void()> hurry,
             std::function<void()> flush);

  void note_activity() {
    activity_.store(activity_.load(std::memory_order_relaxed) + 1, std::memory_order_relaxed);
  }
  void note_work() {
    note_activity();
    has_work_.store(true, std::memory_order_relaxed);
    if (is_parked_) wake();
  }
  void note_flush() {
    flushes_++;
    has_work_.store(false, std::memory_order_relaxed);
  }

  // For good.
  void stop();

 private:
  void wake();
  void watch();

  Mutex& mutex_;
  int ticks_before_parking_;
  std::function<void()> hurry_;
  std::function<void()> flush_;
  std::atomic<uint64_t> activity_ = 0;
  std::atomic<uint64_t> flushes_ = 0;
  std::atomic<bool> has_work_ = false;
  std::atomic<bool> is_stopped_ = false;
  bool is_parked_ = true;
  std::condition_variable_any woken_;
  std::thread thread_;
};

}  // namespace freshet::runtime
