// What the executor does when a launch fails, so that as little as possible is lost.
#include <algorithm>

#include "runtime/execute/executor.h"

namespace freshet::runtime {

using plan::Access;
using plan::Call;
using plan::kNone;
using plan::Task;

void Executor::unbind(Tasks tasks) {
  binder_.roll_back();
  for_each_member(tasks, [&](const Call& call) {
    if (binder_.has_dead_values()) binder_.uncount_reads(call);
    for (const Access& access : window_->accesses_of(call)) {
      if (!access.makes_value()) continue;
      Value& value = *values_[access.writes];
      value.recipe != nullptr ? store_.forget_recipe(value) : store_.free(value);
    }
  });
}

// Tries again with more memory, and then call by call. The tasks are not bound.
void Executor::recover(Tasks tasks, const std::exception& error) {
  may_overlap_ = false;
  const bool lacks_memory = dynamic_cast<const backend::OutOfMemory*>(&error) != nullptr;
  if (lacks_memory && !is_second_try_ && room_.make()) {
    is_second_try_ = true;
    run_together(tasks);
    is_second_try_ = false;
  } else if (tasks.size() > 1) {
    for (const Task& task : tasks) run_alone(task);
  } else if (is_merged(tasks[0])) {
    run_singly(tasks[0]);
  } else {
    const Call& call = call_of(tasks[0]);
    const bool is_saved = put_back(tasks[0], error.what()) ||
                          (lacks_memory && move_instead_of_copying(call, error.what()));
    count_reads(tasks);
    if (!is_saved) fail(tasks, error.what());
    retire(tasks);
  }
}

// A call that was a recipe becomes one again, and only what asked for it fails.
bool Executor::put_back(const Task& task, const char* reason) {
  const Call& call = call_of(task);
  const std::span<const Access> accesses = window_->accesses_of(call);
  const auto changes_an_input = [&](const Access& other) {
    return other.is_in_place() && std::ranges::count(accesses, other.writes, &Access::reads) > 0;
  };
  if (std::ranges::count(revived_, task.call) == 0 ||
      std::ranges::any_of(window_->accesses, changes_an_input)) {
    return false;
  }
  for (const Access& access : accesses) {
    if (access.makes_value()) store_.remember(*values_[access.writes], *window_, call, values_);
  }
  has_failures_ = true;
  why_put_back_ = reason;
  return true;
}

bool Executor::reads_put_back_value(Tasks tasks) const {
  bool found = false;
  for_each_member(tasks, [&](const Call& call) {
    for (const Access& access : window_->accesses_of(call)) {
      found |= access.reads != kNone && values_[access.reads]->recipe != nullptr;
    }
  });
  return found;
}

// A stream is copied before it changes under a recipe. If the two do not fit, the recipe fails, as
// it would have if it had been stored at once.
bool Executor::move_instead_of_copying(const Call& call, const char* reason) {
  const std::span<const Access> accesses = window_->accesses_of(call);
  if (!call.routine->is_copy() || accesses[0].box != kNone || !accesses[1].makes_value())
    return false;
  Value& from = *values_[accesses[0].reads];
  if (from.device.buffer == nullptr ||
      std::ranges::count(window_->accesses, accesses[0].reads, &Access::reads) > 1 ||
      !room_.give_up_recipes_of(from, reason)) {
    return false;
  }
  Value& to = *values_[accesses[1].writes];
  store_.transfer(from, to);
  to.written = from.written;
  to.used = from.used;
  return true;
}

void Executor::fail(Tasks tasks, const char* reason) {
  has_failures_ = true;
  may_overlap_ = false;
  for_each_member(tasks, [&](const Call& call) {
    const MarkRef mark = kernel_failure(call.routine->name, reason);
    for (const Access& access : window_->accesses_of(call)) {
      if (access.writes == kNone) continue;
      values_[access.writes]->marks.add(mark);
      // Zeros, rather than what the memory last held.
      if (access.reads == kNone) store_.free(*values_[access.writes]);
    }
  });
}

void Executor::pass_on_marks(const Call& call) {
  for (const Access& output : window_->accesses_of(call)) {
    for (const Access& input : window_->accesses_of(call)) {
      if (output.writes == kNone || input.reads == kNone) continue;
      values_[output.writes]->marks.inherit(values_[input.reads]->marks);
    }
  }
}

}  // namespace freshet::runtime
