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
  // The same, if no input is a recipe.
  void append(const plan::Routine& routine, const plan::Shape& space, std::span<const Use> uses,
              std::span<const std::byte> scalars);
  // A new value with the contents and errors of a box of another, or of all of it.
  Value* record_copy(Value& from, const plan::Box* box);

  bool is_empty() const { return window_.calls.empty(); }
  // By the count of its calls, or by the memory that only it and recipes keep alive.
  bool is_full() const {
    return window_.calls.size() >= (window_.is_loose ? max_loose_calls_ : max_calls_) ||
           large_calls_ >= max_large_calls_ || small_bytes_ > kMaxSmallBytes || holds_too_much();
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
  void revive(Value& value);
  void run_window();

  Timeline& timeline_;
  Store& store_;
  Ledger& ledger_;
  size_t max_calls_;
  size_t max_loose_calls_;
  size_t max_large_calls_;
  bool has_own_memory_;

  plan::Window window_;
  std::vector<Value*> values_;  // by number
  uint64_t small_bytes_ = 0;
  size_t large_calls_ = 0;
  std::vector<Value*> recent_results_;

  plan::Planner planner_;
  Binder binder_;
  Programs programs_;
  Executor executor_;
};

inline uint32_t Queue::number(Value& value) {
  if (value.number == plan::kNone) {
    value.number = values_.size();
    value.references++;
    values_.push_back(&value);
  }
  return value.number;
}

inline void Queue::append(const plan::Routine& routine, const plan::Shape& space,
                          std::span<const Use> uses, std::span<const std::byte> scalars) {
  window_.calls.push_back({&routine, space, static_cast<uint32_t>(window_.accesses.size()),
                           static_cast<uint32_t>(window_.scalars.size())});
  if (!scalars.empty())
    window_.scalars.insert(window_.scalars.end(), scalars.begin(), scalars.end());
  for (const auto [reads, writes, box, is_congruent] : uses) {
    plan::Access& access = window_.accesses.emplace_back();
    access.is_congruent = is_congruent;
    if (reads != nullptr) {
      const bool is_contested =
          writes != nullptr && (writes == reads || reads->number != plan::kNone);
      if (reads->is_pending || is_contested) window_.is_loose = false;
      if (reads->is_worth_storing && !reads->is_pending) reads->was_wanted = true;
      access.reads = number(*reads);
    }
    if (writes != nullptr) {
      access.writes = number(*writes);
      writes->is_pending = true;
      if (writes != reads && (writes->is_small() || routine.is_batchable(space))) {
        small_bytes_ += writes->bytes;
      }
    }
    if (box != nullptr) {
      access.box = window_.boxes.size();
      window_.boxes.push_back(*box);
    }
  }
  if (!routine.is_batchable(space)) large_calls_++;
}

}  // namespace freshet::runtime
