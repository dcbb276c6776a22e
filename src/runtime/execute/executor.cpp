#include "runtime/execute/executor.h"

#include <algorithm>

#include "backend/partly_run.h"
#include "plan/group.h"
#include "runtime/execute/box_copy.h"
#include "runtime/profile/profiler.h"

namespace freshet::runtime {
namespace {

using backend::Effort;
using graph::Node;
using graph::Routine;
using graph::Use;
using plan::Task;

constexpr plan::Stage kIdleStage;
constexpr size_t kMaxRehearsedCalls = 12;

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
  for (const Routine* const& known : routines) {
    if (known == routine) return &known - routines.data();
  }
  routines.push_back(routine);
  return routines.size() - 1;
}

}  // namespace

Executor::Executor(backend::Device& device, Binder& binder, Programs& programs, Room& room,
                   Store& store, Ledger& ledger)
    : device_(device),
      traits_(device.traits()),
      seconds_per_launch_(device.estimate({.stages = {&kIdleStage, 1}})),
      binder_(binder),
      programs_(programs),
      room_(room),
      store_(store),
      ledger_(ledger) {}

bool Executor::run(const plan::Plan& plan, const graph::Graph& graph,
                   std::span<Value* const> values, const Options& options) {
  plan_ = &plan;
  graph_ = &graph;
  values_ = values;
  options_ = options;
  has_failures_ = false;
  may_overlap_ = false;
  // Enough for any launch, which is quicker than counting.
  if (operands_.size() < graph.uses.size()) operands_.resize(graph.uses.size());
  binder_.begin(graph, values, plan.readers);
  for (const auto [from, to] : plan.moves) store_.move_contents(*values[from], *values[to]);
  for (const plan::Round& round : plan.rounds) {
    may_overlap_ &= round.may_overlap;
    is_chain_ = round.is_chain;
    run_together(plan.tasks_of(round));
    if (has_failures_ && options.is_tentative) break;
  }
  return !has_failures_;
}

bool Executor::run(const Tape& tape) {
  try {
    for (const Tape::Launch& launch : tape.launches)
      launch.program->run(launch.steps, launch.order);
  } catch (const std::exception&) {
    return false;
  }
  ledger_.stats.launches += tape.launches.size();
  return true;
}

// Makes as few batches of independent tasks as their kernels allow: nearly always one.
void Executor::run_together(Tasks tasks) {
  if (tasks.empty()) return;
  if (tasks.size() == 1) return run_alone(tasks[0]);
  describe(tasks);
  if (is_chain_) return run_chain(tasks);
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
    const Routine* routine = node_of(task).routine;
    return is_batchable(routine) && add_once(routines_, routine) < Programs::kMaxKernelsInBatch;
  };

  std::vector<Task> sorted(tasks.begin(), tasks.end());
  std::erase_if(sorted, [&](const Task& task) { return node_of(task).routine->is_copy(); });
  const Tasks rest = std::ranges::stable_partition(sorted, is_admitted);
  for (const Task& task : tasks) {
    if (node_of(task).routine->is_copy()) run_alone(task);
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

// The tasks have been described.
void Executor::run_chain(Tasks tasks) {
  backend::Program* program =
      or_null([&] { return programs_.chain(routines_, steps_, merger_for(tasks)); });
  if (program == nullptr) {
    for (const Task& task : tasks) run_alone(task);
    return;
  }
  launch(tasks, [&] {
    start(*program, steps_);
    for (const Task& task : tasks) ledger_.stats.calls_chained += task.member_count;
  });
}

void Executor::run_alone(const Task& task) {
  may_overlap_ &= !is_chain_;
  const Tasks alone(&task, 1);
  const Routine& routine = *node_of(task).routine;
  describe(alone);
  if (plan_->is_merged(task)) return run_merged(task);
  if (routine.is_copy()) return launch(alone, [&] { copy(node_of(task)); });
  backend::Program* program = nullptr;
  try {
    program = programs_.single(routine, steps_, Effort::Compile);
  } catch (const std::exception& error) {
    return recover(alone, error);
  }
  launch(alone, [&] { start(*program, steps_); });
}

// The task has been described.
void Executor::run_merged(const Task& task) {
  const Tasks alone(&task, 1);
  backend::Program* program =
      or_null([&] { return programs_.merged(*node_of(task).routine, steps_, merger_for(alone)); });
  if (program != nullptr && run_prelude(task)) {
    launch(alone, [&] { start(*program, steps_); });
  } else {
    if (program == nullptr && programs_.is_rehearsing() && ends_turn(task)) begin_rehearsal(task);
    run_singly(task);
    end_rehearsal(task);
  }
  for (const Node& node :
       std::span(graph_->nodes).subspan(task.first_prelude, task.prelude_count)) {
    for (const Use& use : graph_->uses_of(node)) {
      if (use.writes != graph::kNone) binder_.free(*values_[use.writes]);
    }
  }
}

// Whether it may be what a loop waits for in each turn.
bool Executor::ends_turn(const Task& task) const {
  return plan_->tasks.size() <= kMaxRehearsedCalls && node_of(task).routine->reduces &&
         task.member_count <= kMaxRehearsedCalls && !options_.is_tentative;
}

void Executor::run_singly(const Task& task) {
  const profile::Absence absence = programs_.absence_of(*node_of(task).routine);
  if (absence == profile::Absence::Failed) ledger_.stats.merges_failed++;
  if (ledger_.profiler != nullptr) {
    ledger_.profiler->merges.note_passed_over(*graph_, plan_->members_of(task), absence);
  }
  for (uint32_t i = task.first_member; i < task.first_member + task.member_count; i++) {
    run_alone({plan_->members[i], i});
    may_overlap_ = false;
  }
}

// It writes only temporaries, so nothing is lost if it fails.
bool Executor::run_prelude(const Task& task) {
  if (task.prelude_count > 0 && has_failures_) return false;
  try {
    for (const Node& node :
         std::span(graph_->nodes).subspan(task.first_prelude, task.prelude_count)) {
      const plan::Step step = step_of(node, spare_operands_);
      backend::Program& program = *programs_.single(*node.routine, {&step, 1}, Effort::Compile);
      if (ledger_.profiler != nullptr) ledger_.profiler->note_prelude(*node.routine);
      binder_.bind(node, spare_operands_.data());
      binder_.send_uploads();
      may_overlap_ = false;
      start(program, {&step, 1});
      binder_.commit();
      may_overlap_ = false;
    }
    return true;
  } catch (const std::exception&) {
    binder_.roll_back();
    return false;
  }
}

void Executor::describe(Tasks tasks) {
  steps_.resize(tasks.size());
  routines_.clear();
  unbound_.clear();
  uint64_t stored = 0;
  plan::Operand* operands = operands_.data();
  plan::Step* step = steps_.data();
  for (const Task& task : tasks) {
    const Node& node = node_of(task);
    if (!binder_.describe(node, operands, stored) || plan_->is_merged(task))
      unbound_.push_back({&task, operands});
    step->kernel = add_once(routines_, node.routine);
    step->space = node.space;
    step->operands = operands;
    step++->scalars = graph_->scalars_of(node);
    operands += node.routine->ports.size();
  }
  stored_bytes_ = routines_[0]->is_copy() ? 0 : stored;
}

plan::Step Executor::step_of(const Node& node, std::vector<plan::Operand>& operands) const {
  uint64_t stored = 0;
  operands.resize(node.routine->ports.size());
  binder_.describe(node, operands.data(), stored);
  return {0, node.space, operands.data(), graph_->scalars_of(node)};
}

Merger Executor::merger_for(Tasks tasks) {
  double seconds_saved = static_cast<double>(tasks.size() - 1) * seconds_per_launch_;
  parts_ = routines_;
  for (const Unbound& unbound : unbound_) {
    const Task& task = *unbound.task;
    if (!plan_->is_merged(task)) continue;
    seconds_saved += task.seconds_saved;
    std::erase(parts_, node_of(task).routine);
    for_each_member({&task, 1}, [&](const Node& node) {
      if (!node.routine->is_copy()) parts_.push_back(node.routine);
    });
  }
  described_ = tasks;
  return {parts_,
          seconds_saved,
          plan_->rounds.size() == 1,
          tasks.size() == 1 && tasks[0].is_urgent,
          tasks.size() == 1 && ends_turn(tasks[0]),
          [this](const Routine& routine) { return is_cached(routine, described_); }};
}

bool Executor::is_cached(const Routine& routine, Tasks tasks) {
  const Node* example = nullptr;
  for_each_member(tasks, [&](const Node& node) {
    if (node.routine == &routine) example = &node;
  });
  const plan::Step step = step_of(*example, spare_operands_);
  return programs_.single(routine, {&step, 1}, Effort::CacheOnly) != nullptr;
}

// The tasks have been described.
template <class Start>
void Executor::launch(Tasks tasks, Start&& start) {
  if (has_failures_ && reads_put_back_value(tasks)) {
    return recover(tasks, backend::Error(why_put_back_));
  }
  if (ledger_.profiler != nullptr) ledger_.profiler->note_launch(*plan_, *graph_, tasks, is_chain_);
  count_reads(tasks);
  bool can_undo = true;
  try {
    (is_chain_ && tasks.size() > 1) ? bind_in_order(tasks) : bind();
    can_undo = traits_.host_memory != backend::HostMemory::Unified;  // which runs it on the spot
    start();
  } catch (const std::exception& error) {
    if (can_undo && dynamic_cast<const backend::PartlyRun*>(&error) == nullptr) {
      unbind(tasks);
      return recover(tasks, error);
    }
    fail(tasks, error.what());
  }
  ledger_.stats.bytes_stored += stored_bytes_;
  count_merges();
  binder_.commit();
  retire(tasks);
}

void Executor::count_reads(Tasks tasks) {
  if (!binder_.has_readers()) return;
  for_each_member(tasks, [&](const Node& node) { binder_.count_reads(node); });
}

void Executor::bind() {
  for (const auto [task, operands] : unbound_) {
    if (plan_->is_merged(*task)) keep_recipes(*task);
    binder_.bind(node_of(*task), operands);
  }
  binder_.send_uploads();
}

// Each task of a chain finds only those values spent that the later ones do not read.
void Executor::bind_in_order(Tasks tasks) {
  for_each_member(tasks, [&](const Node& node) { binder_.uncount_reads(node); });
  size_t counted = 0;
  try {
    for (const auto [task, operands] : unbound_) {
      while (tasks.data() + counted <= task) count_reads(tasks.subspan(counted++, 1));
      if (plan_->is_merged(*task)) keep_recipes(*task);
      binder_.bind(node_of(*task), operands);
      for (const Use& use : graph_->uses_of(node_of(*task))) {
        if (!use.is_update() || values_[use.reads]->device.buffer == nullptr) continue;
        // It was copied, which is done before the launch.
        for_each_member(tasks.first(counted - 1), [&](const Node& earlier) {
          if (std::ranges::count(graph_->uses_of(earlier), use.reads, &Use::writes) > 0)
            throw backend::Error("a value is copied before it is made");
        });
      }
    }
  } catch (const std::exception&) {
    count_reads(tasks.subspan(counted));
    throw;
  }
  count_reads(tasks.subspan(counted));
  binder_.send_uploads();
}

void Executor::keep_recipes(const Task& task) {
  for_each_unstored(task, [&](Value& value, const Node& node) {
    store_.remember(value, *graph_, node, values_);
  });
}

backend::Order Executor::start(backend::Program& program, plan::Steps steps) {
  const bool overlaps = !binder_.take_disturbance() && may_overlap_;
  const backend::Order order = overlaps ? backend::Order::Beside : backend::Order::After;
  program.run(steps, order);
  ledger_.stats.launches++;
  may_overlap_ = true;
  return order;
}

void Executor::start_batch(backend::Program& program, Tasks tasks) {
  const auto is_merged = [&](const Task& task) { return plan_->is_merged(task); };
  const bool is_taped = options_.tape != nullptr && std::ranges::none_of(tasks, is_merged);
  const auto start_group = [&](plan::Steps steps) {
    const backend::Order order = start(program, steps);
    if (!is_taped) return;
    const plan::Operand* end = steps_.back().operands + node_of(tasks.back()).routine->ports.size();
    options_.tape->add(program, order, steps, {steps_.front().operands, end}, *graph_);
  };
  if (traits_.has_raw_pointers) return start_group(steps_);
  sorter_.clear();
  for (size_t i = 0; i < tasks.size(); i++) {
    sorter_.add(steps_[i], node_of(tasks[i]).routine->ports.size());
  }
  const std::span groups = sorter_.groups();
  start_group(groups[0].steps);
  backend::continue_run([&] {
    for (const BufferSorter::Group& group : groups.subspan(1)) start_group(group.steps);
  });
}

void Executor::copy(const Node& node) {
  const uint32_t element_bytes = values_[graph_->uses_of(node)[0].reads]->element_bytes;
  copy_box(device_, operands_[1], operands_[0], element_bytes);
  may_overlap_ = false;
}

void Executor::count_merges() {
  Stats& stats = ledger_.stats;
  for (const Unbound& unbound : unbound_) {
    const Task& task = *unbound.task;
    if (task.member_count > 1) {
      (node_of(task).routine->is_sweep ? stats.calls_swept : stats.calls_fused) +=
          task.member_count - task.rewrites.recomputed;
    }
    stats.calls_recomputed += task.rewrites.recomputed;
    if (node_of(task).routine->folds_rows) stats.calls_in_rows += task.member_count;
    stats.calls_inlined += task.rewrites.inlined;
    stats.calls_lifted += task.rewrites.lifted;
    stats.calls_restricted += task.rewrites.restricted;
    stats.calls_factored += task.rewrites.factored;
  }
}

void Executor::retire(Tasks tasks) {
  if (has_failures_) for_each_member(tasks, [&](const Node& node) { pass_on_marks(node); });
  if (!binder_.has_readers()) return;
  for_each_member(tasks, [&](const Node& node) { binder_.release(node); });
}

}  // namespace freshet::runtime
