// The one path by which calls reach a device: recorded in a window, planned, and run.
#pragma once

#include <span>
#include <vector>

#include "plan/planner.h"
#include "runtime/executor.h"
#include "runtime/settings.h"

namespace freshet::runtime {

class Queue {
 public:
  Queue(backend::Device& device, PlanMode mode, Timeline& timeline, Store& store, Ledger& ledger);

  // The window holds each value until the flush. An input that is a recipe is recorded again first.
  void record(const plan::Routine& routine, const plan::Shape& space, std::span<const Use> uses,
              std::span<const std::byte> scalars);
  // A new value with the contents and errors of a box of another, or of all of it.
  Value* record_copy(Value& from, const plan::Box* box);

  bool is_empty() const { return window_.calls.empty(); }
  // By the count of its calls, or by the memory that only it and recipes keep alive.
  bool is_full() const {
    return window_.calls.size() >= (window_.is_loose ? max_loose_calls_ : max_calls_) ||
           small_bytes_ > kMaxSmallBytes || holds_too_much();
  }

  // Makes sure that the next flush stores the value. False if it needs no flush.
  bool demand(Value& value);
  void flush();
  // Queues a fill if the value is all zeros and has no memory.
  void materialise(Value& value);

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
  void append(const plan::Routine& routine, const plan::Shape& space, std::span<const Use> uses,
              std::span<const std::byte> scalars);
  void revive(Value& value);
  void run_window();

  Timeline& timeline_;
  Store& store_;
  Ledger& ledger_;
  size_t max_calls_;
  size_t max_loose_calls_;
  bool has_own_memory_;

  plan::Window window_;
  std::vector<Value*> values_;  // by number
  uint64_t small_bytes_ = 0;
  std::vector<Value*> recent_results_;

  plan::Planner planner_;
  Binder binder_;
  Programs programs_;
  Executor executor_;
};

}  // namespace freshet::runtime
