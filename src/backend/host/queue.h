// Runs tasks one at a time and in order: on a worker thread, or on a thread that waits for them.
#pragma once

#include <atomic>
#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>
#include <string>
#include <thread>

#include "backend/device.h"

namespace freshet::backend::host {

// One thread at a time may push. All else is thread-safe.
class Queue {
 public:
  Queue() = default;
  Queue(const Queue&) = delete;
  Queue& operator=(const Queue&) = delete;
  // Finishes what is queued.
  ~Queue();

  // Waits for room if the backlog is long. A task that throws faults the queue for good.
  void push(std::function<void()> task);

  // While this holds, the pushing thread may do work directly without breaking the order.
  bool is_idle() const { return finished_ == pushed_; }
  Ticket end() const { return pushed_; }
  // Whether a thread is waiting for the work, and so leaves its processor free.
  bool is_awaited() const { return waiters_ != 0; }

  // For a task: when the one before it ran.
  const Stopwatch::Reading& previous_task() const { return previous_task_; }

  // Both throw Error if the queue has faulted.
  bool has_reached(Ticket ticket) const;
  void wait(Ticket ticket);

 private:
  void work();
  void advance_to(Ticket ticket);
  void run_next(std::unique_lock<std::mutex>& lock);
  bool can_run() const { return !is_running_ && !tasks_.empty(); }

  std::atomic<Ticket> pushed_ = 0;
  std::atomic<Ticket> finished_ = 0;
  std::atomic<bool> has_faulted_ = false;
  std::string fault_;  // written once, before `has_faulted_`
  Stopwatch::Reading previous_task_;

  std::mutex mutex_;
  std::condition_variable worker_needed_;
  std::condition_variable progressed_;
  std::deque<std::function<void()>> tasks_;
  std::atomic<uint32_t> waiters_ = 0;
  bool is_running_ = false;
  bool is_closing_ = false;
  std::thread worker_;  // started by the first push
};

}  // namespace freshet::backend::host
