#include "plan/domain_totals.h"

#include <algorithm>
#include <array>

#include "ir/analysis/monoid.h"
#include "ir/simplify.h"
#include "ir/splice.h"
#include "ir/totals.h"
#include "plan/totals.h"

namespace freshet::plan {
namespace {

// Few enough that any device takes their operands and scalars, with a box for each.
constexpr uint32_t kMaxFeeders = 6;
constexpr size_t kMaxFedPorts = 8;
constexpr uint32_t kMaxFedScalarWords = 32;

bool is_plain(const Routine& routine) {
  return routine.can_be_spliced() && !routine.has_loop && !routine.has_own_memory &&
         !routine.can_fail;
}

bool has_small_views(const Draft& draft, const Call& call) {
  return std::ranges::all_of(draft.uses_of(call), [&](const Use& use) {
    return std::ranges::max(draft.graph().view_of(call, use).whole) <= INT32_MAX;
  });
}

}  // namespace

void DomainTotals::begin(const Draft& draft) {
  values_.assign(draft.value_count(), {});
  for (uint32_t number = 0; number < draft.calls.size(); number++) {
    for (const Use& use : draft.uses_of(draft.calls[number])) {
      if (use.makes_value()) values_[use.writes].producer = number;
      if (use.reads == kNone) continue;
      values_[use.reads].readers++;
      values_[use.reads].is_rewritten |= use.writes != kNone;
    }
  }
}

std::optional<graph::View> DomainTotals::prepare(Draft& draft, Call& call, const IsMade& is_made) {
  if (!is_total(draft, call) || !is_plain(*call.routine) || !has_small_views(draft, call))
    return std::nullopt;
  uint32_t calls_left = kMaxFeeders;
  if (!made_view(draft, call, is_made, calls_left)) return std::nullopt;
  const std::optional<ir::Monoid> monoid = ir::monoid_of(*call.routine->code());
  const bool keeps_tree =
      call.space.rank == 1 || (call.space.rank <= 3 && ir::has_strips(call.space));
  if (!monoid || !(monoid->is_exact || keeps_tree)) return std::nullopt;

  calls_left = kMaxFeeders;
  for (uint32_t port = 0; port < call.routine->ports.size() && calls_left > 0;) {
    const uint32_t value = draft.uses_of(call)[port++].reads;
    Call* producer = feeder(draft, call, value);
    if (producer == nullptr) continue;
    call = joined(draft, *producer, call, value);
    producer->member_count = 0;
    calls_left--;
    port = 0;
  }
  calls_left = 0;
  return made_view(draft, call, is_made, calls_left);
}

Call* DomainTotals::feeder(Draft& draft, const Call& reader, uint32_t value) const {
  if (value == kNone || values_[value].producer == kNone || draft.fate(value) > Fate::Live)
    return nullptr;
  Call& producer = draft.calls[values_[value].producer];
  const Routine& routine = *producer.routine;
  if (!is_plain(routine) || routine.reduces || producer.space != reader.space ||
      producer.lift != Call::Lift::None || routine.is_fast() != reader.routine->is_fast() ||
      routine.ports.size() + reader.routine->ports.size() > kMaxFedPorts + 2 ||
      routine.scalar_words + reader.routine->scalar_words > kMaxFedScalarWords ||
      !has_small_views(draft, producer)) {
    return nullptr;
  }
  uint32_t layout = kNone;
  const Port* port = routine.ports.data();
  for (const Use& use : draft.uses_of(producer)) {
    if (port->role == ir::Role::Output) {
      if (use.writes != value || use.reads != kNone || use.view != kNone) return nullptr;
      layout = port->layout;
    } else if (use.reads != kNone) {
      const bool may_change = draft.fate(use.reads) == Fate::Shared ||
                              (values_[use.reads].is_rewritten && draft.fate(value) != Fate::Dead);
      if (may_change) return nullptr;
    }
    port++;
  }
  uint32_t readers = 0;
  port = reader.routine->ports.data();
  for (const Use& use : draft.uses_of(reader)) {
    const bool is_direct =
        port->role == ir::Role::Input && port->layout == layout && use.view == kNone;
    readers += use.reads == value && is_direct ? 1 : 0;
    port++;
  }
  return readers == values_[value].readers ? &producer : nullptr;
}

std::optional<graph::View> DomainTotals::made_view(Draft& draft, const Call& call,
                                                   const IsMade& is_made,
                                                   uint32_t& calls_left) const {
  const Port* port = call.routine->ports.data();
  for (const Use& use : draft.uses_of(call)) {
    if (port++->role != ir::Role::Input || use.reads == kNone) continue;
    if (draft.graph().is_partial(use)) {
      const graph::View& view = draft.graph().views[use.view];
      const bool is_dense = 2 * view.box.shape.count() >= view.whole_shape().count();
      if (is_dense && view.box.shape == call.space && is_made(use.reads)) return view;
    } else if (const Call* producer = calls_left > 0 ? feeder(draft, call, use.reads) : nullptr) {
      if (auto view = made_view(draft, *producer, is_made, --calls_left)) return view;
    }
  }
  return std::nullopt;
}

Call DomainTotals::joined(Draft& draft, const Call& producer, const Call& reader, uint32_t value) {
  std::vector<uint32_t> key = {producer.routine->id, reader.routine->id};
  std::vector<ir::Tap> taps;
  std::vector<Use> uses;
  int16_t writer = ir::Tap::kOpen;
  for (const Call* call : {&producer, &reader}) {
    for (const Use& use : draft.uses_of(*call)) {
      ir::Tap& tap = taps.emplace_back();
      if (use.writes == value) {
        writer = static_cast<int16_t>(taps.size() - 1);
      } else if (use.reads == value) {
        tap.from = writer;
        key.push_back(taps.size());
      } else {
        tap.operand = static_cast<int16_t>(uses.size());
        uses.push_back(use);
      }
      // Whoever asks for the value later will need the producer's inputs.
      if (call != &producer || use.reads == kNone) continue;
      draft.graph().fates[use.reads] = std::max(draft.fate(use.reads), draft.fate(value));
    }
    draft.add_scalars(call->first_word, call->routine->scalar_words);
  }
  auto found = routines_.find(key);
  if (found == routines_.end()) {
    const std::array stages = {producer.routine->code().get(), reader.routine->code().get()};
    found = routines_.emplace(key, ir::simplify(ir::splice(stages, taps))).first;
  }
  Call both = draft.add_node(found->second, reader.space, uses);
  for (const Call* part : {&producer, &reader}) {
    for (uint32_t i = 0; i < part->member_count; i++)
      draft.members.push_back(draft.members[part->first_member + i]);
    both.member_count += part->member_count;
  }
  std::sort(draft.members.begin() + both.first_member, draft.members.end());
  return both;
}

}  // namespace freshet::plan
