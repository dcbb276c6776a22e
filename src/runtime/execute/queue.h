// The one way by which calls reach a device: recorded in a graph, planned, and replayed.
#pragma once

#include <span>
#include <vector>

#include "plan/batching.h"
#include "plan/cache.h"
#include "runtime/execute/executor.h"
#include "runtime/execute/foresight.h"
#include "runtime/execute/scatter_watch.h"
#include "runtime/process/settings.h"

namespace freshet::runtime {

class Queue {
 public:
  Queue(backend::Device& device, PlanMode mode, Timeline& timeline, Store& store, Ledger& ledger);

  // The graph holds each value until the flush. No input may be a recipe: `demand` it first.
  // Returns the room for the call's scalars.
  std::byte* record(const graph::Routine& routine, const plan::Shape& space,
                    std::span<const Binding> bindings);
  // The same in parts: the node, and then a use for each of its routine's ports.
  std::byte* add_node(const graph::Routine& routine, const plan::Shape& space);
  void add_use(Binding binding);
  // Copies a box of a value, or all of it, to a new value.
  Value* record_copy(Value& from, const ir::Box* box);
  // Copies a box of one value into a box of another. `to` is made from `old`, or is it.
  void record_patch(Value& from, const ir::Box& source, Value& old, Value& to,
                    const ir::Box& target);

  bool is_empty() const { return graph_.nodes.empty(); }
  // At the end of a period of the host's loop, once there are enough calls. Or by the memory that
  // only the graph and recipes keep alive.
  bool is_full() {
    return (graph_.nodes.size() >= next_look_ && ends_here()) || small_bytes_ > kMaxSmallBytes ||
           holds_too_much();
  }
  // For a slow host: makes it full after a few more periods.
  void hurry();

  // Makes sure that the next flush stores the value. False if it needs no flush.
  bool demand(Value& value);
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
  uint32_t number(Value& value);
  void revive(Value& value);
  plan::Cache::Found find_plan();
  void run();
  void clear();

  Timeline& timeline_;
  Store& store_;
  Ledger& ledger_;
  bool merges_;
  bool follows_periods_;
  bool has_own_memory_;

  graph::Graph graph_;
  std::vector<Value*> values_;     // by number
  std::vector<uint32_t> revived_;  // nodes
  size_t large_calls_ = 0;         // those that are not batchable
  uint64_t small_bytes_ = 0;
  bool last_is_small_ = false;  // the node
  bool is_loose_ = true;        // no call depends on another
  size_t next_look_ = 0;        // the number of calls at which it may be full
  bool has_period_ = false;     // and then it is
  std::vector<Value*> recent_results_;

  Foresight foresight_;
  plan::Cache plans_;
  Binder binder_;
  Programs programs_;
  Room room_;
  Executor executor_;
  ScatterWatch scatter_watch_;
};

__attribute__((always_inline)) inline uint32_t Queue::number(Value& value) {
  if (value.number == graph::kNone) {
    value.number = values_.size();
    value.references++;
    foresight_.note(value.number, value);
    values_.push_back(&value);
  }
  return value.number;
}

inline std::byte* Queue::add_node(const graph::Routine& routine, const plan::Shape& space) {
  const auto first_word = static_cast<uint32_t>(graph_.scalars.size());
  graph_.nodes.push_back({&routine, space, static_cast<uint32_t>(graph_.uses.size()), first_word});
  last_is_small_ = plan::is_batchable(routine, space);
  large_calls_ += last_is_small_ ? 0 : 1;
  if (routine.scalar_words != 0) graph_.scalars.resize(first_word + routine.scalar_words);
  if (ledger_.profiler != nullptr) note_recorded(routine);
  return reinterpret_cast<std::byte*>(graph_.scalars.data() + first_word);
}

// Inlined, so that a caller pays only for the kind of use that it has.
__attribute__((always_inline)) inline void Queue::add_use(Binding binding) {
  const auto [reads, writes, view] = binding;
  graph::Use& use = graph_.uses.emplace_back();
  if (reads != nullptr) {
    // It takes a plan to tell whether an update may have the old value's memory.
    if (reads->is_pending || writes != nullptr) is_loose_ = false;
    if (reads->is_worth_storing && !reads->is_pending) reads->was_wanted = true;
    use.reads = number(*reads);
  }
  if (writes != nullptr) {
    const bool is_patch = reads != nullptr && (view != nullptr || writes == reads);
    if (!is_patch && (last_is_small_ || writes->is_small())) small_bytes_ += writes->bytes;
    writes->is_pending = true;
    use.writes = number(*writes);
  }
  if (view != nullptr) {
    use.view = graph_.views.size();
    graph_.views.push_back(*view);
  }
}

}  // namespace freshet::runtime
