#include "grad/counters.h"

#include <algorithm>

#include "grad/helpers.h"
#include "ir/analysis/operands.h"
#include "ir/rewriter.h"
#include "ir/simplify.h"

namespace freshet::grad {
namespace {

using ir::Instr;
using ir::Op;

bool gives_place(const Instr& instr) {
  return instr.op == Op::ScatterAtomic && !instr.results.empty();
}

class PlaceKeeper : public ir::Rewriter {
 public:
  PlaceKeeper(const ir::Kernel& source, ir::Builder& builder, bool notes)
      : Rewriter(source, builder), notes_(notes) {
    std::vector<ir::Type> types;
    ir::walk(source, [&](const Instr& instr) {
      if (gives_place(instr)) types.push_back(instr.result().type);
    });
    slot_ = builder.kernel().add_param(
        {"places", notes ? ir::Role::Scatter : ir::Role::Gather, layout_with(types), ir::kMaxRank});
  }

 protected:
  ir::Values rewrite(const Instr& instr) override {
    ir::Values results = copy(instr, instr.slot);
    if (!gives_place(instr)) return results;
    ir::Builder& b = builder();
    ir::Values position;
    for (uint32_t axis = 0; axis < ir::kMaxRank; axis++) position.push_back(b.position(axis));
    if (!notes_) return {b.gather(slot_, field_++, position)};
    b.scatter(slot_, field_++, results[0], position);
    return results;
  }

 private:
  bool notes_;
  uint32_t slot_;
  uint32_t field_ = 0;
};

// Simplifying drops the results that nothing uses.
ir::Kernel keeping_places(const ir::Kernel& kernel, bool notes) {
  const ir::Kernel simple = ir::simplify(kernel);
  ir::Kernel made = ir::without_code(simple);
  ir::Builder builder(made);
  PlaceKeeper(simple, builder, notes).copy_block(simple.body);
  return made;
}

}  // namespace

bool takes_places(const ir::Kernel& kernel) {
  bool has_any = false;
  ir::walk(kernel, [&](const Instr& instr) { has_any |= gives_place(instr); });
  if (!has_any) return false;
  has_any = false;
  bool is_possible = true;
  ir::walk(ir::simplify(kernel), [&](const Instr& instr) {
    if (instr.op == Op::Loop)
      ir::walk_from(instr, [&](const Instr& inner) { is_possible &= !gives_place(inner); });
    if (!gives_place(instr)) return;
    has_any = true;
    is_possible &=
        is_integer(instr.result().type) && static_cast<ir::Atomic>(instr.bits) == ir::Atomic::Add;
  });
  return has_any && is_possible;
}

ir::Kernel noting_places(const ir::Kernel& kernel) { return keeping_places(kernel, true); }

ir::Kernel with_noted_places(const ir::Kernel& kernel) { return keeping_places(kernel, false); }

}  // namespace freshet::grad
