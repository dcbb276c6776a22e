// What the executor does when a launch fails, so that as little as possible is lost.
#include <algorithm>

#include "runtime/execute/executor.h"

namespace freshet::runtime {

using graph::kNone;
using graph::Node;
using graph::Use;
using plan::Task;

void Executor::unbind(Tasks tasks) {
  binder_.roll_back();
  for_each_member(tasks, [&](const Node& node) {
    if (binder_.has_readers()) binder_.uncount_reads(node);
    for (const Use& use : graph_->uses_of(node)) {
      if (!use.makes_value()) continue;
      Value& value = *values_[use.writes];
      value.recipe != nullptr ? store_.forget_recipe(value) : store_.free(value);
    }
  });
}

// Tries again with more memory, and then call by call. The tasks are not bound.
void Executor::recover(Tasks tasks, const std::exception& error) {
  if (options_.is_tentative) return fail(tasks, error.what());
  may_overlap_ = false;
  const bool lacks_memory = dynamic_cast<const backend::OutOfMemory*>(&error) != nullptr;
  if (lacks_memory && drop_rehearsal()) {
    run_together(tasks);
  } else if (lacks_memory && !is_second_try_ && room_.make()) {
    is_second_try_ = true;
    run_together(tasks);
    is_second_try_ = false;
  } else if (tasks.size() > 1) {
    for (const Task& task : tasks) run_alone(task);
  } else if (plan_->is_merged(tasks[0])) {
    run_singly(tasks[0]);
  } else if (lacks_memory && give_up_recipes_in_the_way(node_of(tasks[0]), error.what())) {
    run_alone(tasks[0]);
  } else {
    const Node& node = node_of(tasks[0]);
    const bool is_saved = put_back(tasks[0], error.what()) ||
                          (lacks_memory && move_instead_of_copying(node, error.what()));
    count_reads(tasks);
    if (!is_saved) fail(tasks, error.what());
    retire(tasks);
  }
}

// A call that was a recipe becomes one again, and only what asked for it fails.
bool Executor::put_back(const Task& task, const char* reason) {
  const Node& node = node_of(task);
  const std::span<const Use> uses = graph_->uses_of(node);
  const auto changes_an_input = [&](const Use& other) {
    return other.is_in_place() && std::ranges::count(uses, other.writes, &Use::reads) > 0;
  };
  if (std::ranges::count(options_.revived, task.node) == 0 ||
      std::ranges::any_of(graph_->uses, changes_an_input)) {
    return false;
  }
  for (const Use& use : uses) {
    if (use.makes_value()) store_.remember(*values_[use.writes], *graph_, node, values_);
  }
  has_failures_ = true;
  why_put_back_ = reason;
  return true;
}

bool Executor::reads_put_back_value(Tasks tasks) const {
  bool found = false;
  for_each_member(tasks, [&](const Node& node) {
    for (const Use& use : graph_->uses_of(node)) {
      found |= use.reads != kNone && values_[use.reads]->recipe != nullptr;
    }
  });
  return found;
}

// A stream is copied before it changes under a recipe. If the two do not fit, the recipe fails, as
// it would have if it had been stored at once.
bool Executor::move_instead_of_copying(const Node& node, const char* reason) {
  const std::span<const Use> uses = graph_->uses_of(node);
  if (!node.routine->is_copy() || uses[0].view != kNone || !uses[1].makes_value()) return false;
  Value& from = *values_[uses[0].reads];
  if (from.device.buffer == nullptr || !is_only_reader(node, uses[0].reads) ||
      !room_.give_up_recipes_of(from, reason)) {
    return false;
  }
  Value& to = *values_[uses[1].writes];
  store_.transfer(from, to);
  to.written = from.written;
  to.used = from.used;
  return true;
}

// Likewise for a write through a domain that was to be merged, and so has no copy of its own.
bool Executor::give_up_recipes_in_the_way(const Node& node, const char* reason) {
  return std::ranges::any_of(graph_->uses_of(node), [&](const Use& use) {
    return use.is_update() && graph_->is_partial(use) && is_only_reader(node, use.reads) &&
           room_.give_up_recipes_of(*values_[use.reads], reason);
  });
}

bool Executor::is_only_reader(const Node& node, uint32_t value) const {
  const auto own = std::ranges::count(graph_->uses_of(node), value, &Use::reads);
  return !binder_.has_readers() || plan_->readers[value] == own;
}

void Executor::fail(Tasks tasks, const char* reason) {
  has_failures_ = true;
  may_overlap_ = false;
  if (options_.is_tentative) return;
  for_each_member(tasks, [&](const Node& node) {
    const MarkRef mark = kernel_failure(node.routine->name, reason);
    why_marked_ = mark->message();
    for (const Use& use : graph_->uses_of(node)) {
      if (use.writes == kNone) continue;
      values_[use.writes]->marks.add(mark);
      // Zeros, rather than what the memory last held.
      if (use.reads == kNone) store_.free(*values_[use.writes]);
    }
  });
}

void Executor::pass_on_marks(const Node& node) {
  for (const Use& output : graph_->uses_of(node)) {
    for (const Use& input : graph_->uses_of(node)) {
      if (output.writes == kNone || input.reads == kNone) continue;
      values_[output.writes]->marks.inherit(values_[input.reads]->marks);
    }
  }
}

}  // namespace freshet::runtime
