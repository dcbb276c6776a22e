#include "plan/planner.h"

#include <algorithm>
#include <utility>

#include "plan/expansion.h"
#include "plan/forwarding.h"
#include "plan/recomputing.h"

namespace freshet::plan {
namespace {

constexpr uint64_t kLargeTemporaryBytes = 1 << 20;

uint32_t widest_element(const Routine& routine) {
  uint32_t bytes = 0;
  for (const Port& port : routine.ports) {
    if (port.role != ir::Role::Target && port.usage.reads)
      bytes = std::max(bytes, port.element_bytes);
  }
  return bytes;
}

}  // namespace

Planner::Planner(Target target)
    : target_(std::move(target)),
      costs_(target_.estimate),
      inlining_(forms_, costs_, legs_, target_.max_operands, target_.max_scalar_bytes / 8),
      fusion_(target_.max_operands, target_.max_scalar_bytes / 8) {}

bool Planner::trim() {
  if (!fusion_.trim()) return false;
  legs_.trim();
  return true;
}

void Planner::make(const graph::Graph& recorded, Plan& plan) {
  plan.start_from(recorded);
  draft_.begin(plan);
  expand_collectives(draft_);
  forms_.forget_old_answers();
  if (target_.merges) {
    inlining_.run(draft_);
    lifting_.run(draft_);
  }
  in_place_.run(draft_);
  if (target_.merges) {
    widths_.run(draft_);
    recompute_after_totals(draft_, forms_, costs_);
  }
  dependences_.find(draft_, target_.merges);
  if (target_.merges && rows_.run(draft_, dependences_)) dependences_.find(draft_, true);
  placements_.assign(draft_.calls.size(), {});
  rounds_.begin(draft_, dependences_, target_.merges);
  if (target_.merges) {
    clusters_.form(draft_, dependences_);
    legs_.begin(draft_, dependences_);
    clusters_.for_each([&](std::span<const uint32_t> cluster) { divide(cluster); });
  } else {
    for (uint32_t call = 0; call < draft_.calls.size(); call++) add_alone(call);
  }
  rounds_.end();
  count_readers();
  if (target_.merges) chains_.form(plan);
  if (target_.merges && target_.explains) explain();
}

void Planner::divide(std::span<const uint32_t> cluster) {
  unplaced_.assign(cluster.begin(), cluster.end());
  std::erase_if(unplaced_, [&](uint32_t call) { return placements_[call].first_call != kNone; });
  if (unplaced_.empty()) return;
  cluster = unplaced_;
  const Call& first = draft_.calls[cluster[0]];
  if (cluster.size() == 1 && (is_batchable(first) || !first.routine->can_be_spliced())) {
    return add_alone(cluster[0]);
  }
  while (!cluster.empty()) {
    const Run* run =
        &runs_.choose(draft_, dependences_, cluster, {kMaxSweptCalls, Obstacle::Period});
    while (!add_leg(cluster.first(run->cut.length), *run) &&
           !add_run(cluster.first(run->cut.length), *run)) {
      run = &runs_.choose(draft_, dependences_, cluster, {run->cut.length * 3 / 4, Obstacle::Size});
    }
    for (const uint32_t call : cluster.first(run->cut.length))
      placements_[call].cut = run->cut.reason;
    cluster = cluster.subspan(run->cut.length);
  }
}

// False unless the run does better as a sweep that spans levels.
bool Planner::add_leg(std::span<const uint32_t> calls, const Run& run) {
  const auto is_placed = [&](uint32_t call) { return placements_[call].first_call != kNone; };
  const Leg* leg = legs_.around(draft_, dependences_, calls, run, is_placed);
  if (leg == nullptr) return false;
  forward_borders(draft_, dependences_, calls);
  const std::optional<Call> merged = legs_.merge(draft_, dependences_, fusion_);
  if (!merged) return false;
  Task task = task_of(leg->calls);
  task.node = merged->node;
  for (const uint32_t call : leg->calls) {
    task.rewrites.lifted += draft_.calls[call].lift != Call::Lift::None ? 1 : 0;
    if (draft_.calls[call].space == run.space()) continue;
    task.rewrites.restricted++;
    placements_[call].cut = Obstacle::Shape;
  }
  weigh(task, leg->run);
  rounds_.add(task, leg->calls);
  return true;
}

// False if one kernel cannot hold so many calls.
bool Planner::add_run(std::span<const uint32_t> calls, const Run& run) {
  const Call& first = draft_.calls[calls[0]];
  const bool is_alone = calls.size() == 1;
  if (run.is_sweep) forward_borders(draft_, dependences_, calls);
  std::optional<Call> merged;
  if (!is_alone || first.lift == Call::Lift::None)
    merged = fusion_.merge(draft_, dependences_, calls, run);
  if (!merged) {
    if (is_alone) add_alone(calls[0]);
    return is_alone;
  }
  Task task = task_of(calls);
  if (run.needs_ends) {
    ends_.add_prelude(draft_, calls, run.forms, ends_of(run.stages, run.space()), task);
    merged =
        ends_.add_sweep(draft_, *merged, fusion_.keeping_ends(*merged->routine, run.space().rank));
  }
  task.node = merged->node;
  for (const uint32_t call : calls)
    task.rewrites.lifted += draft_.calls[call].lift != Call::Lift::None ? 1 : 0;
  if (run.space() != first.space) {
    task.rewrites.factored = calls.size();
  } else if (first.node == draft_.members_of(first)[0]) {
    draft_.plan().copied_spaces.push_back({first.node, task.node});
  }
  weigh(task, run);
  rounds_.add(task, calls);
  return true;
}

// As it was recorded, but with what was inlined into it.
void Planner::add_alone(uint32_t call) {
  Task task = task_of({&call, 1});
  const Call& alone = draft_.calls[call];
  task.node = alone.lift == Call::Lift::None ? alone.node : alone.lifted_from;
  if (draft_.plan().is_merged(task)) weigh(task, {});
  rounds_.add(task, {&call, 1});
}

Task Planner::task_of(std::span<const uint32_t> calls) {
  std::vector<uint32_t>& members = draft_.plan().members;
  Task task{kNone, static_cast<uint32_t>(members.size())};
  for (const uint32_t call : calls) {
    const std::span<const uint32_t> own = draft_.members_of(draft_.calls[call]);
    members.insert(members.end(), own.begin(), own.end());
    if (!draft_.calls[call].routine->folds_rows) task.rewrites.inlined += own.size() - 1;
    task.rewrites.recomputed += draft_.calls[call].follows != kNone ? 1 : 0;
    task.seconds_saved += draft_.calls[call].seconds_saved;
    placements_[call].first_call = calls[0];
  }
  task.member_count = members.size() - task.first_member;
  return task;
}

// What the merged node would save, for deciding when to compile it.
void Planner::weigh(Task& task, const Run& run) {
  const graph::Graph& graph = draft_.graph();
  const graph::Node& merged = graph.nodes[task.node];
  double singly = 0;
  Stage together;
  for (const uint32_t member : draft_.plan().members_of(task)) {
    const Stage& stage = costs_.stage(*graph.nodes[member].routine);
    singly += costs_.of_map(stage, graph.nodes[member].space);
    if (const uint32_t copied = bytes_copied_for(graph, graph.nodes[member]); copied > 0)
      singly += costs_.of_map({.private_bytes = copied, .written_bytes = copied}, merged.space);
    together.cost += stage.cost;
    together.double_cost += stage.double_cost;
    together.has_loop |= stage.has_loop;
  }
  for (const Port& port : merged.routine->ports) {
    if (port.usage.reads) together.private_bytes += port.element_bytes;
    if (port.usage.writes && port.role != ir::Role::Target)
      together.written_bytes += port.element_bytes;
  }
  const double seconds = run.is_sweep ? costs_.of_sweep(run.stages, merged.space)
                                      : costs_.of_map(together, merged.space);
  task.seconds_saved += static_cast<float>(std::max(singly - seconds, 0.0));

  // A reduction of something wider than all that it is made from, such as a struct of measurements,
  // would need far more memory. No estimate knows what sharing the gathers of a loop saves.
  const uint32_t reduced =
      widest_element(*graph.nodes[draft_.plan().members_of(task).back()].routine);
  task.is_urgent = (merged.routine->reduces && reduced > widest_element(*merged.routine) &&
                    reduced * merged.space.count() >= kLargeTemporaryBytes) ||
                   (!run.is_sweep && task.rewrites.factored > 0);
}

void Planner::count_readers() {
  Plan& plan = draft_.plan();
  plan.readers.assign(draft_.value_count(), 0);
  for (const uint32_t member : plan.members) {
    for (const Use& use : draft_.uses_of(plan.graph.nodes[member])) {
      if (use.reads != kNone) plan.readers[use.reads]++;
    }
  }
}

void Planner::explain() {
  const auto recorded = [&](uint32_t call) { return draft_.members_of(draft_.calls[call]).back(); };
  const auto is_copy = [&](uint32_t call) {
    return draft_.graph().nodes[recorded(call)].routine->is_copy();
  };
  for (uint32_t later = 0; later < draft_.calls.size(); later++) {
    uint32_t previous = kNone;
    for (const Edge edge : dependences_.edges(later)) {
      if (std::exchange(previous, edge.call) == edge.call || is_copy(edge.call) || is_copy(later))
        continue;
      if (placements_[edge.call].first_call == placements_[later].first_call) continue;
      const Obstacle apart = clusters_.obstacle(draft_, dependences_, edge.call, later);
      draft_.plan().separations.push_back(
          {recorded(edge.call), recorded(later),
           apart != Obstacle::None ? apart : placements_[edge.call].cut});
    }
  }
}

}  // namespace freshet::plan
