#include "ir/neighbour.h"

#include <cstdlib>

#include "ir/rewriter.h"
#include "ir/simplify.h"

namespace freshet::ir {
namespace {

class EdgeExpander : public Rewriter {
 public:
  using Rewriter::detached_copy;
  using Rewriter::Rewriter;

 protected:
  Values rewrite(const Instr& instr) override {
    if (instr.op != Op::Neighbour) return copy(instr, instr.slot);
    return {expand(mapped(instr.args[0]), Offset::of(instr))};
  }

 private:
  Value expand(Value value, Offset offset) {
    for (uint32_t axis = 0; axis < kMaxRank; axis++) {
      const int8_t step = offset.steps[axis];
      if (step == 0 || offset.wraps[axis]) continue;
      Offset nearer = offset;
      nearer.steps[axis] = static_cast<int8_t>(step < 0 ? step + 1 : step - 1);
      offset.wraps[axis] = true;
      const Value is_inside = stays_inside(builder(), axis, step);
      const Value far = expand(value, offset);
      return builder().select(is_inside, far, expand(value, nearer));
    }
    if (offset.bits() == 0) return value;
    return builder().emit({.op = Op::Neighbour, .bits = offset.bits(), .args = {value}},
                          value.type);
  }
};

}  // namespace

Value stays_inside(Builder& builder, uint32_t axis, int step) {
  const Value position = builder.position(axis);
  const Value distance = builder.integer(Type::I32, std::abs(step));
  if (step < 0) return builder.apply(Op::Le, {distance, position});
  return builder.less(position, builder.sub(builder.space_extent(axis), distance));
}

Kernel with_wrapping_neighbours(const Kernel& kernel) {
  Kernel expanded = without_code(kernel);
  Builder builder(expanded);
  EdgeExpander expander(kernel, builder);
  expanded.body.yields = expander.copy_block(kernel.body);
  if (const auto& reduction = kernel.reduction)
    expanded.reduction = reduction->with(expander.detached_copy(reduction->combine));
  return simplify(expanded);
}

}  // namespace freshet::ir
