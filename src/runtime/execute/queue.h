// The one way by which calls reach a device: recorded in a graph, planned, and replayed.
#pragma once

#include <functional>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

#include "plan/batching.h"
#include "plan/cache.h"
#include "runtime/execute/ahead.h"
#include "runtime/execute/executor.h"
#include "runtime/execute/replay.h"
#include "runtime/execute/scatter_watch.h"
#include "runtime/process/settings.h"

namespace freshet::runtime {

class Window;

class Queue {
 public:
  Queue(backend::Device& device, PlanMode mode, Timeline& timeline, Store& store, Ledger& ledger);

  // The graph holds each value until the flush. No input may be a recipe: `demand` it first.
  // Returns the room for the call's scalars.
  std::byte* record(const graph::Routine& routine, const plan::Shape& space,
                    std::span<const Binding> bindings);
  // Copies a box of a value, or all of it, to a new value.
  Value* record_copy(Value& from, const ir::Box* box);
  // Copies a box of one value into a box of another. `to` is made from `old`, or is it.
  void record_patch(Value& from, const ir::Box& source, Value& old, Value& to,
                    const ir::Box& target);

  // On ranks, all three record in a window instead, and only this rank's share comes back here.
  // `end_job` is told of a call that has failed, and does not return.
  void divert_to(Window& window, std::function<void(std::string_view)> end_job);
  std::byte* record_here(const graph::Routine& routine, const plan::Shape& space,
                         std::span<const Binding> bindings);
  // Of all of a value that this rank has whole.
  Value* record_copy_here(Value& from);

  // In place of recording, a call may follow a script.
  Replay& replay() { return replay_; }
  bool may_replay() const {
    return is_empty() && replay_.has_scripts() && scatter_watch_.is_idle();
  }
  // Makes an ordinary graph of the calls so far.
  void stop_replaying(bool has_diverged);

  bool is_empty() const { return graph_.nodes.empty() && !replay_.is_under_way(); }
  // At the end of a period of the host's loop, once there are enough calls. Or by the memory that
  // only the graph and recipes keep alive.
  bool is_full() {
    if (replay_.is_under_way()) return replay_.is_complete() && replay_.script().was_full;
    return (graph_.nodes.size() >= next_look_ && ends_here()) || small_bytes_ > kMaxSmallBytes ||
           (holds_too_much() && !ahead_.is_ahead_of(graph_.nodes.size()));
  }
  // For a slow host: makes it full after a few more periods.
  void hurry();

  // Makes sure that the next flush stores the value. False if it needs no flush.
  bool demand(Value& value);
  // For a recipe that a call is about to read by position, and so may fuse with.
  void provide(Value& value);
  // For a host that waits for this pending value: one with the same contents that needs no flush,
  // if the queue has run ahead or now does. Otherwise null.
  Value* run_ahead(Value& awaited);
  void flush();
  // Runs the value's recipe, and the graph with it.
  void try_to_store(Value& value);
  // After it was demanded and flushed. Throws Error if its recipe could not be run.
  void require_computed(const Value& value) const;
  // Queues a fill if the value is all zeros and has no memory.
  void materialise(Value& value);
  // Queues a fill or an upload, unless the value is in the device's memory. It must not be pending.
  void place_on_device(Value& value);

  bool make_room() { return room_.make(); }
  ScatterWatch& scatter_watch() { return scatter_watch_; }

  // Small values that recent flushes left on the device alone, some of which may since have died.
  std::vector<Value*>& recent_results() { return recent_results_; }
  // Waits, and drops every plan and program, so that routines may be destroyed. The graph is empty.
  void forget_code();
  void stop_background_work() { programs_.stop_background_work(); }

 private:
  static constexpr uint64_t kMaxSmallBytes = 128 << 20;  // a level of a batch exists all at once
  static constexpr uint64_t kMaxUnnamedBytes = 128 << 20;

  bool holds_too_much() const {
    return ledger_.stored_bytes > ledger_.live_bytes + kMaxUnnamedBytes;
  }
  __attribute__((cold)) void note_recorded(const graph::Routine& routine) const;
  bool ends_here();
  __attribute__((cold)) void start_early();
  void end_after_turns(size_t least_calls, size_t period, size_t turns);
  uint32_t number(Value& value);
  void revive(Value& value);
  std::byte* add_node(const graph::Routine& routine, const plan::Shape& space);
  void add_use(Binding binding);
  plan::Cache::Found find_plan();
  plan::Cache::Found plan_for(const graph::Graph& graph);
  bool execute(const plan::Cache::Found& found, const graph::Graph& graph,
               std::vector<Value*>& values, const Executor::Options& options);
  bool run_twins();
  bool run_script();
  void run();
  void note_result(Value& value);
  void clear();

  Timeline& timeline_;
  Store& store_;
  Ledger& ledger_;
  bool merges_;
  bool follows_periods_;
  bool has_own_memory_;

  Window* window_ = nullptr;
  std::function<void(std::string_view)> end_job_;

  graph::Graph graph_;
  std::vector<Value*> values_;     // by number
  std::vector<uint32_t> revived_;  // nodes
  size_t large_calls_ = 0;         // those that are not batchable
  uint64_t small_bytes_ = 0;
  bool last_is_small_ = false;  // the node
  bool is_loose_ = true;        // no call depends on another
  size_t next_look_ = 0;        // the number of calls at which it may be full
  bool has_period_ = false;     // and then it is
  bool was_full_ = false;       // when it last ran
  std::vector<Value*> recent_results_;

  Replay replay_;
  Ahead ahead_;
  plan::Cache plans_;
  Binder binder_;
  Programs programs_;
  Room room_;
  Executor executor_;
  ScatterWatch scatter_watch_;
};

}  // namespace freshet::runtime
