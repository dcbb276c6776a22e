#include "plan/dependence.h"

#include <algorithm>

namespace freshet::plan {
namespace {

uint32_t use_number(const Draft& draft, UseSite site) {
  return draft.calls[site.call].first_use + site.port;
}

const Port& port_at(const Draft& draft, UseSite site) {
  return draft.calls[site.call].routine->ports[site.port];
}

Edge barred(uint32_t call, Obstacle obstacle) { return {call, Distance::Far, obstacle}; }

// None if both sites use all of a value, as elements of one type.
Obstacle misalignment(const Draft& draft, UseSite a, UseSite b) {
  const auto is_whole = [&](UseSite site) {
    return !draft.graph().is_partial(draft.graph().uses[use_number(draft, site)]);
  };
  if (!is_whole(a) || !is_whole(b)) return Obstacle::Domain;
  return port_at(draft, a).layout == port_at(draft, b).layout ? Obstacle::None
                                                              : Obstacle::ElementType;
}

}  // namespace

void Dependences::find(Draft& draft, bool looks) {
  looks_ = looks;
  values_.assign(draft.value_count(), {});
  for (const Call& call : draft.calls) {
    for (const Use& use : draft.uses_of(call)) {
      if (use.reads == kNone) continue;
      values_[use.reads].is_mutated |= use.is_in_place();
      values_[use.reads].readers++;
    }
  }
  calls_.resize(draft.calls.size());
  edges_.clear();
  last_reader_.assign(draft.value_count(), {});
  previous_reader_.resize(draft.graph().uses.size());
  hazards_of_.clear();
  hazards_in_use_ = 0;
  for (uint32_t call = 0; call < draft.calls.size(); call++) {
    calls_[call] = {.first_edge = static_cast<uint32_t>(edges_.size())};
    const size_t ports = draft.calls[call].routine->ports.size();
    for (uint32_t port = 0; port < ports; port++) connect(draft, {call, port});
    if (const uint32_t result = draft.calls[call].follows; result != kNone)
      add_edge(call, barred(values_[result].producer.call, Obstacle::Reduction));
  }
}

void Dependences::move_update(uint32_t call, uint32_t from, uint32_t to) {
  values_[from].readers--;
  values_[from].updater = kNone;
  values_[to].readers++;
  values_[to].updater = call;
}

uint64_t Dependences::temporary_bytes(const Draft& draft, uint32_t number) const {
  if (number >= values_.size() || draft.fate(number) != Fate::Dead) return 0;
  const UseSite producer = values_[number].producer;
  if (!producer) return 0;
  const Call& call = draft.calls[producer.call];
  if (call.routine->reduces || is_batchable(call)) return 0;
  return call.space.count() * port_at(draft, producer).element_bytes;
}

void Dependences::connect(Draft& draft, UseSite site) {
  const Use& use = draft.graph().uses[use_number(draft, site)];
  if (use.makes_value()) values_[use.writes].producer = site;
  if (use.reads == kNone) return;

  ValueFacts& value = values_[use.reads];
  const auto edge_to = [&](UseSite earlier) {
    return value.is_mutated ? barred(earlier.call, Obstacle::InPlace)
                            : edge_between(draft, earlier, site);
  };
  if (value.producer) add_edge(site.call, edge_to(value.producer));
  if (value.is_mutated) order_in_place(draft, site.call, use);

  // An update may take the old value's storage, so it is ordered like a write.
  if (value.updater != kNone) add_edge(site.call, barred(value.updater, Obstacle::Order));
  UseSite& last = last_reader_[use.reads];
  if (use.is_update()) {
    for (; last; last = previous_reader_[use_number(draft, last)]) {
      add_edge(site.call, edge_to(last));
    }
    value.updater = site.call;
    return;
  }
  if (last && last.call != site.call && !value.is_mutated &&
      misalignment(draft, last, site) == Obstacle::None && port_at(draft, last).is_positional() &&
      port_at(draft, site).is_positional())
    calls_[site.call].sibling = last.call;
  previous_reader_[use_number(draft, site)] = last;
  last = site;
}

Edge Dependences::edge_between(Draft& draft, UseSite earlier, UseSite later) {
  if (earlier.call == later.call) return {earlier.call};
  if (const Obstacle obstacle = misalignment(draft, earlier, later); obstacle != Obstacle::None) {
    return barred(earlier.call, obstacle);
  }
  Distance distance = Distance::None;
  for (const UseSite site : {earlier, later}) {
    const Port& port = port_at(draft, site);
    if (port.is_positional()) continue;
    const Call& call = draft.calls[site.call];
    if (!looks_ || port.role != ir::Role::Gather || site.port >= 64 ||
        draft.uses_of(call)[site.port].view != kNone || !call.routine->can_be_spliced() ||
        (forms_.stencil(draft, call).near >> site.port & 1) == 0) {
      return barred(earlier.call,
                    port.role == ir::Role::Target ? Obstacle::Reduction : Obstacle::FarGather);
    }
    distance = Distance::Near;
  }
  return {earlier.call, distance};
}

void Dependences::order_in_place(const Draft& draft, uint32_t call, const Use& use) {
  hazards_of_.resize(values_.size(), kNone);
  uint32_t& number = hazards_of_[use.reads];
  if (number == kNone) {
    number = hazards_in_use_++;
    if (number == hazards_.size()) hazards_.emplace_back();
    hazards_[number].clear();
  }
  predecessors_.clear();
  const Box* box = draft.graph().is_partial(use) ? &draft.graph().views[use.view].box : nullptr;
  hazards_[number].add(call, box, use.is_in_place(), predecessors_);
  for (uint32_t predecessor : predecessors_) add_edge(call, barred(predecessor, Obstacle::InPlace));
}

void Dependences::add_edge(uint32_t call, Edge edge) {
  if (edge.call == call) return;
  edges_.push_back(edge);
  calls_[call].edge_count++;
  calls_[call].level = std::max(calls_[call].level, calls_[edge.call].level + 1);
}

}  // namespace freshet::plan
