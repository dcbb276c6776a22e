// Threads that stay around to help with one job at a time.
#pragma once

#include <condition_variable>
#include <cstdint>
#include <exception>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

namespace freshet::backend::host {

class Workers {
 public:
  using Job = std::function<void(uint32_t member)>;

  ~Workers();

  // Runs the job as member 0 on this thread, and as members up to `size` on the workers. A thread
  // that wakes after member 0 has finished is left out, so members must share out the work as they
  // go. Returns when all are done, and throws what any of them threw. One call at a time.
  void run(uint32_t size, const Job& job);

 private:
  void hire(size_t helpers);
  void serve();
  void perform(const Job& job, uint32_t member);

  std::mutex mutex_;
  std::condition_variable has_vacancy_;
  std::condition_variable is_idle_;
  const Job* job_ = nullptr;
  uint32_t joined_ = 0;
  uint32_t vacancies_ = 0;
  uint32_t busy_ = 0;
  bool is_closing_ = false;
  std::exception_ptr failure_;
  std::vector<std::thread> threads_;
};

}  // namespace freshet::backend::host
