#include "plan/dependence.h"

#include <algorithm>

namespace freshet::plan {
namespace {

uint32_t access_number(const Window& window, Site site) {
  return window.calls[site.call].first_access + site.port;
}

const Port& port_at(const Window& window, Site site) {
  return window.calls[site.call].routine->ports[site.port];
}

Edge barred(uint32_t call, Obstacle obstacle) { return {call, Reach::Any, obstacle}; }

// None if both sites use all of a value, as elements of one type.
Obstacle misalignment(const Window& window, Site a, Site b) {
  const auto is_whole = [&](Site site) {
    return window.accesses[access_number(window, site)].box == kNone;
  };
  if (!is_whole(a) || !is_whole(b)) return Obstacle::Domain;
  return port_at(window, a).layout == port_at(window, b).layout ? Obstacle::None
                                                                : Obstacle::ElementType;
}

}  // namespace

void Dependences::find_edges(const Window& window) {
  calls_.resize(window.calls.size());
  edges_.clear();
  last_reader_.assign(window.fates.size(), {});
  previous_reader_.resize(window.accesses.size());
  hazards_of_.clear();
  hazards_in_use_ = 0;
  for (uint32_t call : needed_) {
    calls_[call] = {.first_edge = static_cast<uint32_t>(edges_.size())};
    const size_t ports = window.calls[call].routine->ports.size();
    for (uint32_t port = 0; port < ports; port++) connect(window, {call, port});
  }
}

void Dependences::find_needed(const Window& window) {
  values_.assign(window.fates.size(), {});
  needed_.clear();
  for (uint32_t call = window.calls.size(); call-- > 0;) {
    const std::span<const Access> accesses = window.accesses_of(window.calls[call]);
    bool is_observed = false;
    for (const Access& access : accesses) {
      if (access.writes == kNone) continue;
      is_observed |=
          window.fates[access.writes] != Fate::Dead || values_[access.writes].readers > 0;
    }
    if (!is_observed) continue;
    needed_.push_back(call);
    for (const Access& access : accesses) {
      if (access.reads == kNone) continue;
      ValueFacts& value = values_[access.reads];

      value.is_mutated |= access.is_in_place();
      value.readers++;
    }
  }
  std::ranges::reverse(needed_);
}

uint64_t Dependences::temporary_bytes(const Window& window, uint32_t number) const {
  if (number == kNone || window.fates[number] != Fate::Dead) return 0;
  const Site producer = values_[number].producer;
  if (!producer) return 0;
  const Call& call = window.calls[producer.call];
  if (call.routine->reduces || call.routine->is_batchable(call.space)) return 0;
  return call.space.count() * port_at(window, producer).element_bytes;
}

void Dependences::connect(const Window& window, Site site) {
  const Access& access = window.accesses[access_number(window, site)];
  if (access.makes_value()) values_[access.writes].producer = site;
  if (access.reads == kNone) return;

  ValueFacts& value = values_[access.reads];
  const auto edge_to = [&](Site earlier) {
    return value.is_mutated ? barred(earlier.call, Obstacle::InPlace)
                            : edge_between(window, earlier, site);
  };
  if (value.producer) add_edge(site.call, edge_to(value.producer));
  if (value.is_mutated) order_in_place(window, site.call, access);

  // An update may take the old value's storage, so it is ordered like a write.
  if (value.updater != kNone) add_edge(site.call, barred(value.updater, Obstacle::Order));
  Site& last = last_reader_[access.reads];
  if (access.is_update()) {
    for (; last; last = previous_reader_[access_number(window, last)]) {
      add_edge(site.call, edge_to(last));
    }
    value.updater = site.call;
    return;
  }
  if (last && last.call != site.call && !value.is_mutated &&
      misalignment(window, last, site) == Obstacle::None && port_at(window, last).is_positional() &&
      port_at(window, site).is_positional())
    calls_[site.call].sibling = last.call;
  previous_reader_[access_number(window, site)] = last;
  last = site;
}

Edge Dependences::edge_between(const Window& window, Site earlier, Site later) {
  if (earlier.call == later.call) return {earlier.call};
  if (const Obstacle obstacle = misalignment(window, earlier, later); obstacle != Obstacle::None) {
    return barred(earlier.call, obstacle);
  }
  Reach reach = Reach::Same;
  for (const Site site : {earlier, later}) {
    const Port& port = port_at(window, site);
    if (port.is_positional()) continue;
    if (!window.accesses[access_number(window, site)].is_congruent ||
        !window.calls[site.call].routine->can_be_spliced() ||
        !stencils_.stage_of(window, site.call).routine->ports[site.port].is_positional()) {
      return barred(earlier.call,
                    port.role == ir::Role::Target ? Obstacle::Reduction : Obstacle::FarGather);
    }
    reach = Reach::Nearby;
  }
  return {earlier.call, reach};
}

void Dependences::order_in_place(const Window& window, uint32_t call, const Access& access) {
  hazards_of_.resize(values_.size(), kNone);
  uint32_t& number = hazards_of_[access.reads];
  if (number == kNone) {
    number = hazards_in_use_++;
    if (number == hazards_.size()) hazards_.emplace_back();
    hazards_[number].clear();
  }
  predecessors_.clear();
  const Box* box = access.box != kNone ? &window.boxes[access.box] : nullptr;
  hazards_[number].add(call, box, access.is_in_place(), predecessors_);
  for (uint32_t predecessor : predecessors_) add_edge(call, barred(predecessor, Obstacle::InPlace));
}

void Dependences::add_edge(uint32_t call, Edge edge) {
  if (edge.call == call) return;
  edges_.push_back(edge);
  calls_[call].edge_count++;
  calls_[call].level = std::max(calls_[call].level, calls_[edge.call].level + 1);
}

}  // namespace freshet::plan
