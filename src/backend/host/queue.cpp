#include "backend/host/queue.h"

#include <system_error>

#include "backend/clock.h"

namespace freshet::backend::host {
namespace {

// Keeps memory flat when the host records faster than the work gets done.
constexpr Ticket kMaxBacklog = 1024;

}  // namespace

Queue::~Queue() {
  advance_to(pushed_);
  {
    const std::lock_guard lock(mutex_);
    is_closing_ = true;
  }
  worker_needed_.notify_one();
  if (worker_.joinable()) worker_.join();
}

void Queue::push(std::function<void()> task) {
  if (pushed_ - finished_ >= kMaxBacklog) advance_to(pushed_ - kMaxBacklog / 2);
  {
    const std::lock_guard lock(mutex_);
    tasks_.push_back(std::move(task));
    pushed_++;
  }
  try {
    if (!worker_.joinable()) worker_ = std::thread([this] { work(); });
  } catch (const std::system_error&) {
    return advance_to(pushed_);  // The system has no more threads to give.
  }
  worker_needed_.notify_one();
}

bool Queue::has_reached(Ticket ticket) const {
  const bool reached = finished_ >= ticket;
  if (has_faulted_) throw Error(fault_);
  return reached;
}

void Queue::wait(Ticket ticket) {
  while (!has_reached(ticket)) advance_to(ticket);
}

// The worker leaves the tasks to any thread that waits, which then needs no waking at the end.
void Queue::work() {
  std::unique_lock lock(mutex_);
  while (true) {
    worker_needed_.wait(lock, [&] { return is_closing_ || (can_run() && waiters_ == 0); });
    if (is_closing_) return;
    run_next(lock);
  }
}

void Queue::advance_to(Ticket ticket) {
  std::unique_lock lock(mutex_);
  waiters_++;
  while (finished_ < ticket) {
    if (can_run()) {
      run_next(lock);
    } else {
      progressed_.wait(lock);
    }
  }
  waiters_--;
  if (can_run()) worker_needed_.notify_one();
}

void Queue::run_next(std::unique_lock<std::mutex>& lock) {
  is_running_ = true;
  {
    const std::function<void()> task = std::move(tasks_.front());
    tasks_.pop_front();
    lock.unlock();
    try {
      const int64_t start = now();
      if (!has_faulted_) task();
      previous_task_ = {start, now() - start};
    } catch (const std::exception& failure) {
      fault_ = failure.what();
      has_faulted_ = true;
    }
  }
  lock.lock();
  is_running_ = false;
  finished_++;
  progressed_.notify_all();
}

}  // namespace freshet::backend::host
