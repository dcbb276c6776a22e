#include "plan/rounds.h"

#include <algorithm>
#include <utility>

namespace freshet::plan {

void Rounds::begin(Draft& draft, const Dependences& dependences, bool batches) {
  draft_ = &draft;
  dependences_ = &dependences;
  batches_ = batches;
  placements_.assign(draft.calls.size(), {});
  is_waited_on_.assign(draft.value_count(), false);
  overlap_start_ = 0;
}

void Rounds::add(const Task& task, std::span<const uint32_t> calls) {
  uint32_t level = 0;
  for (const uint32_t call : calls) {
    for (const Edge edge : dependences_->edges(call)) {
      const Placement& placed = placements_[edge.call];
      if (placed.is_waiting) level = std::max(level, placed.index + 1);
    }
  }
  const graph::Node& node = draft_->graph().nodes[task.node];
  if (!batches_ || !is_batchable(node)) {
    if (level > 0 || waiting_bytes_ > kMaxStretchedBytes) release_waiting();
    return add_round(task, calls);
  }
  for (const uint32_t call : calls) placements_[call] = {level, true};
  waiting_calls_.insert(waiting_calls_.end(), calls.begin(), calls.end());
  waiting_.push_back({task, level});
  waiting_levels_ = std::max(waiting_levels_, level + 1);
  for (const Use& use : draft_->uses_of(node)) {
    const uint64_t bytes = dependences_->temporary_bytes(*draft_, use.reads);
    if (bytes == 0 || is_waited_on_[use.reads]) continue;
    is_waited_on_[use.reads] = true;
    waiting_bytes_ += bytes;
  }
}

void Rounds::add_round(const Task& task, std::span<const uint32_t> calls) {
  Plan& plan = draft_->plan();
  const uint32_t round = plan.rounds.size();
  bool may_overlap = round > 0;
  for (const uint32_t call : calls) {
    for (const Edge edge : dependences_->edges(call)) {
      const uint32_t earlier = placements_[edge.call].index;
      may_overlap &= earlier < overlap_start_ || earlier == round;
    }
    placements_[call] = {round};
  }
  if (!may_overlap) overlap_start_ = round;
  plan.rounds.push_back({static_cast<uint32_t>(plan.tasks.size()), 1, may_overlap});
  plan.tasks.push_back(task);
}

// One round for each level, by a counting sort.
void Rounds::release_waiting() {
  if (waiting_.empty()) return;
  Plan& plan = draft_->plan();
  const uint32_t first_round = plan.rounds.size();
  plan.rounds.resize(first_round + waiting_levels_, {0, 0, false});
  const std::span<Round> rounds = std::span(plan.rounds).subspan(first_round);
  for (const Waiting& waiting : waiting_) rounds[waiting.level].task_count++;
  uint32_t next_task = plan.tasks.size();
  for (Round& round : rounds) {
    round.first_task = next_task;
    next_task += std::exchange(round.task_count, 0);
  }
  plan.tasks.resize(next_task);
  for (const auto& [task, level] : waiting_) {
    plan.tasks[rounds[level].first_task + rounds[level].task_count++] = task;
  }
  for (const uint32_t call : waiting_calls_)
    placements_[call] = {first_round + placements_[call].index};
  overlap_start_ = plan.rounds.size() - 1;
  waiting_.clear();
  waiting_calls_.clear();
  waiting_bytes_ = 0;
  waiting_levels_ = 0;
}

}  // namespace freshet::plan
