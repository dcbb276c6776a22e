#include "plan/launch.h"

namespace freshet::plan {
namespace {

constexpr uint64_t kNarrowLimit = uint64_t{1} << 31;
constexpr uint64_t kWideAccess = 16;

// Elements from the first to just past the last.
uint64_t reach(const Operand& operand) {
  uint64_t last = 0;
  for (uint32_t axis = 0; axis < ir::kMaxRank; axis++) {
    last += (operand.shape.extents[axis] - 1) * operand.stride(axis);
  }
  return last + 1;
}

}  // namespace

bool Operand::is_contiguous() const { return reach(*this) == shape.count(); }

Variant facts_of(const ir::Kernel& kernel, const Step& step) {
  Variant facts{.contiguous = true, .aligned = true, .rows_aligned = true};
  facts.rank = step.space.spanned_rank();
  facts.narrow = step.space.count() < kNarrowLimit;
  for (const ir::Param& param : kernel.params) {
    if (param.role == ir::Role::Scalar) continue;
    const Operand& operand = step.operands[param.binding];
    if (param.binding < 64 && operand.shape.extents == step.space.extents) {
      facts.congruent |= uint64_t{1} << param.binding;
    }
    if (operand.first.buffer == nullptr) continue;
    if (param.role == ir::Role::Input || param.role == ir::Role::Output) {
      facts.contiguous &= operand.is_contiguous();
    }
    const bool one_row = operand.shape.count() == operand.shape.extents[0];
    facts.aligned &= operand.first.offset % kWideAccess == 0;
    facts.rows_aligned &= one_row || operand.stride(1) * param.layout.size % kWideAccess == 0;
    facts.narrow &= reach(operand) < kNarrowLimit;
  }
  facts.rows_aligned &= facts.aligned;
  return facts;
}

}  // namespace freshet::plan
