#include "plan/clusters.h"

#include <algorithm>
#include <utility>

#include "plan/totals.h"

namespace freshet::plan {
namespace {

// With more small calls than this side by side, one batch a level beats a kernel for each chain.
constexpr uint32_t kWideLevel = 8;
constexpr uint32_t kRecentCalls = 8;

bool can_share_kernel(const Call& a, const Call& b) {
  return a.space == b.space && a.routine->is_fast() == b.routine->is_fast();
}

// Siblings save only reads, which matters if memory is what they wait for.
bool is_memory_bound(const Call& call) { return !call.routine->has_loop && !is_batchable(call); }

}  // namespace

void Clusters::form(const Draft& draft, const Dependences& dependences) {
  nodes_.resize(draft.calls.size());
  mark_fusable(draft, dependences);
  for (uint32_t call = 0; call < nodes_.size(); call++) place(draft, dependences, call);
}

void Clusters::mark_fusable(const Draft& draft, const Dependences& dependences) {
  std::vector<uint32_t>& small_calls = scratch_;  // by level
  small_calls.assign(nodes_.size(), 0);
  for (uint32_t number = 0; number < nodes_.size(); number++) {
    const Call& call = draft.calls[number];
    const bool is_small = is_batchable(call);
    nodes_[number] = {.parent = number, .next = number, .can_fuse = !is_small};
    small_calls[dependences.level(number)] += is_small && !call.routine->is_copy() ? 1 : 0;
  }
  for (uint32_t number = 0; number < nodes_.size(); number++) {
    bool& can_fuse = nodes_[number].can_fuse;
    can_fuse |= small_calls[dependences.level(number)] <= kWideLevel;
    can_fuse = can_fuse && draft.calls[number].routine->can_be_spliced();
  }
}

// A cluster with no successor can move down to this call. One with a successor cannot, but the
// call can move up to it if nothing that the call needs comes later.
void Clusters::place(const Draft& draft, const Dependences& dependences, uint32_t call) {
  const std::span<const Edge> edges = dependences.edges(call);
  if (nodes_[call].can_fuse) {
    std::vector<uint32_t>& candidates = scratch_;
    candidates.clear();
    uint32_t latest = 0;
    for (Edge edge : edges) {
      const uint32_t cluster = root(edge.call);
      latest = std::max(latest, cluster);
      candidates.push_back(cluster);
      if (edge.distance == Distance::Far) nodes_[cluster].barred_for = call;
    }
    const uint32_t sibling = dependences.sibling(call);
    if (sibling != kNone && is_memory_bound(draft.calls[call]) &&
        is_memory_bound(draft.calls[sibling])) {
      candidates.push_back(root(sibling));
    }
    std::erase_if(candidates, [&](uint32_t cluster) {
      return !nodes_[cluster].can_fuse || nodes_[cluster].barred_for == call ||
             !can_share_kernel(draft.calls[cluster], draft.calls[call]);
    });

    uint64_t made = 0;
    for (const Use& use : draft.uses_of(draft.calls[call])) {
      if (use.makes_value()) made += dependences.temporary_bytes(draft, use.writes);
    }
    const auto fixed = std::ranges::find_if(candidates, [&](uint32_t cluster) {
      const Node& node = nodes_[cluster];
      return !node.can_move() && cluster >= latest &&
             (!node.has_successor || node.raised + made <= kMaxStretchedBytes);
    });
    const uint32_t target = fixed != candidates.end() ? *fixed : call;
    for (uint32_t cluster : candidates) {
      if (cluster < target && nodes_[cluster].can_move()) join(target, root(cluster));
    }
    join(target, call);
    if (nodes_[target].has_successor) nodes_[target].raised += made;
    note_inputs(draft, dependences, call);
  }
  for (Edge edge : edges) {
    const uint32_t cluster = root(edge.call);
    if (cluster != root(call)) nodes_[cluster].has_successor = true;
  }
  if (nodes_[call].can_fuse && is_total(draft, draft.calls[call])) join_fellow_readers(draft, call);
}

// A total's launch takes along the latest maps that read what its stencils read.
void Clusters::join_fellow_readers(const Draft& draft, uint32_t total) {
  const uint32_t first = total - std::min(total, kRecentCalls);
  const auto is_large_input = [&](const Call& call, const Use& use) {
    return use.reads != kNone && use.view == kNone && is_memory_bound(call);
  };
  const auto share_input = [&](const Call& a, const Call& b) {
    return std::ranges::any_of(draft.uses_of(a), [&](const Use& use) {
      return is_large_input(a, use) && std::ranges::any_of(draft.uses_of(b), [&](const Use& other) {
               return is_large_input(b, other) && other.reads == use.reads;
             });
    });
  };
  for (uint32_t other = first; other < total; other++) {
    const uint32_t cluster = root(other);
    if (cluster >= root(total) || !nodes_[cluster].can_fuse || !nodes_[cluster].can_move() ||
        !can_share_kernel(draft.calls[other], draft.calls[total])) {
      continue;
    }
    for (uint32_t member = first; member <= total; member++) {
      if (root(member) == root(total) && share_input(draft.calls[member], draft.calls[other]))
        join(root(total), root(other));
    }
  }
}

// Counts only what no fusion could have saved from being stored.
void Clusters::note_inputs(const Draft& draft, const Dependences& dependences, uint32_t call) {
  for (const Use& use : draft.uses_of(draft.calls[call])) {
    const uint64_t bytes = dependences.temporary_bytes(draft, use.reads);
    if (bytes == 0) continue;
    const uint32_t producer = root(dependences.value(use.reads).producer.call);
    const bool is_apart = nodes_[producer].barred_for == call || !nodes_[producer].can_fuse ||
                          !can_share_kernel(draft.calls[producer], draft.calls[call]);
    if (is_apart) nodes_[root(call)].inputs += bytes;
  }
}

// Of the tests in `place` that fail, the one that says most.
Obstacle Clusters::obstacle(const Draft& draft, const Dependences& dependences, uint32_t earlier,
                            uint32_t later) {
  if (root(earlier) == root(later)) return Obstacle::None;
  const Call& first = draft.calls[earlier];
  const Call& second = draft.calls[later];
  if (first.routine->prints || second.routine->prints) return Obstacle::Prints;
  if (first.routine->is_group || second.routine->is_group) return Obstacle::Group;
  for (const Edge edge : dependences.edges(later)) {
    if (edge.call == earlier && edge.distance == Distance::Far) return edge.obstacle;
  }
  if (!can_share_kernel(first, second))
    return first.space == second.space ? Obstacle::FastMath : Obstacle::Shape;
  return nodes_[earlier].can_fuse && nodes_[later].can_fuse ? Obstacle::Order : Obstacle::Batched;
}

uint32_t Clusters::root(uint32_t call) {
  while (nodes_[call].parent != call) {
    uint32_t& parent = nodes_[call].parent;
    parent = nodes_[parent].parent;
    call = parent;
  }
  return call;
}

void Clusters::join(uint32_t target, uint32_t other) {
  if (target == other) return;
  nodes_[other].parent = target;
  nodes_[target].inputs += nodes_[other].inputs;
  std::swap(nodes_[target].next, nodes_[other].next);
}

std::span<const uint32_t> Clusters::members(uint32_t call) {
  scratch_.assign(1, call);
  for (uint32_t member = nodes_[call].next; member != call; member = nodes_[member].next) {
    scratch_.push_back(member);
  }
  std::ranges::sort(scratch_);
  return scratch_;
}

}  // namespace freshet::plan
