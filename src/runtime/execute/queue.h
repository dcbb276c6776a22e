// The one path by which calls reach a device: recorded in a window, planned, and run.
#pragma once

#include <span>
#include <vector>

#include "plan/planner.h"
#include "runtime/execute/executor.h"
#include "runtime/execute/scatter_watch.h"
#include "runtime/process/settings.h"

namespace freshet::runtime {

class Queue {
 public:
  // Independent calls gain nothing from a longer window, and cost half as much while their values
  // are still in the processor's cache.
  static constexpr size_t kMaxLooseCalls = 1024;

  Queue(backend::Device& device, PlanMode mode, Timeline& timeline, Store& store, Ledger& ledger);

  // The window holds each value until the flush. An input that is a recipe is recorded again first.
  void record(const plan::Routine& routine, const plan::Shape& space, std::span<const Use> uses,
              std::span<const std::byte> scalars);
  // The same in steps, if no input is a recipe: a call, and then each of its operands in order.
  // Returns the room for its scalars.
  std::byte* begin_call(const plan::Routine& routine, const plan::Shape& space);
  void add_input(Value& value, bool is_congruent);
  void add_output(Value& value);  // of the call's shape, and wholly overwritten
  void add(const Use& use);
  // A new value with the contents and errors of a box of another, or of all of it.
  Value* record_copy(Value& from, const plan::Box* box);

  bool is_empty() const { return window_.calls.empty(); }
  // By the count of its calls, or by the memory that only it and recipes keep alive.
  bool is_full() const {
    return window_.calls.size() >= (window_.is_loose ? max_loose_calls_ : max_calls_) ||
           window_.large_calls >= max_large_calls_ || small_bytes_ > kMaxSmallBytes ||
           holds_too_much();
  }

  // Whether calls may go to the open batch instead.
  bool can_be_bypassed() const { return takes_bound_steps_ && is_empty(); }
  // Launches its steps, whose kernels index `routines`. False, with nothing done, if that takes
  // more than code that is loaded. Throws Error.
  bool launch_bound(std::span<const plan::Routine* const> routines, std::span<plan::Step> steps,
                    std::span<Value* const> results, uint64_t result_bytes);

  // Makes sure that the next flush stores the value. False if it needs no flush.
  bool demand(Value& value);
  void flush();
  // Runs the value's recipe, and the window with it.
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
  void stop_background_work() { programs_.stop_background_work(); }

 private:
  static constexpr uint64_t kMaxSmallBytes = 128 << 20;  // a level of a batch exists all at once
  static constexpr uint64_t kMaxUnnamedBytes = 128 << 20;

  bool holds_too_much() const {
    return ledger_.stored_bytes > ledger_.live_bytes + kMaxUnnamedBytes;
  }
  uint32_t number(Value& value);
  uint32_t number_read(Value& value);
  uint32_t number_written(Value& value, bool is_new);
  void append(const plan::Routine& routine, const plan::Shape& space, std::span<const Use> uses,
              std::span<const std::byte> scalars);
  void find_fates();
  void revive(Value& value);
  void run_window();

  Timeline& timeline_;
  Store& store_;
  Ledger& ledger_;
  size_t max_calls_;
  size_t max_loose_calls_;
  size_t max_large_calls_;
  bool has_own_memory_;
  bool takes_bound_steps_;

  plan::Window window_;
  std::vector<Value*> values_;     // by number
  std::vector<uint32_t> revived_;  // calls
  uint64_t small_bytes_ = 0;
  bool is_call_small_ = false;  // the latest
  std::vector<Value*> recent_results_;

  plan::Planner planner_;
  Binder binder_;
  Programs programs_;
  Room room_;
  Executor executor_;
  ScatterWatch scatter_watch_;
};

inline uint32_t Queue::number(Value& value) {
  if (value.number == plan::kNone) {
    value.number = values_.size();
    value.references++;
    values_.push_back(&value);
  }
  return value.number;
}

inline uint32_t Queue::number_read(Value& value) {
  if (value.is_pending) {
    window_.is_loose = false;
  } else if (value.is_worth_storing) {
    value.was_wanted = true;
  }
  return number(value);
}

inline uint32_t Queue::number_written(Value& value, bool is_new) {
  value.is_pending = true;
  if (is_new && (is_call_small_ || value.is_small())) small_bytes_ += value.bytes;
  return number(value);
}

inline std::byte* Queue::begin_call(const plan::Routine& routine, const plan::Shape& space) {
  const size_t first_scalar = window_.scalars.size();
  window_.calls.push_back({&routine, space, static_cast<uint32_t>(window_.accesses.size()),
                           static_cast<uint32_t>(first_scalar)});
  if (routine.scalar_bytes != 0) window_.scalars.resize(first_scalar + routine.scalar_bytes);
  is_call_small_ = routine.is_batchable(space);
  if (!is_call_small_) window_.large_calls++;
  return window_.scalars.data() + first_scalar;
}

inline void Queue::add_input(Value& value, bool is_congruent) {
  window_.accesses.push_back({.reads = number_read(value), .is_congruent = is_congruent});
}

inline void Queue::add_output(Value& value) {
  window_.accesses.push_back({.writes = number_written(value, true), .is_congruent = true});
}

}  // namespace freshet::runtime
