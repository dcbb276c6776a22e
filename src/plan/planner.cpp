#include "plan/planner.h"

#include <algorithm>
#include <utility>

#include "plan/cut.h"

namespace freshet::plan {

Planner::Planner(std::optional<MergeLimits> limits) {
  if (limits) fusion_.emplace(*limits);
}

const Plan& Planner::plan(Window& window) {
  plan_.rounds.clear();
  plan_.tasks.clear();
  plan_.members.clear();
  placements_.assign(window.calls.size(), {.index = kNone});
  overlap_start_ = 0;
  dependences_.analyse(window);
  if (!fusion_) {
    for (const uint32_t& call : dependences_.needed()) add(window, call, {&call, 1});
    return plan_;
  }
  fusion_->trim();
  clusters_.form(window, dependences_);
  clusters_.for_each(dependences_, [&](std::span<const uint32_t> calls) { divide(window, calls); });
  release_waiting();
  return plan_;
}

void Planner::divide(Window& window, std::span<const uint32_t> cluster) {
  const Call& first = window.calls[cluster[0]];
  if (cluster.size() == 1 && first.routine->is_batchable(first.space)) {
    return add(window, cluster[0], cluster);
  }
  while (!cluster.empty()) {
    size_t length = next_cut(window, cluster, kMaxMergedCalls);
    uint32_t call = fusion_->merge(window, dependences_, cluster.first(length));
    while (call == kNone && length > 1) {
      length = next_cut(window, cluster, length - std::max<size_t>(1, length / 4));
      call = fusion_->merge(window, dependences_, cluster.first(length));
    }
    add(window, call != kNone ? call : cluster[0], cluster.first(length));
    cluster = cluster.subspan(length);
  }
}

// Large tasks run in the order given. Small ones wait until a large one needs them.
void Planner::add(const Window& window, uint32_t call, std::span<const uint32_t> members) {
  const Task task{call, static_cast<uint32_t>(plan_.members.size()),
                  static_cast<uint32_t>(members.size())};
  uint32_t level = 0;
  for (uint32_t member : members) {
    plan_.members.push_back(member);
    for (Edge edge : dependences_.edges(member)) {
      const Placement& placed = placements_[edge.call];
      if (placed.is_waiting) level = std::max(level, placed.index + 1);
    }
  }
  if (fusion_ && window.calls[call].routine->is_batchable(window.calls[call].space)) {
    for (uint32_t member : members) placements_[member] = {level, true};
    waiting_.push_back({task, level});
    waiting_levels_ = std::max(waiting_levels_, level + 1);
    return;
  }
  if (level > 0) release_waiting();
  add_round(task);
}

void Planner::add_round(const Task& task) {
  const uint32_t round = plan_.rounds.size();
  bool may_overlap = round > 0;
  for (uint32_t member : plan_.members_of(task)) {
    for (Edge edge : dependences_.edges(member)) {
      const uint32_t earlier = placements_[edge.call].index;
      may_overlap &= earlier < overlap_start_ || earlier == round;
    }
    placements_[member] = {round};
  }
  if (!may_overlap) overlap_start_ = round;
  plan_.rounds.push_back({static_cast<uint32_t>(plan_.tasks.size()), 1, may_overlap});
  plan_.tasks.push_back(task);
}

// One round for each level, by a counting sort.
void Planner::release_waiting() {
  if (waiting_.empty()) return;
  const uint32_t first_round = plan_.rounds.size();
  plan_.rounds.resize(first_round + waiting_levels_, {0, 0, false});
  const std::span<Round> rounds = std::span(plan_.rounds).subspan(first_round);
  for (const Waiting& waiting : waiting_) rounds[waiting.level].task_count++;
  uint32_t next_task = plan_.tasks.size();
  for (Round& round : rounds) {
    round.first_task = next_task;
    next_task += std::exchange(round.task_count, 0);
  }
  plan_.tasks.resize(next_task);
  for (const auto& [task, level] : waiting_) {
    plan_.tasks[rounds[level].first_task + rounds[level].task_count++] = task;
    for (uint32_t member : plan_.members_of(task)) placements_[member] = {first_round + level};
  }
  overlap_start_ = plan_.rounds.size() - 1;
  waiting_.clear();
  waiting_levels_ = 0;
}

}  // namespace freshet::plan
