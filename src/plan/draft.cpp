#include "plan/draft.h"

#include <algorithm>
#include <numeric>

namespace freshet::plan {

void Draft::begin(Plan& its_plan) {
  plan_ = &its_plan;
  const std::span<const graph::Node> nodes = graph().nodes;
  sources_.resize(graph().scalars.size());
  std::iota(sources_.begin(), sources_.end(), 0);
  members.resize(nodes.size());
  std::iota(members.begin(), members.end(), 0);
  is_measured_.assign(nodes.size(), false);
  is_deciding_.assign(sources_.size(), false);
  is_read_.assign(value_count(), false);

  calls.clear();
  const auto is_observed = [&](const Use& use) {
    return use.writes != kNone && (fate(use.writes) != Fate::Dead || is_read_[use.writes]);
  };
  for (uint32_t number = nodes.size(); number-- > 0;) {
    const std::span<const Use> uses = uses_of(nodes[number]);
    if (!nodes[number].routine->can_fail && std::ranges::none_of(uses, is_observed)) continue;
    const Call& call = calls.emplace_back(Call{nodes[number], number, number});
    if (!is_batchable(call)) rely_on_extents(call);
    for (const Use& use : uses) {
      if (use.reads != kNone) is_read_[use.reads] = true;
      if (graph().is_partial(use)) rely_on_extents(call);
    }
  }
  std::ranges::reverse(calls);
}

void Draft::add_word(uint64_t word, uint32_t source) {
  if (source != kNone)
    plan_->copied_words.push_back({source, static_cast<uint32_t>(sources_.size())});
  graph().scalars.push_back(word);
  sources_.push_back(source);
}

void Draft::add_scalars(uint32_t first_word, uint32_t words) {
  for (uint32_t word = first_word; word < first_word + words; word++) {
    add_word(graph().scalars[word], sources_[word]);
  }
}

Call Draft::add_node(const Routine& routine, const Shape& space, std::span<const Use> uses) {
  const graph::Node node{&routine, space, static_cast<uint32_t>(graph().uses.size()),
                         static_cast<uint32_t>(sources_.size() - routine.scalar_words)};
  graph().uses.insert(graph().uses.end(), uses.begin(), uses.end());
  graph().nodes.push_back(node);
  return {node, static_cast<uint32_t>(graph().nodes.size() - 1),
          static_cast<uint32_t>(members.size()), 0};
}

uint32_t Draft::add_view(const graph::View& view, const Shape& space) {
  if (view.is_whole() && view.box.shape.is_congruent(space)) return kNone;
  graph().views.push_back(view);
  return graph().views.size() - 1;
}

uint32_t Draft::add_temporary(const Temporary& temporary) {
  plan_->temporaries.push_back(temporary);
  graph().fates.push_back(Fate::Dead);
  return value_count() - 1;
}

void Draft::rely_on_extents(const Call& call) {
  for (const uint32_t member : members_of(call)) {
    if (member >= is_measured_.size() || is_measured_[member]) continue;
    is_measured_[member] = true;
    plan_->measured_nodes.push_back(member);
  }
}

void Draft::rely_on_scalars(const Call& call, ir::ScalarSet scalars) {
  for (const graph::ScalarPort& port : call.routine->scalars) {
    if ((scalars & ir::scalar_bit(port.slot)) == 0) continue;
    for (const uint32_t source :
         std::span(sources_).subspan(call.first_word + port.first_word, port.words)) {
      if (source == kNone || is_deciding_[source]) continue;
      is_deciding_[source] = true;
      plan_->deciding_words.push_back(source);
    }
  }
}

}  // namespace freshet::plan
