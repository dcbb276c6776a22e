#include "runtime/execute/builders.h"

#include <algorithm>
#include <thread>
#include <tuple>
#include <utility>

namespace freshet::runtime {
namespace {

using backend::Effort;

constexpr std::chrono::milliseconds kGraceBeforeCompiling{100};
constexpr unsigned kMaxBuilders = 12;

}  // namespace

Builders::Builders()
    : max_threads_(std::clamp(std::thread::hardware_concurrency() * 3 / 4, 1U, kMaxBuilders)) {}

std::shared_ptr<Builders::Job> Builders::order(Make make, double worth, Effort effort) {
  const std::lock_guard lock(mutex_);
  if (is_stopped_) return nullptr;
  std::erase_if(threads_, [](const std::future<void>& thread) {
    return thread.wait_for(std::chrono::seconds(0)) == std::future_status::ready;
  });
  if (idle_ <= waiting_.size() && working_ < max_threads_) {
    threads_.push_back(std::async(std::launch::async, &Builders::work, this));
    working_++;
    idle_++;
  }
  const auto job = std::make_shared<Job>();
  job->make_ = std::move(make);
  job->worth_ = worth;
  job->effort_ = effort;
  job->due_ = std::chrono::steady_clock::now() + kGraceBeforeCompiling;
  waiting_.push_back(job);
  changed_.notify_all();
  return job;
}

void Builders::hurry(Job& job) {
  const std::lock_guard lock(mutex_);
  if (std::exchange(job.due_, {}) != decltype(job.due_){}) changed_.notify_all();
}

void Builders::settle(Job& job) {
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [&] {
    return job.is_done_ ||
           waiting_.remove_if([&](const auto& each) { return each.get() == &job; }) > 0;
  });
  job.is_done_ = true;
  changed_.notify_all();
}

void Builders::stop() {
  {
    const std::lock_guard lock(mutex_);
    is_stopped_ = true;
    changed_.notify_all();
  }
  threads_.clear();
  for (const auto& job : std::exchange(waiting_, {})) job->is_done_ = true;
}

void Builders::work() {
  const auto start_of = [](const auto& job) {
    return job->effort_ == Effort::Compile ? job->due_ : decltype(job->due_){};
  };
  std::unique_lock lock(mutex_);
  while (!waiting_.empty() && !is_stopped_) {
    const auto now = std::chrono::steady_clock::now();
    // Looking takes a fraction of the time of compiling.
    const auto next = std::ranges::min_element(waiting_, {}, [&](const auto& job) {
      return std::tuple(std::max(start_of(job), now), job->effort_, -job->worth_);
    });
    if (const auto start = start_of(*next); start > now) {
      changed_.wait_until(lock, start);
      continue;
    }
    const std::shared_ptr<Job> job = std::move(*next);
    waiting_.erase(next);
    idle_--;
    lock.unlock();
    try {
      job->program = job->make_(job->effort_);
    } catch (const std::exception& error) {
      job->failure = error.what();
    }
    lock.lock();
    idle_++;
    const Effort spent = std::exchange(job->effort_, Effort::Compile);
    if (spent == Effort::CacheOnly && job->program == nullptr && job->failure.empty()) {
      waiting_.push_back(job);
    } else {
      job->is_done_ = true;
    }
    changed_.notify_all();
  }
  working_--;
  idle_--;
}

}  // namespace freshet::runtime
