#include "collectives/folding.h"

#include <algorithm>

#include "ir/simplify.h"

namespace freshet::collectives {
namespace {

void count_uses(const ir::Block& block, std::vector<uint32_t>& uses) {
  for (const ir::Instr& instr : block.instrs) {
    for (const ir::Value argument : instr.args) uses[argument.id]++;
    for (const ir::Block& nested : instr.blocks) count_uses(nested, uses);
  }
  for (const ir::Value yielded : block.yields) uses[yielded.id]++;
}

bool yields_its_input(const ir::Kernel& kernel) {
  const std::vector<const ir::Instr*> definitions = ir::definitions(kernel);
  for (size_t field = 0; field < kernel.body.yields.size(); field++) {
    const ir::Instr* instr = definitions[kernel.body.yields[field].id];
    if (instr->op == ir::Op::Convert) instr = definitions[instr->args.front().id];
    if (instr->op != ir::Op::Read || instr->field != field) return false;
  }
  return true;
}

LoneOps lone_ops_of(const ir::Kernel& kernel) {
  const ir::Block& combine = kernel.reduction->combine;
  const std::vector<const ir::Instr*> definitions = ir::definitions(kernel);
  std::vector<uint32_t> uses(kernel.value_count);
  count_uses(combine, uses);

  LoneOps ops(combine.yields.size());
  for (size_t i = 0; i < ops.size(); i++) {
    const ir::Values pair = {combine.params[i], combine.params[ops.size() + i]};
    const ir::Instr* instr = definitions[combine.yields[i].id];
    if (instr != nullptr && std::ranges::is_permutation(instr->args, pair) &&
        uses[pair[0].id] == 1 && uses[pair[1].id] == 1) {
      ops[i] = instr->op;
    }
  }
  return ops;
}

}  // namespace

Folding Folding::of(const ir::Kernel& reduction) {
  const ir::Kernel kernel = ir::simplify(reduction);
  return {yields_its_input(kernel), lone_ops_of(kernel)};
}

}  // namespace freshet::collectives
