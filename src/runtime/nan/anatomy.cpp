#include "runtime/nan/anatomy.h"

#include "graph/collective.h"
#include "runtime/process/names.h"

namespace freshet::runtime::nan {
namespace {

// A collective's ports have only sizes. The kernels that it expands to know their types.
void learn_from_expansion(const graph::Expansion& expansion, std::vector<ir::Reals>& ports) {
  for (const graph::Expansion::Call& call : expansion.calls) {
    const ir::Kernel& code = *call.routine->code();
    for (uint32_t slot = 0; slot < code.params.size(); slot++) {
      if (code.params[slot].role == ir::Role::Scalar) continue;
      const uint32_t port = call.operands[code.params[slot].binding].number;
      if (port < ports.size() && ports[port].is_empty()) ports[port] = ir::Reals::of(code, slot);
    }
  }
}

}  // namespace

Anatomy::Anatomy(const graph::Routine& routine, std::span<const ir::Shape> shapes,
                 bool is_interpreted)
    : name(written_name(routine.name)),
      ports(routine.ports.size()),
      port_names(routine.ports.size()) {
  if (const auto& collective = routine.collective) {
    // The others only move or count what they are given.
    if (collective->kind != graph::Collective::Kind::Scan) return;
    learn_from_expansion(collective->expand(shapes), ports);
    port_names[0] = "items";
    port_names[1] = "results";
    if (collective->is_exclusive) scalars.emplace_back(0, ports[1]);
    return;
  }
  const ir::Kernel& code = *routine.code();
  for (uint32_t slot = 0; slot < code.params.size(); slot++) {
    const ir::Param& param = code.params[slot];
    if (param.role == ir::Role::Scalar) {
      scalars.emplace_back(param.binding, ir::Reals::of(code, slot));
    } else {
      ports[param.binding] = ir::Reals::of(code, slot);
      port_names[param.binding] = param.name;
    }
  }
  if (routine.can_fail)
    unwatched = is_interpreted ? graph::Routine::interpreted(code) : graph::Routine(code);
}

ir::NonFinite Anatomy::non_finite_in_scalars(const std::byte* block) const {
  ir::NonFinite found = 0;
  for (const auto& [offset, reals] : scalars) found |= reals.non_finite_in(block + offset);
  return found;
}

}  // namespace freshet::runtime::nan
