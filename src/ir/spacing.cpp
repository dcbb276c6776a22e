#include "ir/spacing.h"

namespace freshet::ir {
namespace {

constexpr uint32_t kBitsOfStep = 8;

bool is_positional_access(const Instr& instr) {
  return instr.op == Op::Read || instr.op == Op::Write;
}

}  // namespace

// Grids of 2m, 2m - 1 and 2m + 1 points all have a step of 2 to one of m.
std::optional<Spacing> Spacing::between(const Extents& operand, const Extents& space) {
  if (operand[kMaxStencilRank] > 1 || space[kMaxStencilRank] > 1) return std::nullopt;
  Spacing spacing;
  for (uint32_t axis = 0; axis < kMaxStencilRank; axis++) {
    const uint64_t coarse = operand[axis];
    const uint64_t step = (space[axis] + coarse / 2) / coarse;
    if (step == 0 || step > kMaxStep || step * (coarse - 1) >= space[axis]) return std::nullopt;
    spacing.steps[axis] = step;
  }
  return spacing;
}

Spacing Spacing::of(const Kernel& kernel, uint32_t slot) {
  uint64_t bits = 0;
  walk(kernel.body, [&](const Instr& instr) {
    if (is_positional_access(instr) && instr.slot == slot) bits |= instr.bits;
  });
  Spacing spacing;
  for (uint8_t& step : spacing.steps) {
    step += static_cast<uint8_t>(bits);
    bits >>= kBitsOfStep;
  }
  return spacing;
}

void Spacing::impose_on(Kernel& kernel, uint32_t operand) const {
  uint64_t bits = 0;
  for (uint32_t axis = kMaxStencilRank; axis-- > 0;)
    bits = bits << kBitsOfStep | (steps[axis] - 1U);
  for (std::vector<Block*> pending = {&kernel.body}; !pending.empty();) {
    Block& block = *pending.back();
    pending.pop_back();
    for (Instr& instr : block.instrs) {
      if (is_positional_access(instr) && kernel.params[instr.slot].binding == operand)
        instr.bits = bits;
      for (Block& nested : instr.blocks) pending.push_back(&nested);
    }
  }
}

}  // namespace freshet::ir
