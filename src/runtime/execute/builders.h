// Threads that look for merged kernels and compile them, while their calls run singly.
#pragma once

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <functional>
#include <future>
#include <list>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "backend/device.h"

namespace freshet::runtime {

// One thread at a time may call these.
class Builders {
 public:
  using Make = std::function<std::unique_ptr<backend::Program>(backend::Effort)>;

  class Job {
   public:
    bool is_done() const { return is_done_; }

    // Once it is done. Both are empty if it was given up.
    std::unique_ptr<backend::Program> program;
    std::string failure;

   private:
    friend class Builders;

    Make make_;
    double worth_ = 0;
    backend::Effort effort_ = backend::Effort::CacheOnly;  // of its next turn
    std::chrono::steady_clock::time_point due_;            // for the compiler
    std::atomic<bool> is_done_ = false;
  };

  Builders();
  ~Builders() { stop(); }

  // A job starts with that effort. It waits a little before it compiles, so that a program which is
  // about to end will not have to wait for it. The worthiest go first. Null once stopped.
  std::shared_ptr<Job> order(Make make, double worth, backend::Effort effort);
  // Ends that wait.
  void hurry(Job& job);
  // Returns when it is done, or given up because no thread had begun it.
  void settle(Job& job);
  // Settles all, for good.
  void stop();

 private:
  void work();

  size_t max_threads_;
  std::vector<std::future<void>> threads_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::list<std::shared_ptr<Job>> waiting_;
  size_t working_ = 0;  // threads
  size_t idle_ = 0;     // those of them with no job that is due
  bool is_stopped_ = false;
};

}  // namespace freshet::runtime
