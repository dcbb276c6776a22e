#include "plan/cache.h"

#include <algorithm>

#include "plan/planner.h"

namespace freshet::plan {
namespace {

constexpr size_t kMaxPlans = 64;
constexpr size_t kMaxCachedNodes = 32768;

// All that a plan knows of a call whose extents it has not measured.
uint32_t size_class(const graph::Node& node) {
  const uint64_t count = node.space.count();
  return (count > kMaxBatchedLoops ? 1 : 0) + (count > kMaxBatchedInstances ? 1 : 0);
}

}  // namespace

Cache::Cache(const Target& target) : planner_(std::make_unique<Planner>(target)) {}
Cache::~Cache() = default;

void Cache::clear() {
  entries_.clear();
  cached_nodes_ = 0;
  planner_ = std::make_unique<Planner>(planner_->target());
}

std::optional<Cache::Found> Cache::find(const graph::Graph& recorded) {
  key_.clear();
  graph::append_key(recorded, key_);
  for (const graph::Node& node : recorded.nodes) key_.push_back(size_class(node));
  const auto found = std::ranges::find_if(entries_, [&](const Entry& entry) {
    return entry.key == key_ && entry.plan.holds_for(recorded);
  });
  if (found == entries_.end()) return std::nullopt;
  entries_.splice(entries_.begin(), entries_, found);
  found->plan.take_arguments_of(recorded);
  return Found{&found->plan, &found->plan.graph, false};
}

Cache::Found Cache::make(const graph::Graph& recorded) {
  graph::verify(recorded);
  if (planner_->trim()) {
    entries_.clear();
    cached_nodes_ = 0;
  }
  // The new plan takes over the memory of the last one to go.
  std::list<Entry> made;
  while (entries_.size() >= kMaxPlans || cached_nodes_ > kMaxCachedNodes) {
    cached_nodes_ -= entries_.back().plan.graph.nodes.size();
    made.clear();
    made.splice(made.begin(), entries_, std::prev(entries_.end()));
  }
  Entry& entry = made.empty() ? made.emplace_back() : made.front();
  planner_->make(recorded, entry.plan);
  entry.key = key_;
  cached_nodes_ += entry.plan.graph.nodes.size();
  entries_.splice(entries_.begin(), made);
  return {&entry.plan, &entry.plan.graph, true};
}

Cache::Found Cache::one_launch(const graph::Graph& recorded) {
  const uint32_t count = recorded.nodes.size();
  for (uint32_t node = one_launch_.tasks.size(); node < count; node++) {
    one_launch_.tasks.push_back({node, node});
    one_launch_.members.push_back(node);
  }
  const bool is_new = one_launch_.rounds.empty() || one_launch_.rounds[0].task_count != count;
  one_launch_.rounds.assign(1, {0, count, false});
  return {&one_launch_, &recorded, is_new};
}

}  // namespace freshet::plan
