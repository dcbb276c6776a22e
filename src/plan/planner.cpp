#include "plan/planner.h"

#include <algorithm>
#include <utility>

namespace freshet::plan {
namespace {

// More would save little traffic, and be one more kernel to compile.
constexpr size_t kMaxMapRepeats = 16;

// The instances at the rim of a sweep's tiles run more than once.
bool can_be_repeated(const Window& window, const Call& call) {
  return !call.routine->reduces &&
         std::ranges::none_of(window.accesses_of(call), &Access::is_in_place);
}

}  // namespace

Planner::Planner(std::optional<MergeLimits> limits) {
  if (limits) fusion_.emplace(std::move(*limits));
}

const Plan& Planner::plan(Window& window) {
  if (is_one_batch(window)) return plan_as_one_batch(window);
  plan_.rounds.clear();
  plan_.tasks.clear();
  plan_.members.clear();
  dependences_.find_needed(window);
  if (fusion_ && window.is_loose && window.large_calls == 0) return plan_needed_as_one_batch();

  placements_.assign(window.calls.size(), {.index = kNone});
  is_waited_on_.assign(window.fates.size(), false);
  overlap_start_ = 0;
  stencils_.begin(window);
  dependences_.find_edges(window);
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

// Small calls with no edges between them need none of the rest, which is most of their cost.
const Plan& Planner::plan_as_one_batch(const Window& window) {
  const uint32_t count = window.calls.size();
  for (uint32_t call = one_batch_.tasks.size(); call < count; call++) {
    one_batch_.tasks.push_back({call, call, 1});
    one_batch_.members.push_back(call);
  }
  one_batch_.rounds.assign(1, {0, count, false});
  return one_batch_;
}

const Plan& Planner::plan_needed_as_one_batch() {
  plan_.members = dependences_.needed();
  const uint32_t count = plan_.members.size();
  plan_.tasks.resize(count);
  for (uint32_t i = 0; i < count; i++) plan_.tasks[i] = {plan_.members[i], i, 1};
  plan_.rounds.push_back({0, count, false});
  return plan_;
}

void Planner::divide(Window& window, std::span<const uint32_t> cluster) {
  const Call& first = window.calls[cluster[0]];
  if (cluster.size() == 1 &&
      (first.routine->is_batchable(first.space) || first.routine->runs_alone())) {
    return add(window, cluster[0], cluster);
  }
  while (!cluster.empty()) {
    Cut cut{};
    uint32_t call = kNone;
    for (Cut limit{kMaxMergedCalls, Obstacle::Period}; call == kNone && limit.length > 0;
         limit = {cut.length * 3 / 4, Obstacle::Size}) {
      cut = choose_stages(window, cluster, limit);
      call = fusion_->merge(window, dependences_, cluster.first(cut.length), stages_);
    }
    add(window, call != kNone ? call : cluster[0], cluster.first(cut.length));
    for (const uint32_t member : cluster.first(cut.length)) placements_[member].cut = cut.reason;
    cluster = cluster.subspan(cut.length);
  }
}

Obstacle Planner::obstacle(const Window& window, uint32_t earlier, uint32_t later) {
  const Obstacle apart = clusters_.obstacle(window, dependences_, earlier, later);
  return apart != Obstacle::None ? apart : placements_[earlier].cut;
}

// How many of the first calls to merge, and in which form. They become a sweep only if one of them
// is a stencil over another's result.
Cut Planner::choose_stages(const Window& window, std::span<const uint32_t> cluster, Cut limit) {
  cluster = cluster.first(std::min(cluster.size(), 2 * kMaxMergedCalls));
  Cut cut = next_cut(window, cluster, limit, kMaxMapRepeats);
  const size_t pointwise = first_stencil_edge(cluster.first(cut.length));
  if (pointwise < cut.length) {
    stages_.clear();
    sweep_stages_.clear();
    for (uint32_t call : cluster.first(std::min(limit.length, cluster.size()))) {
      if (!can_be_repeated(window, window.calls[call])) {
        limit.reason = Obstacle::Unrepeatable;
        break;
      }
      const Stage& stage = stencils_.stage_of(window, call);
      stages_.push_back(stage.routine);
      sweep_stages_.push_back(stage.summary);
    }
    const size_t most =
        stages_.size() <= pointwise
            ? 0
            : fusion_->limits().sweep_length(sweep_stages_, window.calls[cluster[0]].space);
    if (stages_.size() > std::max(most, pointwise)) limit.reason = Obstacle::SweepDepth;
    limit.length = std::max(std::min(most, stages_.size()), pointwise);
    cut = next_cut(window, cluster, limit, most > pointwise ? kMaxMergedCalls : kMaxMapRepeats);
    if (cut.length > pointwise) {
      stages_.resize(cut.length);
      return cut;
    }
  }
  stages_.clear();
  for (uint32_t call : cluster.first(cut.length)) stages_.push_back(window.calls[call].routine);
  return cut;
}

size_t Planner::first_stencil_edge(std::span<const uint32_t> calls) const {
  const auto is_inside = [&](Edge edge) {
    return edge.reach == Reach::Nearby && std::ranges::binary_search(calls, edge.call);
  };
  const auto has_one = [&](uint32_t call) {
    return std::ranges::any_of(dependences_.edges(call), is_inside);
  };
  return std::ranges::find_if(calls, has_one) - calls.begin();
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
    for (const Access& access : window.accesses_of(window.calls[call])) {
      const uint64_t bytes = dependences_.temporary_bytes(window, access.reads);
      if (bytes == 0 || is_waited_on_[access.reads]) continue;
      is_waited_on_[access.reads] = true;
      waiting_bytes_ += bytes;
    }
    return;
  }
  if (level > 0 || waiting_bytes_ > kMaxStretchedBytes) release_waiting();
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
    for (uint32_t member : plan_.members_of(task)) {
      placements_[member] = {first_round + level, false, placements_[member].cut};
    }
  }
  overlap_start_ = plan_.rounds.size() - 1;
  waiting_.clear();
  waiting_bytes_ = 0;
  waiting_levels_ = 0;
}

}  // namespace freshet::plan
