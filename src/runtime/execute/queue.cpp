#include "runtime/execute/queue.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <ranges>

#include "graph/print.h"
#include "plan/planner.h"
#include "plan/runs.h"
#include "runtime/execute/window.h"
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
constexpr size_t kCallsForEarlyStart = 96;
constexpr uint32_t kMaxRecomputedSize = 80;  // instructions

plan::Target target_of(const backend::Device& device, bool merges) {
  return {device.traits().max_operands, device.traits().max_scalar_bytes,
          [&device](const plan::Group& group) { return device.estimate(group); }, merges,
          profile::is_requested()};
}

bool is_large_reduction(const graph::Node& node) {
  return node.routine->reduces && !plan::is_batchable(node);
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
      replay_(store),
      ahead_(store, ledger, graph_, values_),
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

inline uint32_t Queue::number(Value& value) {
  if (value.number == graph::kNone) {
    value.number = values_.size();
    value.references++;
    values_.push_back(&value);
  }
  return value.number;
}

inline std::byte* Queue::add_node(const graph::Routine& routine, const plan::Shape& space) {
  const auto first_word = static_cast<uint32_t>(graph_.scalars.size());
  graph_.nodes.push_back({&routine, space, static_cast<uint32_t>(graph_.uses.size()), first_word});
  last_is_small_ = plan::is_batchable(routine, space);
  if (!last_is_small_ && ++large_calls_ == kCallsForEarlyStart) start_early();
  if (routine.scalar_words != 0) graph_.scalars.resize(first_word + routine.scalar_words);
  if (ledger_.profiler != nullptr) note_recorded(routine);
  return reinterpret_cast<std::byte*>(graph_.scalars.data() + first_word);
}

inline void Queue::add_use(Binding binding) {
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

std::byte* Queue::record(const graph::Routine& routine, const plan::Shape& space,
                         std::span<const Binding> bindings) {
  if (window_ != nullptr) [[unlikely]]
    return window_->record(routine, space, bindings);
  return record_here(routine, space, bindings);
}

void Queue::divert_to(Window& window, std::function<void(std::string_view)> end_job) {
  window_ = &window;
  end_job_ = std::move(end_job);
}

Value* Queue::record_copy_here(Value& from) {
  Window* const window = std::exchange(window_, nullptr);
  Value* const copy = record_copy(from, nullptr);
  window_ = window;
  return copy;
}

std::byte* Queue::record_here(const graph::Routine& routine, const plan::Shape& space,
                              std::span<const Binding> bindings) {
  if (replay_.is_under_way()) stop_replaying(true);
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

void Queue::stop_replaying(bool has_diverged) {
  const Script& script = replay_.script();
  const std::span<const Cue> cues(script.cues.data(), replay_.cursor().cue);
  for (const Cue& cue : cues) {
    if (cue.is_first) values_.push_back(cue.value);
  }
  for (const graph::Node& node : std::span(script.graph.nodes).first(replay_.calls_made())) {
    const auto scalars =
        std::span(script.tape.scalars).subspan(node.first_word, node.routine->scalar_words);
    std::ranges::copy(std::as_bytes(scalars), add_node(*node.routine, node.space));
    for (const graph::Use& use : script.graph.uses_of(node)) {
      add_use({use.reads != kNone ? values_[use.reads] : nullptr,
               use.writes != kNone ? values_[use.writes] : nullptr,
               use.view != kNone ? &script.graph.views[use.view] : nullptr});
    }
  }
  replay_.end(has_diverged);
}

// Graphs that end at the same place in a loop are equal, and so share a plan.
bool Queue::ends_here() {
  const size_t calls = graph_.nodes.size();
  if (!follows_periods_ || has_period_ || (is_loose_ && large_calls_ == 0)) return true;
  if (const size_t period = period_of(graph_)) {
    end_after_turns(calls, period, kPeriodsTogether);
    return calls == next_look_;
  }
  next_look_ = calls + kEnoughCalls;
  return large_calls_ >= kEnoughCalls / 2 || calls >= kMaxCalls;
}

void Queue::hurry() {
  if (replay_.is_under_way()) return;
  const size_t period = has_period_ ? 0 : period_of(graph_);
  if (period != 0) end_after_turns(graph_.nodes.size() + 1, period, kHurriedPeriodsTogether);
}

// A loop with a total in each turn loses little by a short graph, so an idle device gets one.
void Queue::start_early() {
  if (!follows_periods_ || !has_own_memory_ || has_period_ || !timeline_.is_idle()) return;
  const size_t period = period_of(graph_, 2 * kMaxSweptPeriod);
  if (std::ranges::any_of(std::span(graph_.nodes).last(period), is_large_reduction))
    end_after_turns(graph_.nodes.size() + 1, period, kHurriedPeriodsTogether);
}

// If the loop has a large reduction, the graph ends with that, as a launch would anyway.
void Queue::end_after_turns(size_t least_calls, size_t period, size_t turns) {
  has_period_ = true;
  next_look_ = round_up(least_calls, period * (period <= kMaxSweptPeriod ? turns : 1));
  const auto last_turn = std::span(graph_.nodes).last(period);
  for (size_t end = next_look_; end < next_look_ + period; end++) {
    if (!is_large_reduction(last_turn[(end + period - 1 - graph_.nodes.size()) % period])) continue;
    next_look_ = end;
    return;
  }
}

void Queue::revive(Value& value) {
  if (replay_.is_under_way()) stop_replaying(true);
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
  if (ledger_.profiler != nullptr) ledger_.profiler->waits.note_rerun(*recipe.routine);
  std::ranges::copy(std::as_bytes(std::span(recipe.scalars)),
                    record_here(*recipe.routine, recipe.space, bindings));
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

// A cheap function of one stream that is held anyway costs less to compute again, in the launch of
// its next reader, than to store. But only once.
void Queue::provide(Value& value) {
  const Recipe& recipe = *value.recipe;
  const graph::Routine& routine = *recipe.routine;
  const auto is_held = [&](const Binding& binding) {
    const Value* input = binding.reads;
    return input != nullptr && binding.writes == nullptr && input->recipe == nullptr &&
           input->bytes <= value.bytes &&
           input->references > input->snapshots + (input->number != kNone ? 1 : 0);
  };
  const bool is_cheap = recipe.bindings.size() == 2 && routine.can_be_spliced() &&
                        !routine.has_loop && routine.size <= kMaxRecomputedSize;
  if (!is_cheap || value.was_wanted || std::ranges::none_of(recipe.bindings, is_held)) {
    demand(value);
    return;
  }
  revive(value);
  value.was_wanted = true;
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
  return is_one_launch ? plans_.one_launch(graph_) : plan_for(graph_);
}

plan::Cache::Found Queue::plan_for(const graph::Graph& graph) {
  if (const auto known = plans_.find(graph)) {
    ledger_.stats.plans_replayed++;
    return *known;
  }
  ledger_.stats.plans_made++;
  return with_large_stack([&] { return plans_.make(graph); });
}

bool Queue::execute(const plan::Cache::Found& found, const graph::Graph& graph,
                    std::vector<Value*>& values, const Executor::Options& options) {
  const plan::Plan& plan = *found.plan;
  if (found.is_new && shows_plans()) {
    fmt::print(stderr, "freshet: graph{}\n{}freshet: plan\n{}",
               options.is_tentative ? ", with the calls that are expected" : "", print(graph),
               print(plan, *found.graph));
  }
  // Unless their readers are counted, a reference of their own keeps their memory from being taken.
  for (const auto& [shape, element_bytes, is_counted] : plan.temporaries) {
    Value& temporary = *store_.make(shape, element_bytes);
    temporary.number = values.size();
    temporary.references += is_counted ? 0 : 1;
    values.push_back(&temporary);
  }
  const bool has_run = executor_.run(plan, *found.graph, values, options);
  if (profile::Profiler* profiler = ledger_.profiler) {
    options.is_tentative ? profiler->merges.note_separations(plan, *found.graph)
                         : profiler->merges.note_run(plan, *found.graph, values, was_full_);
  }
  for (const plan::Temporary& each : std::views::reverse(plan.temporaries)) {
    Value* const temporary = values.back();
    values.pop_back();
    temporary->number = kNone;
    temporary->references -= each.is_counted ? 0 : 1;
    store_.release(temporary);
  }
  return has_run;
}

Value* Queue::run_ahead(Value& awaited) {
  if (!merges_ || window_ != nullptr || replay_.is_under_way() || !scatter_watch_.is_idle() ||
      !ahead_.note_wait(awaited)) {
    return nullptr;
  }
  if (!ahead_.is_ahead() && !(ahead_.prepare(awaited) && run_twins())) return nullptr;
  if (!ahead_.is_caught_up()) return &ahead_.twin_of(awaited);
  ahead_.hand_over();
  if (ledger_.profiler != nullptr) ledger_.profiler->merges.note_run_ahead(graph_, values_);
  clear();
  return &awaited;
}

bool Queue::run_twins() {
  const plan::Cache::Found found = plan_for(ahead_.graph());
  if (!ahead_.would_gain(*found.plan, has_own_memory_ || !follows_periods_) ||
      !execute(found, ahead_.graph(), ahead_.values(), {.is_tentative = true})) {
    ahead_.give_up();
    return false;
  }
  for (Value* twin : ahead_.values()) {
    if (twin->is_for_host) note_result(*twin);
  }
  ahead_.note_run();
  timeline_.submit();
  return true;
}

// False if the calls are now an ordinary graph.
bool Queue::run_script() {
  const Script& script = replay_.script();
  if (ledger_.profiler != nullptr) ledger_.profiler->note_replay();
  if (!replay_.is_complete() || !replay_.is_intact() || !executor_.run(script.tape)) {
    stop_replaying(false);
    return false;
  }
  const Epoch now = timeline_.now();
  for (const Cue& cue : std::span(script.cues).first(script.graph.uses.size())) {
    if (!cue.is_first) continue;
    Value& value = *cue.value;
    value.number = kNone;
    value.references--;  // its stream has another
    value.used = now;
    if (cue.writes) {
      value.written = now;
      value.is_pending = value.is_demanded = value.was_read = value.was_wanted = false;
      if (!cue.is_on_host) note_result(value);
    } else {
      value.was_read = value.was_wanted = true;
    }
  }
  ledger_.stats.calls_replayed += script.tape.calls;
  ledger_.stats.plans_replayed += script.was_planned ? 1 : 0;
  ledger_.stats.bytes_stored += script.bytes_stored;
  replay_.end(false);
  clear();
  timeline_.submit();
  return true;
}

void Queue::run() {
  if (is_empty()) return;
  ahead_.note_flush();
  size_t calls_left = 0;  // of a script that is cut short
  if (replay_.is_under_way()) {
    if (replay_.script().was_full) calls_left = replay_.script().tape.calls - replay_.calls_made();
    if (run_script()) return;
  }
  was_full_ =
      graph_.nodes.size() >= next_look_ || small_bytes_ > kMaxSmallBytes || holds_too_much();
  scatter_watch_.before_run();
  const plan::Cache::Found found = find_plan();
  const bool may_recur = large_calls_ == 0 && scatter_watch_.is_idle() && window_ == nullptr;
  Tape* const tape = may_recur ? replay_.before_run(graph_, values_) : nullptr;
  const uint64_t bytes_before = ledger_.stats.bytes_stored;
  if (!execute(found, graph_, values_, {.revived = revived_, .tape = tape})) {
    if (end_job_) end_job_(executor_.last_failure());
    store_.pass_marks_to_aliases();
  }
  if (tape != nullptr) {
    replay_.after_run(graph_, values_, ledger_.stats.bytes_stored - bytes_before, was_full_,
                      found.graph != &graph_);
  }
  clear();
  // So that the graphs after the next begin where their scripts do.
  if (calls_left > 0) next_look_ = std::min(next_look_, calls_left);
  scatter_watch_.after_run();
  timeline_.submit();
}

inline void Queue::note_result(Value& value) {
  if (has_own_memory_ && value.is_small()) recent_results_.push_back(&value);
}

void Queue::clear() {
  if (recent_results_.size() > kMaxCalls) recent_results_.clear();
  const std::span<Value* const> values = values_;
  for (size_t number = 0; number < values.size(); number++) {
    prefetch_ahead(values, number);
    Value* const value = values[number];
    if (value->is_pending && value->references > 1) note_result(*value);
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
  replay_.forget();
  ahead_.forget();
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
