#include "runtime/execute/queue.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "graph/print.h"
#include "plan/planner.h"
#include "plan/runs.h"
#include "runtime/process/large_stack.h"
#include "runtime/profile/profiler.h"
#include "support/numbers.h"

namespace freshet::runtime {
namespace {

using graph::kNone;

constexpr size_t kMaxCalls = 65536;
// Enough to keep the device busy while the next are recorded, and few enough that their values
// are still in the processor's cache when they run.
constexpr size_t kEnoughCalls = 960;
// Every depth of sweep divides the first, and the common ones the second.
constexpr size_t kPeriodsTogether = 96;
constexpr size_t kHurriedPeriodsTogether = 24;
constexpr size_t kMaxSweptPeriod = 32;

plan::Target target_of(const backend::Device& device, bool merges) {
  return {device.traits().max_operands, device.traits().max_scalar_bytes,
          [&device](const plan::Group& group) { return device.estimate(group); }, merges,
          profile::is_requested()};
}

graph::Fate fate_of(const Value* value) {
  if (value->references == 1) return graph::Fate::Dead;
  if (value->is_worth_storing && value->is_shared) return graph::Fate::Shared;
  return value->is_demanded || value->is_worth_storing ? graph::Fate::Demanded : graph::Fate::Live;
}

}  // namespace

Queue::Queue(backend::Device& device, PlanMode mode, Timeline& timeline, Store& store,
             Ledger& ledger)
    : timeline_(timeline),
      store_(store),
      ledger_(ledger),
      merges_(mode != PlanMode::Off && !device.traits().is_interpreter),
      follows_periods_(merges_ && mode == PlanMode::Auto),
      has_own_memory_(device.traits().host_memory != backend::HostMemory::Unified),
      plans_(target_of(device, merges_)),
      binder_(device, timeline, store, ledger),
      programs_(device, mode == PlanMode::Always),
      room_(device, timeline, store, ledger),
      executor_(device, binder_, programs_, room_, store, ledger),
      scatter_watch_(device, timeline, graph_, values_) {
  clear();
}

void Queue::note_recorded(const graph::Routine& routine) const {
  ledger_.profiler->merges.note_recorded(routine);
}

std::byte* Queue::record(const graph::Routine& routine, const plan::Shape& space,
                         std::span<const Binding> bindings) {
  std::byte* scalars = add_node(routine, space);
  for (const Binding& binding : bindings) add_use(binding);
  return scalars;
}

Value* Queue::record_copy(Value& from, const ir::Box* box) {
  Value* copy = store_.make(box != nullptr ? box->shape : from.shape, from.element_bytes);
  copy->marks.inherit(from.marks);
  Value& source = from.contents();
  if (source.recipe != nullptr) demand(source);
  const graph::View view{box != nullptr ? *box : ir::Box(), from.shape.extents};
  const std::array bindings = {Binding{&source, nullptr, box != nullptr ? &view : nullptr},
                               Binding{.writes = copy}};
  record(graph::Routine::copy(), copy->shape, bindings);
  return copy;
}

void Queue::record_patch(Value& from, const ir::Box& source, Value& old, Value& to,
                         const ir::Box& target) {
  to.marks.inherit(from.marks);
  const std::array views = {graph::View{source, from.shape.extents},
                            graph::View{target, old.shape.extents}};
  const std::array bindings = {
      Binding{&from.contents(), nullptr, views[0].is_whole() ? nullptr : views.data()},
      Binding{&old.contents(), &to, &views[1]}};
  for (const Binding& binding : bindings) {
    if (binding.reads->recipe != nullptr) demand(*binding.reads);
  }
  record(graph::Routine::copy(), target.shape, bindings);
}

// Graphs that end at the same place in a loop are equal, and so share a plan.
bool Queue::ends_here() {
  const size_t calls = graph_.nodes.size();
  if (!follows_periods_ || has_period_ || (is_loose_ && large_calls_ == 0)) return true;
  if (const size_t period = period_of(graph_)) {
    has_period_ = true;
    next_look_ = round_up(calls, period * (period <= kMaxSweptPeriod ? kPeriodsTogether : 1));
    return calls == next_look_;
  }
  next_look_ = calls + kEnoughCalls;
  return large_calls_ >= kEnoughCalls / 2 || calls >= kMaxCalls;
}

void Queue::hurry() {
  const size_t period = has_period_ ? 0 : period_of(graph_);
  if (period == 0) return;
  has_period_ = true;
  next_look_ = round_up(graph_.nodes.size() + 1,
                        period * (period <= kMaxSweptPeriod ? kHurriedPeriodsTogether : 1));
}

void Queue::revive(Value& value) {
  const Recipe& recipe = *value.recipe;
  std::vector<Binding> bindings = recipe.bindings;
  std::vector<Value*> unwanted;
  for (size_t i = 0; i < bindings.size(); i++) {
    Binding& binding = bindings[i];
    if (binding.reads != nullptr && binding.reads->recipe != nullptr) revive(*binding.reads);
    const graph::Port& port = recipe.routine->ports[i];
    if (port.usage.writes && binding.writes == nullptr) {
      const plan::Shape shape =
          binding.view != nullptr ? binding.view->whole_shape() : recipe.space;
      binding.writes = unwanted.emplace_back(store_.make(shape, port.element_bytes));
    }
  }
  is_loose_ = false;  // its inputs may be older values that a call has since updated
  revived_.push_back(graph_.nodes.size());
  std::ranges::copy(std::as_bytes(std::span(recipe.scalars)),
                    record(*recipe.routine, recipe.space, bindings));
  for (Value* output : unwanted) store_.release(output);
  store_.forget_recipe(value);
}

bool Queue::demand(Value& value) {
  if (value.recipe != nullptr) {
    revive(value);
    value.is_worth_storing = true;
  }
  value.was_wanted = true;
  value.is_demanded = value.is_pending;
  return value.is_pending;
}

void Queue::flush() {
  run();
  if (!holds_too_much()) return;
  // Recipes pin their inputs; stored, they would take less.
  for (Value* value : store_.recipe_values()) {
    if (value->recipe != nullptr && value->references > value->snapshots) demand(value->contents());
  }
  run();
}

void Queue::try_to_store(Value& value) {
  demand(value);
  try {
    run();
  } catch (const backend::Error&) {
    // Faults are sticky.
  }
}

void Queue::require_computed(const Value& value) const {
  if (value.recipe != nullptr) throw backend::Error(executor_.why_put_back());
}

plan::Cache::Found Queue::find_plan() {
  const bool has_dead_values = store_.take_orphans();
  const bool is_one_launch = is_loose_ && !has_dead_values &&
                             graph_.nodes[0].routine->collective == nullptr &&
                             (graph_.nodes.size() == 1 ? !plan::may_share_as_rows(graph_.nodes[0])
                                                       : merges_ && large_calls_ == 0);
  if (!is_one_launch || shows_plans()) {
    graph_.fates.resize(values_.size());
    std::ranges::transform(values_, graph_.fates.begin(), fate_of);
  }
  if (is_one_launch) return plans_.one_launch(graph_);
  if (const auto known = plans_.find(graph_)) {
    ledger_.stats.plans_replayed++;
    return *known;
  }
  ledger_.stats.plans_made++;
  return with_large_stack([&] { return plans_.make(graph_); });
}

void Queue::run() {
  if (is_empty()) return;
  const bool was_full =
      graph_.nodes.size() >= next_look_ || small_bytes_ > kMaxSmallBytes || holds_too_much();
  scatter_watch_.before_run();
  const auto [plan, graph, is_new] = find_plan();
  if (is_new && shows_plans()) {
    fmt::print(stderr, "freshet: graph\n{}freshet: plan\n{}", print(graph_), print(*plan, *graph));
  }
  // Unless their readers are counted, a reference of their own keeps their memory from being taken.
  for (const auto& [shape, element_bytes, is_counted] : plan->temporaries) {
    Value& temporary = *store_.make(shape, element_bytes);
    number(temporary);
    if (is_counted) temporary.references--;
  }
  if (!executor_.run(*plan, *graph, values_, revived_)) store_.pass_marks_to_aliases();
  if (ledger_.profiler != nullptr)
    ledger_.profiler->merges.note_run(*plan, *graph, values_, was_full);
  const std::span<Value*> temporaries = std::span(values_).last(plan->temporaries.size());
  for (size_t i = 0; i < temporaries.size(); i++) {
    if (!plan->temporaries[i].is_counted) temporaries[i]->references--;
  }
  clear();
  scatter_watch_.after_run();
  timeline_.submit();
}

void Queue::clear() {
  if (recent_results_.size() > kMaxCalls) recent_results_.clear();
  foresight_.remember(values_);
  const std::span<Value* const> values = values_;
  for (size_t number = 0; number < values.size(); number++) {
    prefetch_ahead(values, number);
    Value* const value = values[number];
    if (has_own_memory_ && value->is_pending && value->is_small() && value->references > 1) {
      recent_results_.push_back(value);
    }
    value->number = kNone;
    value->is_pending = value->is_demanded = false;
    store_.release(value);
  }
  values_.clear();
  revived_.clear();
  graph_.clear();
  large_calls_ = small_bytes_ = 0;
  is_loose_ = true;
  has_period_ = false;
  next_look_ = follows_periods_ ? kEnoughCalls : merges_ ? kMaxCalls : 1;
}

void Queue::forget_code() {
  timeline_.wait(timeline_.now());
  scatter_watch_.check_all();
  programs_.clear();
  plans_.clear();
}

void Queue::place_on_device(Value& value) {
  require_computed(value);
  try {
    binder_.bring_to_device(value);
    binder_.send_uploads();
  } catch (const backend::Error&) {
    value.used = timeline_.now();
    binder_.roll_back();
    throw;
  }
  value.used = timeline_.now();
  binder_.commit();
  timeline_.submit();
}

void Queue::materialise(Value& value) {
  require_computed(value);
  if (!value.is_stored() && value.bytes > 0) binder_.materialise(value);
}

}  // namespace freshet::runtime
