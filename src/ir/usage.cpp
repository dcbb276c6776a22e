#include "ir/usage.h"

namespace freshet::ir {

std::vector<Usage> usage_of(const Kernel& kernel) {
  std::vector<Usage> usage(kernel.params.size());
  std::vector<size_t> fields_written(kernel.params.size());
  walk(kernel, [&](const Instr& instr) {
    if (instr.op == Op::Read || instr.op == Op::Gather || instr.op == Op::ScatterRead) {
      usage[instr.slot].reads = true;
    }
    if (instr.op == Op::Write || instr.op == Op::Scatter || instr.op == Op::ScatterAtomic) {
      usage[instr.slot].writes = true;
    }
    if (instr.op == Op::Write) fields_written[instr.slot]++;
  });
  for (size_t slot = 0; slot < usage.size(); slot++) {
    Usage& use = usage[slot];
    use.overwrites = !use.reads && fields_written[slot] == kernel.params[slot].layout.fields.size();
    use.reads |= use.writes && !use.overwrites;
  }
  if (!kernel.reduction) return usage;
  for (uint32_t target : kernel.reduction->targets)
    usage[target] = {.writes = true, .overwrites = true};
  return usage;
}

}  // namespace freshet::ir
