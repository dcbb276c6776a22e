// All that the runtime keeps for one device, behind one lock.
#pragma once

#include <memory>
#include <string>

#include "runtime/execute/queue.h"
#include "runtime/streams/downloads.h"
#include "runtime/streams/quiet_timer.h"

namespace freshet::runtime {

class Distributor;
class NanFinder;

// Never destroyed, since a static stream may outlive everything else.
class Engine {
 public:
  Engine(std::unique_ptr<backend::Device> opened, std::string_view its_backend,
         std::string_view device_name, PlanMode plan_mode);

  // After recording: flushes a full graph, or leaves it to the timer.
  __attribute__((always_inline)) void note_recorded() {
    if (distributor != nullptr) [[unlikely]]
      tell_distributor();
    note_change();
  }
  // The same after what may happen at different times on different ranks.
  __attribute__((always_inline)) void note_change() {
    if (queue.is_full()) {
      flush();
    } else if (mode == PlanMode::Auto && !queue.is_empty()) {
      timer.note_work();
    }
  }
  // A device that has faulted says so at the next wait, not here.
  void flush();
  // Lets go of the lock meanwhile. Throws Error if the device has faulted.
  void wait(Lock& lock, Epoch epoch);
  // The same until a small value has been written, which may be before its epoch is over.
  void wait_for_result(Lock& lock, const Value& value);
  // The mark for a stream that met this while it was waited for.
  MarkRef failed_wait(brook::BRerror code, std::string_view subject, const backend::Error& error);
  // For work outside the graph, which gets a second try if memory runs out.
  template <class Work>
  void with_room(Work&& work) {
    try {
      return work();
    } catch (const backend::OutOfMemory&) {
      flush();
      queue.make_room();
    }
    work();
  }

  // What this rank has of a value, whose calls are then in the queue: see Distributor.
  Value& at_hand(Value& value);
  // Before the value's own memory is used. All ranks do this together.
  void make_whole(Value& value);

  // Runs and waits for everything.
  void finish();
  // Before the process ends: lets what has started end, and stops what would start by itself.
  void quiesce();

  const std::unique_ptr<backend::Device> device;
  const std::string_view backend_name;
  const std::string name;  // for messages
  const backend::Traits traits;
  const PlanMode mode;

  Mutex mutex;
  Ledger ledger;
  Timeline timeline;
  Nodes<Stream> streams;
  Store store;
  Queue queue;
  Downloads downloads;
  QuietTimer timer;
  NanFinder* nan_finder = nullptr;     // if it has ever been asked for
  Distributor* distributor = nullptr;  // if its streams are split over ranks
  std::vector<bool> timed_calls_read;  // for each call under a freshet::Timer: was any output read?

  // Kept between calls, so that recording one allocates nothing.
  struct {
    std::vector<Binding> bindings;
    std::vector<graph::View> views;
    std::vector<Value*> copies;
    std::vector<ir::Resize> resizes;
  } scratch;

 private:
  void tell_distributor();
  void drain(Lock& lock);

  // A fault lasts, so every later wait meets it. It counts as one failure: on a stream, where the
  // program can ask about it, if it reaches any.
  MarkRef streamless_fault_;
  bool has_marked_a_wait_ = false;
};

}  // namespace freshet::runtime
