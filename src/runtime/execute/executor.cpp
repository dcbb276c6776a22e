#include "runtime/execute/executor.h"

#include <algorithm>
#include <ranges>

#include "backend/partly_run.h"
#include "runtime/execute/box_copy.h"
#include "runtime/profile/profiler.h"

namespace freshet::runtime {
namespace {

using backend::Effort;
using plan::Access;
using plan::Call;
using plan::kNone;
using plan::Routine;
using plan::Task;

// Only good enough to tell whether a merged kernel is worth compiling.
struct Speeds {
  double seconds_per_launch;
  double bytes_per_second;
};
constexpr Speeds kGpu{3e-6, 1e12};
constexpr Speeds kHost{0.1e-6, 2e10};

// The values of a full window do not all stay in a small second-level cache.
constexpr size_t kPrefetchedTasks = 12;

constexpr uint64_t kLargeTemporaryBytes = 1 << 20;

uint64_t bytes_moved(const Call& call) {
  uint64_t bytes = 0;
  for (const plan::Port& port : call.routine->ports) {
    if (port.role == ir::Role::Target) continue;
    bytes += port.element_bytes * ((port.usage.reads ? 1 : 0) + (port.usage.writes ? 1 : 0));
  }
  return bytes * call.space.count();
}

// Whatever keeps a merged kernel from being found, its calls can still run singly.
template <class Find>
backend::Program* or_null(Find&& find) {
  try {
    return find();
  } catch (const std::exception&) {
    return nullptr;
  }
}

inline uint32_t add_once(std::vector<const Routine*>& routines, const Routine* routine) {
  for (uint32_t index = 0; index < routines.size(); index++) {
    if (routines[index] == routine) return index;
  }
  routines.push_back(routine);
  return routines.size() - 1;
}

}  // namespace

Executor::Executor(backend::Device& device, Binder& binder, Programs& programs, Room& room,
                   Store& store, Ledger& ledger)
    : device_(device),
      traits_(device.traits()),
      binder_(binder),
      programs_(programs),
      room_(room),
      store_(store),
      ledger_(ledger) {}

void Executor::run(const plan::Window& window, std::span<Value* const> values,
                   const plan::Plan& plan, std::span<const uint32_t> revived) {
  revived_ = revived;
  window_ = &window;
  values_ = values;
  plan_ = &plan;
  has_failures_ = false;
  may_overlap_ = false;
  for (const plan::Round& round : plan.rounds) {
    may_overlap_ &= round.may_overlap;
    run_together(plan.tasks_of(round));
  }
}

// Makes as few batches of independent tasks as their kernels allow: nearly always one.
void Executor::run_together(Tasks tasks) {
  if (tasks.empty()) return;
  if (tasks.size() == 1) return run_alone(tasks[0]);
  describe(tasks);
  const bool is_fast = routines_[0]->is_fast();
  const auto is_batchable = [&](const Routine* routine) {
    return !routine->is_copy() && routine->is_fast() == is_fast;
  };
  if (routines_.size() <= Programs::kMaxKernelsInBatch &&
      std::ranges::all_of(routines_, is_batchable)) {
    return run_batch(tasks);
  }
  routines_.clear();
  const auto is_admitted = [&](const Task& task) {
    const Routine* routine = call_of(task).routine;
    return is_batchable(routine) && add_once(routines_, routine) < Programs::kMaxKernelsInBatch;
  };

  std::vector<Task> sorted(tasks.begin(), tasks.end());
  std::erase_if(sorted, [&](const Task& task) { return call_of(task).routine->is_copy(); });
  const Tasks rest = std::ranges::stable_partition(sorted, is_admitted);
  for (const Task& task : tasks) {
    if (call_of(task).routine->is_copy()) run_alone(task);
  }
  run_together(Tasks(sorted).first(sorted.size() - rest.size()));
  run_together(rest);
}

// The tasks have been described.
void Executor::run_batch(Tasks tasks) {
  backend::Program* program =
      or_null([&] { return programs_.batch(routines_, steps_, merger_for(tasks)); });
  if (program == nullptr) {
    for (const Task& task : tasks) run_alone(task);
    return;
  }
  launch(tasks, [&] { start_batch(*program, tasks); });
}

void Executor::run_alone(const Task& task) {
  const Tasks alone(&task, 1);
  const Routine& routine = *call_of(task).routine;
  describe(alone);
  if (routine.is_copy()) return launch(alone, [&] { copy(call_of(task)); });
  backend::Program* program = nullptr;
  if (is_merged(task)) {
    program = or_null([&] { return programs_.merged(routine, steps_, merger_for(alone)); });
    if (program == nullptr) return run_singly(task);
  } else {
    try {
      program = programs_.single(routine, steps_, Effort::Compile);
    } catch (const std::exception& error) {
      return recover(alone, error);
    }
  }
  launch(alone, [&] { start(*program, steps_); });
}

void Executor::run_singly(const Task& task) {
  if (ledger_.profiler != nullptr) {
    ledger_.profiler->merges.note_passed_over(*window_, plan_->members_of(task),
                                              programs_.absence_of(*call_of(task).routine));
  }
  for (uint32_t i = task.first_member; i < task.first_member + task.member_count; i++) {
    run_alone({plan_->members[i], i, 1});
    may_overlap_ = false;
  }
}

void Executor::describe(Tasks tasks) {
  // Enough for all of the window, which is quicker than counting.
  if (operands_.size() < window_->accesses.size()) operands_.resize(window_->accesses.size());
  steps_.resize(tasks.size());
  routines_.clear();
  unbound_.clear();
  resident_bytes_ = 0;
  plan::Operand* operands = operands_.data();
  for (uint32_t i = 0; i < tasks.size(); i++) {
    // Not a function of its own, which g++ would take for one with no effect.
    if (i + kPrefetchedTasks < tasks.size()) {
      for (const Access& access : window_->accesses_of(call_of(tasks[i + kPrefetchedTasks]))) {
        const uint32_t number = access.writes != kNone ? access.writes : access.reads;
        if (number != kNone) __builtin_prefetch(values_[number], 1);
      }
    }
    const Call& call = call_of(tasks[i]);
    const bool is_plain = !is_merged(tasks[i]) && !call.routine->is_copy();
    if (!is_plain || !binder_.bind_resident(call, operands, resident_bytes_)) {
      binder_.describe(call, operands);
      unbound_.push_back({&tasks[i], operands});
    }
    plan::Step& step = steps_[i];
    step.kernel = add_once(routines_, call.routine);
    step.space = call.space;
    step.operands = operands;
    step.scalars = window_->scalars.data() + call.first_scalar;
    operands += call.routine->ports.size();
  }
}

Merger Executor::merger_for(Tasks tasks) {
  const Speeds& speeds = traits_.host_memory == backend::HostMemory::Unified ? kHost : kGpu;
  size_t calls = tasks.size();
  double bytes_saved = 0;
  parts_ = routines_;
  for (const Unbound& unbound : unbound_) {
    const Task& task = *unbound.task;
    if (!is_merged(task)) continue;
    calls += task.member_count - 1;
    std::erase(parts_, call_of(task).routine);
    bytes_saved -= static_cast<double>(bytes_moved(call_of(task)));
    for_each_member({&task, 1}, [&](const Call& call) {
      parts_.push_back(call.routine);
      bytes_saved += static_cast<double>(bytes_moved(call));
    });
  }
  described_ = tasks;
  return {parts_,
          static_cast<double>(calls - 1) * speeds.seconds_per_launch +
              bytes_saved / speeds.bytes_per_second,
          plan_->rounds.size() == 1, tasks.size() == 1 && spares_wide_temporary(tasks[0]),
          [this](const Routine& routine) { return is_cached(routine, described_); }};
}

// A reduction of something wider than all that it is made from, such as a struct of measurements.
bool Executor::spares_wide_temporary(const Task& task) const {
  const auto widest = [](const Call& call) {
    uint32_t bytes = 0;
    for (const plan::Port& port : call.routine->ports) {
      if (port.role != ir::Role::Target) bytes = std::max(bytes, port.element_bytes);
    }
    return bytes;
  };
  const Call& merged = call_of(task);
  const uint32_t reduced = widest(window_->calls[plan_->members_of(task).back()]);
  return merged.routine->reduces && reduced > widest(merged) &&
         reduced * merged.space.count() >= kLargeTemporaryBytes;
}

bool Executor::is_cached(const Routine& routine, Tasks tasks) {
  const Call* example = nullptr;
  for_each_member(tasks, [&](const Call& call) {
    if (call.routine == &routine) example = &call;
  });
  std::vector<plan::Operand> operands(routine.ports.size());
  binder_.describe(*example, operands.data());
  const plan::Step step{0, example->space, operands.data(),
                        window_->scalars.data() + example->first_scalar};
  return programs_.single(routine, {&step, 1}, Effort::CacheOnly) != nullptr;
}

// The tasks have been described.
template <class Start>
void Executor::launch(Tasks tasks, Start&& start) {
  if (has_failures_ && reads_put_back_value(tasks)) {
    return recover(tasks, backend::Error(why_put_back_));
  }
  if (ledger_.profiler != nullptr) ledger_.profiler->note_launch(*window_, *plan_, tasks);
  count_reads(tasks);
  const uint64_t bytes_stored = ledger_.stats.bytes_stored;
  bool can_undo = true;
  try {
    bind();
    can_undo = traits_.host_memory != backend::HostMemory::Unified;  // which runs it on the spot
    start();
  } catch (const std::exception& error) {
    if (can_undo && dynamic_cast<const backend::PartlyRun*>(&error) == nullptr) {
      ledger_.stats.bytes_stored = bytes_stored;
      unbind(tasks);
      return recover(tasks, error);
    }
    fail(tasks, error.what());
  }
  binder_.commit();
  retire(tasks);
}

void Executor::count_reads(Tasks tasks) {
  if (!binder_.has_dead_values()) return;
  for_each_member(tasks, [&](const Call& call) { binder_.count_reads(call); });
}

void Executor::bind() {
  ledger_.stats.bytes_stored += resident_bytes_;
  for (const auto [task, operands] : unbound_) {
    if (is_merged(*task)) keep_recipes(*task);
    binder_.bind(call_of(*task), operands);
  }
  binder_.send_uploads();
}

// For each value that the merged call does not store, and that someone still holds. Going
// backwards, a recipe holds its own inputs in time for them to get recipes too.
void Executor::keep_recipes(const Task& task) {
  const std::span<const Access> merged = window_->accesses_of(call_of(task));
  for (const uint32_t member : std::views::reverse(plan_->members_of(task))) {
    const Call& call = window_->calls[member];
    for (const Access& access : window_->accesses_of(call)) {
      if (!access.makes_value() || values_[access.writes]->references == 1) continue;
      if (std::ranges::find(merged, access.writes, &Access::writes) != merged.end()) continue;
      store_.remember(*values_[access.writes], *window_, call, values_);
    }
  }
}

void Executor::start(backend::Program& program, plan::Steps steps) {
  const bool overlaps = !binder_.take_disturbance() && may_overlap_;
  program.run(steps, overlaps ? backend::Order::Beside : backend::Order::After);
  ledger_.stats.launches++;
  may_overlap_ = true;
}

void Executor::start_batch(backend::Program& program, Tasks tasks) {
  if (traits_.has_raw_pointers) return start(program, steps_);
  sorter_.clear();
  for (size_t i = 0; i < tasks.size(); i++) {
    sorter_.add(steps_[i], call_of(tasks[i]).routine->ports.size());
  }
  const std::span groups = sorter_.groups();
  start(program, groups[0].steps);
  backend::continue_run([&] {
    for (const BufferSorter::Group& group : groups.subspan(1)) start(program, group.steps);
  });
}

void Executor::copy(const Call& call) {
  const uint32_t element_bytes = values_[window_->accesses_of(call)[0].reads]->element_bytes;
  copy_box(device_, operands_[1], operands_[0], element_bytes);
  may_overlap_ = false;
}

void Executor::retire(Tasks tasks) {
  if (has_failures_) for_each_member(tasks, [&](const Call& call) { pass_on_marks(call); });
  if (!binder_.has_dead_values()) return;
  for_each_member(tasks, [&](const Call& call) { binder_.release(call); });
}

}  // namespace freshet::runtime
