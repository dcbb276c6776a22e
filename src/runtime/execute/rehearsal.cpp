// A merged kernel leaves some values as recipes, so the graphs after it differ from those after its
// calls run singly, and may need other merged kernels. While the compiler is at work, a loop's
// calls therefore leave the same recipes for a few turns. All that the loop will need is then
// compiled at once, and not one kernel after another.
#include "runtime/execute/executor.h"

namespace freshet::runtime {

using graph::kNone;
using graph::Use;

// Holds what the recipes will read, and what those that they read will.
void Executor::begin_rehearsal(const plan::Task& task) {
  for_each_unstored(task, [&](Value&, const graph::Node& node) {
    for (const Use& use : graph_->uses_of(node)) {
      if (use.reads != kNone) rehearsed_.push_back(Store::snapshot(values_[use.reads]));
    }
  });
}

void Executor::end_rehearsal(const plan::Task& task) {
  if (rehearsed_.empty()) return;
  if (!has_failures_) {
    for_each_unstored(task, [&](Value& value, const graph::Node& node) {
      binder_.free(value);
      store_.remember(value, *graph_, node, values_);
    });
  }
  drop_rehearsal();
}

bool Executor::drop_rehearsal() {
  const bool was_rehearsing = !rehearsed_.empty();
  for (; !rehearsed_.empty(); rehearsed_.pop_back()) {
    const uint32_t number = rehearsed_.back()->number;
    store_.release_snapshot(rehearsed_.back());
    binder_.free_if_spent(number);
  }
  return was_rehearsing;
}

}  // namespace freshet::runtime
