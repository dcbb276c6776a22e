#include "backend/cpu/emit/guards.h"

#include <algorithm>
#include <array>
#include <utility>

namespace freshet::backend::cpu {
namespace {

using ir::Op;

// Choices may share their arms, and each path through them is followed.
constexpr uint32_t kMaxChoices = 4;

// The condition, and then the values if it holds and if it does not.
std::array<ir::Value, 3> choice_of(const ir::Instr& instr, ir::Value result) {
  if (instr.op == Op::Select) return {instr.args[0], instr.args[1], instr.args[2]};
  const auto i = std::ranges::find(instr.results, result) - instr.results.begin();
  return {instr.args[0], instr.blocks[0].yields[i], instr.blocks[1].yields[i]};
}

}  // namespace

Guards::Guards(const Gang& gang, const ir::Kernel& kernel, std::function<Reg(ir::Value)> reg)
    : code_(gang.code),
      reg_(std::move(reg)),
      definitions_(ir::definitions(kernel)),
      is_positional_(kernel.value_count) {
  for (const ir::Instr& instr : kernel.body.instrs) {
    if (!ir::is_pure(instr.op) || instr.op == Op::Read || instr.op == Op::Gather ||
        instr.op == Op::Neighbour) {
      continue;
    }
    is_positional_[instr.result().id] =
        std::ranges::all_of(instr.args, [&](ir::Value arg) { return is_positional_[arg.id]; });
  }
}

std::optional<Reg> Guards::may_change(uint32_t slot, uint32_t field, ir::Value value,
                                      uint32_t depth) const {
  const ir::Instr* const origin = definitions_[value.id];
  // These often give back what the output held.
  if (origin == nullptr || origin->op == Op::Min || origin->op == Op::Max || origin->op == Op::Loop)
    return std::nullopt;
  if (origin->op != Op::Select && origin->op != Op::If) {
    const bool keeps = origin->op == Op::Read && origin->slot == slot && origin->field == field;
    return int_constant(keeps ? 0 : UINT32_MAX);
  }
  const auto [condition, if_true, if_false] = choice_of(*origin, value);
  if (depth == kMaxChoices || !is_positional_[condition.id]) return std::nullopt;
  const std::optional<Reg> then = may_change(slot, field, if_true, depth + 1);
  const std::optional<Reg> otherwise = may_change(slot, field, if_false, depth + 1);
  if (!then || !otherwise) return std::nullopt;
  const Reg holds = code_.op("and", reg_(condition), *then);
  const Reg fails = code_.op("and", code_.op("xor", reg_(condition), -1), *otherwise);
  return code_.op("or", holds, fails);
}

}  // namespace freshet::backend::cpu
