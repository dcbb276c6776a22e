#include "plan/in_place.h"

#include <algorithm>
#include <array>

namespace freshet::plan {

bool disturbs(const graph::Graph& graph, const graph::Node& node, uint32_t written_port,
              uint32_t value) {
  const std::span<const Use> uses = graph.uses_of(node);
  const std::vector<Port>& ports = node.routine->ports;
  const graph::View written = graph.view_of(node, uses[written_port]);
  for (uint32_t port = 0; port < uses.size(); port++) {
    if (uses[port].reads != value || uses[port].writes != kNone) continue;
    const graph::View read = graph.view_of(node, uses[port]);
    if (read.whole != written.whole) return true;
    const bool is_own_element =
        ports[port].role == ir::Role::Input && ports[written_port].role == ir::Role::Output &&
        read.box.origin == written.box.origin && read.box.shape.is_congruent(written.box.shape);
    if (!is_own_element && read.box.overlaps(written.box)) return true;
  }
  return false;
}

uint32_t bytes_copied_for(const graph::Graph& graph, const graph::Node& node) {
  const std::span<const Use> uses = graph.uses_of(node);
  uint32_t bytes = 0;
  for (uint32_t port = 0; port < uses.size(); port++) {
    if (uses[port].is_update() && disturbs(graph, node, port, uses[port].reads))
      bytes += node.routine->ports[port].element_bytes;
  }
  return bytes;
}

void InPlace::run(Draft& draft) {
  last_readers_.assign(draft.value_count(), kNone);
  for (uint32_t call = 0; call < draft.calls.size(); call++) {
    for (const Use& use : draft.uses_of(draft.calls[call])) {
      if (use.reads != kNone) last_readers_[use.reads] = call;
    }
  }
  successors_.clear();
  calls_.clear();
  for (uint32_t number = 0; number < draft.calls.size(); number++) {
    const Call& call = draft.calls[number];
    for (uint32_t port = 0; port < call.routine->ports.size(); port++) {
      const Use use = draft.uses_of(call)[port];
      const bool is_partial =
          draft.graph().is_partial(use) || call.routine->ports[port].role == ir::Role::Scatter;
      if (!use.is_update() || !is_partial) continue;
      if (can_give_up(draft, number, use.reads)) {
        successors_.resize(draft.value_count(), kNone);
        successors_[use.reads] = use.writes;
      } else {
        start_as_copy(draft, call, use);
      }
    }
    calls_.push_back(call);
  }
  draft.calls.swap(calls_);
  if (!successors_.empty()) renumber(draft);
}

bool InPlace::can_give_up(const Draft& draft, uint32_t call, uint32_t old) const {
  if (draft.fate(old) != Fate::Dead || last_readers_[old] != call) return false;
  const std::span<const Use> uses = draft.uses_of(draft.calls[call]);
  uint32_t successor = kNone;
  for (uint32_t port = 0; port < uses.size(); port++) {
    if (uses[port].reads != old || uses[port].writes == kNone) continue;
    if (successor != kNone && successor != uses[port].writes) return false;
    if (disturbs(draft.graph(), draft.calls[call], port, old)) return false;
    successor = uses[port].writes;
  }
  return true;
}

void InPlace::start_as_copy(Draft& draft, const Call& call, Use write) {
  draft.rely_on_extents(call);
  const std::array uses = {Use{.reads = write.reads}, Use{.writes = write.writes}};
  Call copy =
      draft.add_node(Routine::copy(), draft.graph().view_of(call, write).whole_shape(), uses);
  draft.members.push_back(copy.node);
  copy.member_count = 1;
  calls_.push_back(copy);

  const auto write_in_place = [&](uint32_t node) {
    for (Use& use : draft.graph().uses_of(draft.graph().nodes[node])) {
      if (use.writes == write.writes) use.reads = write.writes;
    }
  };
  write_in_place(call.node);
  std::ranges::for_each(draft.members_of(call), write_in_place);
}

// A value is numbered before any that is made from it.
void InPlace::renumber(Draft& draft) {
  is_successor_.assign(successors_.size(), false);
  for (const uint32_t successor : successors_) {
    if (successor != kNone) is_successor_[successor] = true;
  }
  for (uint32_t value = successors_.size(); value-- > 0;) {
    uint32_t& last = successors_[value];
    if (last == kNone) continue;
    if (successors_[last] != kNone) last = successors_[last];
    if (!is_successor_[value]) draft.plan().moves.push_back({value, last});
  }
  for (Use& use : draft.graph().uses) {
    for (uint32_t* value : {&use.reads, &use.writes}) {
      if (*value != kNone && successors_[*value] != kNone) *value = successors_[*value];
    }
  }
}

}  // namespace freshet::plan
