#include "split/routines.h"

#include "ir/simplify.h"

namespace freshet::split {
namespace {

using graph::Routine;

template <class Table, class Key, class Make>
const auto& remembered(Table& table, const Routine& routine, const Key& key, const Make& make) {
  const auto found = table.find({routine.id, key});
  if (found != table.end()) return found->second;
  return table.emplace(std::pair(routine.id, key), make()).first->second;
}

}  // namespace

const Routine& Routines::simplified(const graph::Graph& graph, const graph::Node& node) {
  const ir::Kernel& lowered = *node.routine->code();
  std::vector<ir::Resize> resizes;
  for (uint32_t slot = 0; slot < lowered.params.size(); slot++) {
    const ir::Param& param = lowered.params[slot];
    if (param.role != ir::Role::Input) continue;
    const ir::Shape input = graph.view_of(node, graph.uses_of(node)[param.binding]).box.shape;
    if (!input.is_congruent(node.space))
      resizes.push_back(graph::resize_between(slot, input, node.space));
  }
  return remembered(simplified_, *node.routine, resizes, [&] {
    Routine routine = Routine::compiled(lowered, resizes);
    routine.can_fail = node.routine->can_fail;
    return routine;
  });
}

const Routine& Routines::localised(const Routine& routine, const Localisation& localisation) {
  if (routine.is_copy()) return routine;
  const auto& made = remembered(localised_, routine, localisation, [&] {
    std::optional<Routine> local;
    if (is_unaffected(*routine.code(), localisation)) return local;
    local.emplace(ir::simplify(localise(*routine.code(), localisation)));
    local->can_fail = routine.can_fail;
    return local;
  });
  return made ? *made : routine;
}

const Routine& Routines::pass(const Routine& reduction, const Pass& pass) {
  const PassForm form = PassForm::of(pass);
  return remembered(passes_, reduction, form,
                    [&] { return Routine(ir::simplify(pass_kernel(*reduction.code(), form))); });
}

}  // namespace freshet::split
