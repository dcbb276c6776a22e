#include "plan/forwarding.h"

#include <algorithm>

namespace freshet::plan {
namespace {

// Null unless the call was recorded as it stands, and was lifted.
const graph::Node* before_lifting(const Draft& draft, uint32_t number) {
  const Call& call = draft.calls[number];
  const bool is_plain = call.lift != Call::Lift::None && call.member_count == 1;
  return is_plain ? &draft.graph().nodes[call.lifted_from] : nullptr;
}

uint32_t readers_in(const Draft& draft, std::span<const uint32_t> calls, uint32_t value) {
  uint32_t readers = 0;
  for (const uint32_t call : calls)
    readers += std::ranges::count(draft.uses_of(draft.calls[call]), value, &Use::reads);
  return readers;
}

// The earliest value that the sweep's writes within that view turn into this one.
uint32_t origin_of(const Draft& draft, const Dependences& dependences,
                   std::span<const uint32_t> sweep, uint32_t value, const graph::View& view) {
  for (;;) {
    const UseSite producer = dependences.value(value).producer;
    if (!producer || !std::ranges::binary_search(sweep, producer.call)) return value;
    const graph::Node* write = before_lifting(draft, producer.call);
    if (write == nullptr) return kNone;
    const Use& use = draft.uses_of(*write)[producer.port];
    const graph::View written = draft.graph().view_of(*write, use);
    if (written.whole != view.whole || !view.box.covers(written.box)) return kNone;
    value = use.reads;
  }
}

}  // namespace

void forward_borders(Draft& draft, Dependences& dependences, std::span<const uint32_t> sweep) {
  for (const uint32_t call : sweep) {
    for (const Use& made : draft.uses_of(draft.calls[call])) {
      if (!made.makes_value() || draft.fate(made.writes) != Fate::Dead) continue;
      const ValueFacts& facts = dependences.value(made.writes);
      const uint32_t next = facts.updater;
      const graph::Node* write =
          next != kNone && next > sweep.back() ? before_lifting(draft, next) : nullptr;
      if (write == nullptr || facts.readers != readers_in(draft, sweep, made.writes) + 1) continue;
      const std::span<Use> uses = draft.graph().uses_of(*write);
      const size_t port = std::ranges::find(uses, made.writes, &Use::reads) - uses.begin();
      if (write->routine->ports[port].usage.reads) continue;
      const uint32_t origin = origin_of(draft, dependences, sweep, made.writes,
                                        draft.graph().view_of(*write, uses[port]));
      if (origin == kNone || dependences.value(origin).is_mutated) continue;
      uses[port].reads = draft.graph().uses_of(draft.calls[next])[port].reads = origin;
      dependences.move_update(next, made.writes, origin);
    }
  }
}

}  // namespace freshet::plan
