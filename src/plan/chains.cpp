#include "plan/chains.h"

#include <algorithm>
#include <limits>

#include "plan/in_place.h"

namespace freshet::plan {
namespace {

constexpr double kNever = std::numeric_limits<double>::infinity();
constexpr double kLaunchesToOpenChain = 1.3;  // it fetches a table first
constexpr size_t kMaxLinkedOfRound = 16;
// All the values of a chain exist at once, and all its kernels are compiled together.
constexpr size_t kMaxChainedTasks = 256;
constexpr size_t kMaxChainedRoutines = 16;
constexpr uint32_t kMaxChainedSize = 3000;  // instructions

// The tasks that stand for this one in a chain.
template <class Visit>
void for_each_link(const Plan& plan, const Task& task, const Visit& visit) {
  if (!plan.graph.nodes[task.node].routine->is_sweep) return visit(task);
  for (uint32_t i = task.first_member; i < task.first_member + task.member_count; i++)
    visit(Task{plan.members[i], i});
}

}  // namespace

void Chains::form(Plan& plan) {
  if (plan.rounds.size() < 2) return;
  reads_left_ = plan.readers;
  is_made_.assign(reads_left_.size(), false);
  choices_.clear();
  for (const Round& round : plan.rounds) choices_.push_back(weigh(plan, round));
  choose();
  if (std::ranges::none_of(choices_, &Choice::is_linked)) return;
  rounds_.clear();
  tasks_.clear();
  for (size_t i = 0; i < choices_.size(); i++)
    append(plan, plan.rounds[i], choices_[i].is_linked, i > 0 && choices_[i - 1].is_linked);
  plan.rounds.swap(rounds_);
  plan.tasks.swap(tasks_);
}

// Rounds must be weighed in order.
Chains::Choice Chains::weigh(const Plan& plan, const Round& round) {
  const graph::Graph& graph = plan.graph;
  Choice choice{0, round.task_count <= kMaxLinkedOfRound ? 0 : kNever};
  for (const Task& task : plan.tasks_of(round)) {
    if (task.prelude_count > 0) choice.linked = kNever;
    for_each_link(plan, task, [&](const Task& link) {
      for (const uint32_t member : plan.members_of(link)) {
        for (const Use& use : graph.uses_of(graph.nodes[member])) {
          if (use.reads != kNone) reads_left_[use.reads]--;
        }
      }
      const graph::Node& node = graph.nodes[link.node];
      // Nobody knows how long loops would take in turn that could run side by side.
      if (!can_link(plan, node) || (node.routine->has_loop && round.task_count > 1))
        choice.linked = kNever;
      for (const Use& use : graph.uses_of(node)) {
        if (use.writes != kNone) is_made_[use.writes] = true;
      }
    });
    if (choice.linked == kNever) continue;
    double singly = 0;
    Stage together;
    for (const uint32_t member : plan.members_of(task)) {
      const graph::Node& node = graph.nodes[member];
      const Stage& stage = costs_.stage(*node.routine);
      singly += costs_.of_map(stage, node.space);
      together.cost += stage.cost;
      together.double_cost += stage.double_cost;
      if (graph.nodes[task.node].routine->is_sweep)
        choice.linked += costs_.of_link(stage, node.space);
    }
    if (!graph.nodes[task.node].routine->is_sweep)
      choice.linked += costs_.of_link(together, graph.nodes[task.node].space);
    choice.alone = std::max(choice.alone, singly - task.seconds_saved);
  }
  return choice;
}

// Nothing can be copied in the middle of a launch, so an update must get its old value's memory.
bool Chains::can_link(const Plan& plan, const graph::Node& node) const {
  if (!is_batchable(node) || node.routine->is_copy()) return false;
  const std::span<const Use> uses = plan.graph.uses_of(node);
  for (uint32_t port = 0; port < uses.size(); port++) {
    const uint32_t old = uses[port].reads;
    if (!uses[port].is_update() || !is_made_[old]) continue;
    const auto starts_from_it = [&](const Use& use) {
      return use.reads == old && use.writes != kNone;
    };
    if (plan.graph.fates[old] != Fate::Dead || reads_left_[old] > 0 ||
        std::ranges::count_if(uses, starts_from_it) > 1 || disturbs(plan.graph, node, port, old)) {
      return false;
    }
  }
  return true;
}

// The shortest path through the rounds, each of which is alone or linked.
void Chains::choose() {
  const double opening = kLaunchesToOpenChain * costs_.of_map(Stage{}, {});
  // How much later the best path would end if this round were linked.
  std::vector<double> handicaps;
  double handicap = kNever;
  for (const Choice& choice : choices_) {
    const double least = std::min(handicap, 0.0);
    handicap = std::min(handicap, opening) + choice.linked - (least + choice.alone);
    handicaps.push_back(handicap);
  }
  bool is_next_linked = false;
  for (size_t i = choices_.size(); i-- > 0;)
    is_next_linked = choices_[i].is_linked = handicaps[i] < (is_next_linked ? opening : 0);
}

// Whether one kernel can run these too, beside those that it was asked about before.
bool Chains::admits(const Plan& plan, std::span<const Task> links) {
  for (const Task& link : links) {
    const Routine* routine = plan.graph.nodes[link.node].routine;
    if (std::ranges::count(routines_, routine) == 0) routines_.push_back(routine);
  }
  uint32_t size = 0;
  for (const Routine* routine : routines_) size += routine->size;
  return size <= kMaxChainedSize && routines_.size() <= kMaxChainedRoutines &&
         std::ranges::count(routines_, routines_[0]->is_fast(), &Routine::is_fast) ==
             std::ssize(routines_);
}

void Chains::append(Plan& plan, const Round& round, bool is_linked, bool follows_link) {
  const auto first = static_cast<uint32_t>(tasks_.size());
  if (is_linked) {
    for (const Task& task : plan.tasks_of(round))
      for_each_link(plan, task, [&](const Task& link) { tasks_.push_back(link); });
    const std::span<const Task> links = std::span(tasks_).subspan(first);
    if (follows_link && rounds_.back().is_chain &&
        rounds_.back().task_count + links.size() <= kMaxChainedTasks && admits(plan, links)) {
      rounds_.back().task_count += links.size();
      return;
    }
    routines_.clear();
    if (links.size() <= kMaxChainedTasks && admits(plan, links))
      return rounds_.push_back({first, static_cast<uint32_t>(links.size()), false, true});
    tasks_.resize(first);
  }
  const std::span<const Task> tasks = plan.tasks_of(round);
  tasks_.insert(tasks_.end(), tasks.begin(), tasks.end());
  rounds_.push_back({first, round.task_count, round.may_overlap && !follows_link});
}

}  // namespace freshet::plan
