#include "plan/totals.h"

#include <algorithm>
#include <optional>

#include "ir/analysis/monoid.h"
#include "ir/totals.h"

namespace freshet::plan {
namespace {

size_t target_port(const Routine& routine) {
  return std::ranges::find(routine.ports, ir::Role::Target, &Port::role) - routine.ports.begin();
}

// That of a lifted call follows its own scalars.
ir::Box domain_of(const Draft& draft, const Call& call) {
  if (call.lift == Call::Lift::None) return {.shape = call.space};
  const size_t own_words = draft.graph().nodes[call.lifted_from].routine->scalar_words;
  return ir::box_in(call.space, draft.graph().scalars_of(call) + own_words * sizeof(uint64_t));
}

}  // namespace

bool is_total(const Draft& draft, const Call& call) {
  if (!call.routine->reduces || call.space.count() <= kMaxBatchedInstances) return false;
  const size_t port = target_port(*call.routine);
  return call.routine->ports[port].element_bytes <= ir::kMaxTotalBytes &&
         draft.graph().view_of(call, draft.uses_of(call)[port]).box.shape.count() == 1;
}

// Together they take one tree, which must be the one that each would have alone.
size_t length_with_reductions(const Draft& draft, std::span<const uint32_t> calls) {
  uint32_t bytes = 0;
  std::optional<bool> commutes;  // of those that need a tree
  ir::Box first_box;
  bool boxes_differ = false;
  bool has_box = false;  // then nothing outside it counts, for any of them
  for (size_t i = 0; i < calls.size(); i++) {
    const Call& call = draft.calls[calls[i]];
    if (!call.routine->reduces) continue;
    const bool is_first = bytes == 0;
    bytes += call.routine->ports[target_port(*call.routine)].element_bytes;
    if (!is_total(draft, call) || bytes > ir::kMaxJoinedTotalBytes) return is_first ? i + 1 : i;
    const ir::Kernel& code = *call.routine->code();
    const ir::Box box = domain_of(draft, call);
    if (is_first) first_box = box;
    boxes_differ |= box != first_box;
    has_box |= code.reduction->box.has_value();
    if (has_box && boxes_differ) return i;
    if (!ir::needs_tree(code)) continue;
    if (commutes && commutes != code.reduction->commutative) return i;
    commutes = code.reduction->commutative;
  }
  return calls.size();
}

}  // namespace freshet::plan
