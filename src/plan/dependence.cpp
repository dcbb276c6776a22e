#include "plan/dependence.h"

#include <algorithm>

namespace freshet::plan {
namespace {

uint32_t access_number(const Window& window, Site site) {
  return window.calls[site.call].first_access + site.port;
}

// Whether both sites touch all of a value in the same way, each instance its own element.
bool are_aligned(const Window& window, Site a, Site b) {
  const auto port_of = [&](Site site) -> const Port& {
    return window.calls[site.call].routine->ports[site.port];
  };
  const auto is_local = [&](Site site) {
    return port_of(site).is_positional() &&
           window.accesses[access_number(window, site)].box == kNone;
  };
  return is_local(a) && is_local(b) && port_of(a).layout == port_of(b).layout;
}

}  // namespace

void Dependences::analyse(const Window& window) {
  values_.assign(window.fates.size(), {});
  find_needed(window);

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
  needed_.clear();
  for (uint32_t call = window.calls.size(); call-- > 0;) {
    const std::span<const Access> accesses = window.accesses_of(window.calls[call]);
    const auto is_observed = [&](const Access& access) {
      return access.writes != kNone &&
             (window.fates[access.writes] != Fate::Dead || values_[access.writes].is_needed);
    };
    if (std::ranges::none_of(accesses, is_observed)) continue;
    needed_.push_back(call);
    for (const Access& access : accesses) {
      if (access.reads == kNone) continue;
      ValueFacts& value = values_[access.reads];
      value.is_needed = true;
      value.is_mutated |= access.is_in_place();
      value.readers++;
    }
  }
  std::ranges::reverse(needed_);
}

void Dependences::connect(const Window& window, Site site) {
  const Access& access = window.accesses[access_number(window, site)];
  if (access.makes_value()) values_[access.writes].producer = site;
  if (access.reads == kNone) return;

  ValueFacts& value = values_[access.reads];
  const auto is_local = [&](Site other) {
    return !value.is_mutated && are_aligned(window, other, site);
  };
  if (value.producer) add_edge(site.call, value.producer.call, is_local(value.producer));
  if (value.is_mutated) order_in_place(window, site.call, access);

  // An update may take the old value's storage, so it is ordered like a write.
  if (value.updater != kNone) add_edge(site.call, value.updater, false);
  Site& last = last_reader_[access.reads];
  if (access.is_update()) {
    for (; last; last = previous_reader_[access_number(window, last)]) {
      add_edge(site.call, last.call, is_local(last));
    }
    value.updater = site.call;
    return;
  }
  if (last && last.call != site.call && is_local(last)) calls_[site.call].sibling = last.call;
  previous_reader_[access_number(window, site)] = last;
  last = site;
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
  for (uint32_t predecessor : predecessors_) add_edge(call, predecessor, false);
}

void Dependences::add_edge(uint32_t call, uint32_t predecessor, bool is_local) {
  if (predecessor == call) return;
  edges_.push_back({predecessor, is_local});
  calls_[call].edge_count++;
  calls_[call].level = std::max(calls_[call].level, calls_[predecessor].level + 1);
}

}  // namespace freshet::plan
