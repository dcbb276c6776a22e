// Brings values to the host, now or in the background.
#pragma once

#include <condition_variable>
#include <deque>
#include <thread>
#include <vector>

#include "runtime/memory/value.h"
#include "runtime/process/mutex.h"

namespace freshet::runtime {

class Engine;
struct Stream;

// Functions that take the engine's lock let go of it while they wait.
class Downloads {
 public:
  explicit Downloads(Engine& engine) : engine_(engine) {}

  // A snapshot of what the stream held, which the download releases.
  struct Job {
    Stream* stream;
    Value* value;
    std::byte* to;
  };

  void run(Lock& lock, const Job& job);
  // Keeps the stream alive, and counts the job among its `downloads`, until it is done.
  void post(Lock& lock, const Job& job);
  // For the posted jobs of one stream, or with null of all.
  void wait(Lock& lock, const Stream* stream);

  // Before holding the lock for long: lets the courier start a job that is ready.
  void give_way(Lock& lock);
  void note_flush();

 private:
  void deliver(Lock& lock, const Job& job);
  void fetch_small(Value& value);
  void add_fetched(Value& value);
  void add_companions();
  bool can_start() const {
    return !is_running_ && !jobs_.empty() && !jobs_.front().value->is_pending;
  }
  void run_next(Lock& lock);
  void advance(Lock& lock);
  void serve();

  Engine& engine_;
  std::deque<Job> jobs_;  // the first may be running
  uint64_t posted_bytes_ = 0;
  bool is_running_ = false;
  std::condition_variable_any changed_;
  std::thread courier_;

  std::vector<backend::Piece> pieces_;
  std::vector<Value*> fetched_;      // by piece
  std::vector<Value*> passed_over_;  // results that no fetch has yet taken along
  uint32_t fetches_since_flush_ = 0;
};

}  // namespace freshet::runtime
