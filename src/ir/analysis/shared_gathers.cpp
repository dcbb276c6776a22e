#include "ir/analysis/shared_gathers.h"

#include <algorithm>

#include "ir/analysis/strides.h"

namespace freshet::ir {
namespace {

class SharedGatherFinder {
 public:
  SharedGatherFinder(const Kernel& kernel, uint32_t axis)
      : uniformity_(kernel),
        definitions_(definitions(kernel)),
        strides_(Strides::along(kernel, axis)),
        axis_(axis),
        follows_loop_(kernel.value_count) {
    walk(kernel, [&](const Instr& instr) {
      const bool follows = std::ranges::any_of(operands_within(instr), [&](Value operand) {
        return definitions_[operand.id] == nullptr || follows_loop_[operand.id];
      });
      for (Value result : instr.results) follows_loop_[result.id] = follows;
    });
  }

  // Looks only where neighbours are certain to go together.
  bool finds_in(const Block& block, bool is_in_loop) const {
    return std::ranges::any_of(block.instrs, [&](const Instr& instr) {
      if (instr.op == Op::Gather) {
        return is_in_loop && follows_loop_[instr.result().id] && !varies(instr.result());
      }
      if (instr.blocks.empty() || (parting_axes(instr, uniformity_) >> axis_ & 1) != 0)
        return false;
      if (instr.op == Op::Loop) return slides(instr) || finds_in(instr.blocks[0], true);
      return finds_in(instr.blocks[0], is_in_loop) || finds_in(instr.blocks[1], is_in_loop);
    });
  }

 private:
  bool varies(Value value) const { return uniformity_.varies_along(value, axis_); }

  // Whether an instance gathers on one trip what its neighbour does on the next.
  bool slides(const Instr& loop) const {
    const std::optional<CountedLoop> counted = CountedLoop::of(loop, definitions_);
    if (!counted) return false;
    const Strides trips = Strides::over_trips(*counted);
    const auto keeps_pace = [&](Value index) {
      return varies(index) ? strides_[index].is_unit() && trips[index].is_unit()
                           : counted->is_invariant(index);
    };
    return any_within(loop, [&](const Instr& instr) {
      return instr.op == Op::Gather && varies(instr.result()) &&
             std::ranges::all_of(instr.args, keeps_pace);
    });
  }

  Uniformity uniformity_;
  std::vector<const Instr*> definitions_;
  Strides strides_;
  uint32_t axis_;
  std::vector<bool> follows_loop_;  // by value: it is computed from what some loop carries
};

}  // namespace

Axes parting_axes(const Instr& control, const Uniformity& uniformity) {
  return control.op == Op::If ? uniformity.axes(control.args[0]) : uniformity.exit_axes(control);
}

bool can_jam(const Kernel& kernel) {
  bool can = !kernel.reduction && kernel.group_size == 0;
  walk(kernel, [&](const Instr& instr) {
    const bool reads_table =
        instr.op == Op::ArrayLoad && kernel.arrays[instr.slot].space == Space::Constant;
    can &= is_pure(instr.op) || info(instr.op).effect == Effect::Control || instr.op == Op::Write ||
           reads_table;
  });
  return can;
}

Axes axes_sharing_gathers(const Kernel& kernel) {
  if (!can_jam(kernel)) return 0;
  Axes axes = 0;
  for (uint32_t axis = 0; axis < 2; axis++) {
    if (SharedGatherFinder(kernel, axis).finds_in(kernel.body, false)) axes |= 1 << axis;
  }
  return axes;
}

}  // namespace freshet::ir
