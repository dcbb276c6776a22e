#include "backend/host/workers.h"

#include <system_error>
#include <utility>

namespace freshet::backend::host {

Workers::~Workers() {
  {
    const std::lock_guard lock(mutex_);
    is_closing_ = true;
  }
  has_vacancy_.notify_all();
  for (std::thread& thread : threads_) thread.join();
}

void Workers::run(uint32_t size, const Job& job) {
  if (size <= 1) return job(0);

  hire(size - 1);
  std::unique_lock lock(mutex_);
  job_ = &job;
  joined_ = 0;
  vacancies_ = size - 1;
  lock.unlock();
  has_vacancy_.notify_all();

  perform(job, 0);

  lock.lock();
  vacancies_ = 0;
  is_idle_.wait(lock, [&] { return busy_ == 0; });
  if (failure_) std::rethrow_exception(std::exchange(failure_, nullptr));
}

void Workers::hire(size_t helpers) {
  try {
    while (threads_.size() < helpers) threads_.emplace_back(&Workers::serve, this);
  } catch (const std::system_error&) {
    // The process may have no more threads. Those that it has will do all the work.
  }
}

void Workers::serve() {
  std::unique_lock lock(mutex_);
  while (true) {
    has_vacancy_.wait(lock, [&] { return vacancies_ > 0 || is_closing_; });
    if (is_closing_) return;
    vacancies_--;
    busy_++;
    const uint32_t member = ++joined_;
    const Job& job = *job_;
    lock.unlock();
    perform(job, member);
    lock.lock();
    if (--busy_ == 0) is_idle_.notify_one();
  }
}

void Workers::perform(const Job& job, uint32_t member) {
  try {
    job(member);
  } catch (...) {
    const std::lock_guard lock(mutex_);
    failure_ = std::current_exception();
  }
}

}  // namespace freshet::backend::host
