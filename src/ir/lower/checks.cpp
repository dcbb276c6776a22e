#include "ir/lower/checks.h"

#include "ir/analysis/bounds.h"
#include "ir/dead_code.h"
#include "ir/passes/scatter_guard.h"
#include "ir/rewriter.h"
#include "ir/simplify.h"

namespace freshet::ir::lowering {
namespace {

void erase_checks(Block& block) {
  std::erase_if(block.instrs, [](const Instr& instr) { return instr.op == Op::Check; });
  for (Instr& instr : block.instrs) {
    for (Block& nested : instr.blocks) erase_checks(nested);
  }
}

// The step as it would run on a target of zeros, with arrays of its own and no result.
class TrialStep : public Rewriter {
 public:
  TrialStep(const Kernel& step, Builder& builder)
      : Rewriter(step, builder),
        first_array_(static_cast<uint32_t>(builder.kernel().arrays.size())) {
    for (const Array& array : step.arrays) builder.kernel().add_array(array);
  }

 protected:
  Values rewrite(const Instr& instr) override {
    if (instr.op == Op::Write) return {};
    if (instr.op == Op::Read && source().params[instr.slot].role == Role::Output)
      return {builder().constant(instr.result().type, 0)};
    const bool is_of_array = instr.op == Op::ArrayLoad || instr.op == Op::ArrayStore;
    return copy(instr, instr.slot + (is_of_array ? first_array_ : 0));
  }

 private:
  uint32_t first_array_;
};

}  // namespace

void drop_idle_checks(Kernel& kernel) {
  if (!has_checks(kernel)) return;
  const Kernel simplified = simplify(kernel);
  const Bounds bounds(simplified, /*extents_are_narrow=*/true);
  bool can_fail = false;
  walk(simplified, [&](const Instr& instr) {
    if (instr.op != Op::Check) return;
    can_fail |= !Interval{0, static_cast<int64_t>(instr.bits) - 1}.contains(bounds[instr.args[0]]);
  });
  if (!can_fail) erase_checks(kernel.body);
}

void add_checks_of_step(Kernel& reduction, const Kernel& step) {
  Builder builder(reduction);
  TrialStep(step, builder).copy_block(step.body);
  remove_dead_code(reduction);
}

void check_elements_are_not_negative(Kernel& reduction) {
  Builder builder(reduction);
  const Value element = reduction.body.yields.front();
  const Value is_negative = builder.less(element, builder.constant(element.type, 0));
  builder.emit({.op = Op::Check,
                .field = static_cast<uint32_t>(Refusal::Cause::NegativeElement),
                .bits = 1,
                .args = {builder.convert(Type::I32, is_negative)}});
}

}  // namespace freshet::ir::lowering
