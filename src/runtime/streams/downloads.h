// Brings values to the host, now or in the background.
#pragma once

#include <condition_variable>
#include <deque>
#include <map>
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

  struct Job {
    Stream* stream;  // null for a reduction's variable
    Value* value;    // a snapshot of what the stream held, which the download releases
    std::byte* to;
    // For a program's own write: the object that owns the memory, or else that memory. A spoiled
    // value then does not arrive as data.
    const void* owner = nullptr;
    bool is_posted = false;
  };

  // Returns the errors of the value.
  Marks run(Lock& lock, const Job& job);
  // Counts the job among the stream's `downloads` until it is done. A failure is printed at once,
  // and kept for the next wait.
  void post(Lock& lock, const Job& job);
  // These two are for the posted jobs of one stream, or with null of all.
  void wait(Lock& lock, const Stream* stream);
  // Marks the streams with the failures of those that are done, and raises them.
  void hand_over_failures(Stream* stream);
  bool has_failures() const { return !failures_.empty(); }
  // Before the stream is destroyed: waits for its jobs.
  void let_go_of(Lock& lock, Stream& stream);

  // Before holding the lock for long: lets the courier start a job that is ready.
  void give_way(Lock& lock);
  void note_flush();

 private:
  Marks deliver(Lock& lock, const Job& job);
  Value* result_run_ahead(Value& value);
  void copy_to_host(Lock& lock, const Job& job);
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
  // Not yet on the streams, where the next overwrite would drop them. Null has those of the dead.
  std::map<Stream*, Marks> failures_;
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
