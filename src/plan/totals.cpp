#include "plan/totals.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "ir/analysis/monoid.h"
#include "ir/totals.h"

namespace freshet::plan {
namespace {

size_t target_port(const Routine& routine) {
  return std::ranges::find(routine.ports, ir::Role::Target, &Port::role) - routine.ports.begin();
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
  std::optional<std::pair<bool, ir::Box>> tree;  // of those that need one
  for (size_t i = 0; i < calls.size(); i++) {
    const Call& call = draft.calls[calls[i]];
    if (!call.routine->reduces) continue;
    const bool is_first = bytes == 0;
    bytes += call.routine->ports[target_port(*call.routine)].element_bytes;
    if (!is_total(draft, call) || bytes > ir::kMaxJoinedTotalBytes) return is_first ? i + 1 : i;
    const ir::Kernel& code = *call.routine->code();
    if (const auto monoid = ir::monoid_of(code); monoid && monoid->is_exact) continue;
    const std::pair own(code.reduction->commutative,
                        ir::reduced_box(code, call.space, draft.graph().scalars_of(call)));
    if (tree && tree != own) return i;
    tree = own;
  }
  return calls.size();
}

}  // namespace freshet::plan
