#include "runtime/execute/window.h"

#include <utility>

#include "support/numbers.h"

namespace freshet::runtime {

uint32_t Window::number(Value& value) {
  if (value.window_number == graph::kNone) {
    value.window_number = values.size();
    value.references++;
    values.push_back(&value);
    is_made_.push_back(false);
    // Another library may change its memory, or take it back, as soon as the call has returned.
    is_urgent_ |= value.is_shared || value.stays_whole;
  }
  return value.window_number;
}

std::byte* Window::record(const graph::Routine& routine, const plan::Shape& space,
                          std::span<const Binding> bindings) {
  const auto first_word = static_cast<uint32_t>(graph.scalars.size());
  graph.nodes.push_back({&routine, space, static_cast<uint32_t>(graph.uses.size()), first_word});
  graph.scalars.resize(first_word + routine.scalar_words);
  is_urgent_ |= routine.can_fail;
  for (const auto& [reads, writes, view] : bindings) {
    graph::Use& use = graph.uses.emplace_back();
    if (reads != nullptr) {
      use.reads = number(*reads);
      // Its stream must learn in time that a recipe was not enough.
      const Value* part = reads->spread != nullptr ? reads->spread->part : nullptr;
      reads->is_worth_storing |= part != nullptr && part->recipe != nullptr;
      reads->was_wanted |= !reads->is_pending;
    }
    if (writes != nullptr) use.writes = number(*writes);
    if (use.makes_value()) writes->is_pending = is_made_[use.writes] = true;
    if (view != nullptr) {
      use.view = graph.views.size();
      graph.views.push_back(*view);
    }
  }
  // A whole number of stages, so that the next window is like this one.
  if (graph.nodes.size() == kUsualCalls) {
    constexpr size_t kMaxStagedPeriod = 32;
    constexpr size_t kPeriodsTogether = 48;
    const size_t period = std::max<size_t>(period_of(graph), 1);
    end_ = round_up(kUsualCalls, period * (period <= kMaxStagedPeriod ? kPeriodsTogether : 1));
  }
  return reinterpret_cast<std::byte*>(graph.scalars.data() + first_word);
}

graph::Graph Window::close(std::vector<Value*>& its_values) {
  for (Value* value : values) {
    if (owes(*value)) value->is_pending = false;
    value->window_number = graph::kNone;
  }
  its_values = std::exchange(values, {});
  is_made_.clear();
  end_ = kUsualCalls;
  is_urgent_ = false;
  return std::exchange(graph, {});
}

}  // namespace freshet::runtime
