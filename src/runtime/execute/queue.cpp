#include "runtime/execute/queue.h"

#include <algorithm>
#include <array>

#include "backend/partly_run.h"
#include "runtime/profile/profiler.h"

namespace freshet::runtime {
namespace {

using plan::kNone;

constexpr size_t kMaxCalls = 65536;
// Enough to keep the device busy while the next are recorded, and a multiple of most sweeps'
// depths.
constexpr size_t kMaxLargeCalls = 960;

bool merges(const backend::Device& device, PlanMode mode) {
  return mode != PlanMode::Off && !device.traits().is_interpreter;
}

std::optional<plan::MergeLimits> merge_limits(const backend::Device& device, PlanMode mode) {
  if (!merges(device, mode)) return std::nullopt;
  return plan::MergeLimits{
      device.traits().max_operands, device.traits().max_scalar_bytes,
      [&device](std::span<const plan::SweepStage> stages, const plan::Shape& space) {
        return device.sweep_length(stages, space);
      }};
}

}  // namespace

Queue::Queue(backend::Device& device, PlanMode mode, Timeline& timeline, Store& store,
             Ledger& ledger)
    : timeline_(timeline),
      store_(store),
      ledger_(ledger),
      max_calls_(merges(device, mode) ? kMaxCalls : 1),
      max_loose_calls_(mode == PlanMode::Auto ? std::min(kMaxLooseCalls, max_calls_) : max_calls_),
      max_large_calls_(mode == PlanMode::Auto ? kMaxLargeCalls : kMaxCalls),
      has_own_memory_(device.traits().host_memory != backend::HostMemory::Unified),
      takes_bound_steps_(max_loose_calls_ == kMaxLooseCalls && device.traits().has_raw_pointers),
      planner_(merge_limits(device, mode)),
      binder_(device, timeline, store, ledger),
      programs_(device, mode == PlanMode::Always),
      room_(device, timeline, store, ledger),
      executor_(device, binder_, programs_, room_, store, ledger),
      scatter_watch_(device, timeline, window_, values_) {}

void Queue::record(const plan::Routine& routine, const plan::Shape& space,
                   std::span<const Use> uses, std::span<const std::byte> scalars) {
  for (const Use& use : uses) {
    if (use.reads != nullptr && use.reads->recipe != nullptr) demand(*use.reads);
  }
  append(routine, space, uses, scalars);
}

void Queue::append(const plan::Routine& routine, const plan::Shape& space,
                   std::span<const Use> uses, std::span<const std::byte> scalars) {
  if (ledger_.profiler != nullptr) ledger_.profiler->merges.note_recorded(routine);
  std::ranges::copy(scalars, begin_call(routine, space));
  for (const Use& use : uses) add(use);
}

void Queue::add(const Use& use) {
  const auto [reads, writes, box, is_congruent] = use;
  plan::Access access{.is_congruent = is_congruent};
  if (reads != nullptr) {
    if (writes != nullptr && (writes == reads || reads->number != kNone)) window_.is_loose = false;
    access.reads = number_read(*reads);
  }
  if (writes != nullptr) access.writes = number_written(*writes, writes != reads);
  if (box != nullptr) {
    access.box = window_.boxes.size();
    window_.boxes.push_back(*box);
  }
  window_.accesses.push_back(access);
}

Value* Queue::record_copy(Value& from, const plan::Box* box) {
  Value* copy = store_.make(box != nullptr ? box->shape : from.shape, from.element_bytes);
  copy->marks.inherit(from.marks);
  const std::array uses = {Use{.reads = &from, .box = box}, Use{.writes = copy}};
  record(plan::Routine::copy(), copy->shape, uses, {});
  return copy;
}

void Queue::revive(Value& value) {
  const Recipe& recipe = *value.recipe;
  std::vector<Use> uses = recipe.uses;
  std::vector<Value*> unwanted;
  for (size_t i = 0; i < uses.size(); i++) {
    Use& use = uses[i];
    if (use.reads != nullptr && use.reads->recipe != nullptr) revive(*use.reads);
    const plan::Port& port = recipe.routine->ports[i];
    if (port.usage.writes && use.writes == nullptr) {
      use.writes = unwanted.emplace_back(store_.make(recipe.space, port.element_bytes));
    }
  }
  window_.is_loose = false;  // its inputs may be older values that a call has since updated
  revived_.push_back(window_.calls.size());
  append(*recipe.routine, recipe.space, uses, recipe.scalars);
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
  run_window();
  if (!holds_too_much()) return;
  // Recipes pin their inputs; stored, they would take less.
  for (Value* value : store_.recipe_values()) {
    if (value->recipe != nullptr && value->references > value->snapshots) demand(*value);
  }
  run_window();
}

void Queue::try_to_store(Value& value) {
  demand(value);
  try {
    run_window();
  } catch (const backend::Error&) {
    // Faults are sticky.
  }
}

void Queue::require_computed(const Value& value) const {
  if (value.recipe != nullptr) throw backend::Error(executor_.why_put_back());
}

void Queue::find_fates() {
  window_.fates.resize(values_.size());
  std::ranges::transform(values_, window_.fates.begin(), [](const Value* value) {
    if (value->references == 1) return plan::Fate::Dead;
    if (value->is_worth_storing && value->is_shared) return plan::Fate::Shared;
    return value->is_demanded || value->is_worth_storing ? plan::Fate::Demanded : plan::Fate::Live;
  });
}

void Queue::run_window() {
  if (is_empty()) return;
  const bool was_full = is_full();
  window_.has_dead_values = store_.take_orphans();
  if (!planner_.is_one_batch(window_)) find_fates();
  scatter_watch_.before_run();
  const plan::Plan& plan = planner_.plan(window_);
  binder_.begin(window_, values_, planner_.dependences());
  executor_.run(window_, values_, plan, revived_);
  if (ledger_.profiler != nullptr) {
    ledger_.profiler->merges.note_run(window_, values_, planner_, plan, was_full);
  }

  if (recent_results_.size() > kMaxCalls) recent_results_.clear();
  for (Value* value : values_) {
    if (value->is_pending && has_own_memory_ && value->is_small() && value->references > 1) {
      recent_results_.push_back(value);
    }
    value->number = kNone;
    value->is_pending = value->is_demanded = false;
    store_.release(value);
  }
  values_.clear();
  revived_.clear();
  window_.clear();
  small_bytes_ = 0;
  scatter_watch_.after_run();
  timeline_.submit();
}

bool Queue::launch_bound(std::span<const plan::Routine* const> routines,
                         std::span<plan::Step> steps, std::span<Value* const> results,
                         uint64_t result_bytes) {
  backend::Program* program = programs_.loaded_batch(routines, steps);
  if (program == nullptr) return false;
  try {
    program->run(steps, backend::Order::After);
  } catch (const backend::PartlyRun&) {
    throw;
  } catch (const backend::Error&) {
    if (has_own_memory_) return false;  // nothing has run, and the window knows other ways
    throw;
  }
  ledger_.stats.launches++;
  ledger_.stats.bytes_stored += result_bytes;
  if (has_own_memory_) {
    if (recent_results_.size() > kMaxCalls) recent_results_.clear();
    recent_results_.insert(recent_results_.end(), results.begin(), results.end());
  }
  timeline_.submit();
  return true;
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
