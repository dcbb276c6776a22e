#include "ir/passes/lift.h"

#include <map>

#include "ir/analysis/monoid.h"
#include "ir/rewriter.h"

namespace freshet::ir {
namespace {

uint32_t add_box_param(Kernel& kernel) {
  return kernel.add_param({"box", Role::Scalar, Layout::of(Type::I32, 2 * kMaxRank)});
}

class Lifter : public Rewriter {
 public:
  Lifter(const Kernel& source, Builder& builder, const Lifting& lifting)
      : Rewriter(source, builder), lifting_(lifting), box_(add_box_param(builder.kernel())) {
    Kernel& lifted = builder.kernel();
    for (uint32_t slot = 0; slot < source.params.size(); slot++) {
      const Param& param = source.params[slot];
      if (param.role == Role::Scalar || !lifting.operands[param.binding].is_moved) continue;
      boxes_[slot] = add_box_param(lifted);
      const Lifting::Operand& operand = lifting.operands[param.binding];
      gathered_[param.binding] = operand.twin ? gathered_.at(*operand.twin) : slot;
      if (operand.twin) continue;
      lifted.params[slot].role = Role::Gather;
      lifted.params[slot].rank = operand.rank;
    }
  }

  void run() {
    Builder& b = builder();
    std::vector<const Instr*> writes;
    Values old;
    // Reads cost nothing here, and inside would keep a short branch from becoming Selects.
    walk(source().body, [&](const Instr& instr) {
      if (instr.op == Op::Read && !boxes_.contains(instr.slot)) b.read(instr.slot, instr.field);
      if (instr.op != Op::Write) return;
      writes.push_back(&instr);
      old.push_back(b.read(instr.slot, instr.field));
    });
    if (const std::optional<Reduction>& reduction = source().reduction) {
      const auto [identity, is_exact] = monoid_of(source()).value();
      for (size_t i = 0; i < identity.size(); i++)
        old.push_back(b.constant(source().body.yields[i].type, identity[i]));
      b.kernel().reduction = reduction->with(detached_copy(reduction->combine));
      if (!is_exact) b.kernel().reduction->box = box_;
    }
    const auto inside = [&] {
      const Values element = copy_block(source().body);
      Values written;
      for (const Instr* write : writes) written.push_back(mapped(write->args[0]));
      written.insert(written.end(), element.begin(), element.end());
      return written;
    };
    const Values results = b.branch(is_inside(), inside, [&] { return old; });
    for (size_t i = 0; i < writes.size(); i++)
      b.write(writes[i]->slot, writes[i]->field, results[i]);
    b.kernel().body.yields.assign(results.begin() + std::ssize(writes), results.end());
  }

 protected:
  Values rewrite(const Instr& instr) override {
    Builder& b = builder();
    if (instr.op == Op::Write) return {};
    if (instr.op == Op::Position) return {position(instr.field)};
    if (instr.op == Op::SpaceExtent) {
      return {lifting_.is_cut[instr.field] ? extent(box_, instr.field)
                                           : b.space_extent(instr.field)};
    }
    const bool uses_operand =
        instr.op == Op::Read || instr.op == Op::Gather || instr.op == Op::Extent;
    if (!uses_operand || !boxes_.contains(instr.slot)) return copy(instr, instr.slot);
    const uint32_t box = boxes_[instr.slot];
    if (instr.op == Op::Extent) return {extent(box, instr.field)};
    const uint32_t slot = gathered_.at(source().params[instr.slot].binding);
    Values indices;
    for (uint32_t axis = 0; axis < b.kernel().params[slot].rank; axis++) {
      Value index = instr.op == Op::Read ? position(axis) : b.integer(Type::I32, 0);
      if (axis < instr.args.size())
        index = clamped_index(b, mapped(instr.args[axis]), extent(box, axis));
      indices.push_back(b.add(index, b.scalar(box, axis)));
    }
    return {b.gather(slot, instr.field, indices)};
  }

 private:
  Value extent(uint32_t box, uint32_t axis) { return builder().scalar(box, kMaxRank + axis); }

  Value position(uint32_t axis) {
    Builder& b = builder();
    return lifting_.is_cut[axis] ? b.sub(b.position(axis), b.scalar(box_, axis)) : b.position(axis);
  }

  // Before the box, the position is negative and so too large as well.
  Value is_inside() {
    Builder& b = builder();
    Value all = b.boolean(true);
    for (uint32_t axis = 0; axis < kMaxRank; axis++) {
      if (!lifting_.is_cut[axis]) continue;
      const Value here = b.bitcast(Type::U32, position(axis));
      all = b.apply(Op::And, {all, b.less(here, b.bitcast(Type::U32, extent(box_, axis)))});
    }
    return all;
  }

  const Lifting& lifting_;
  uint32_t box_;
  std::map<uint32_t, uint32_t> boxes_;     // of the moved, by slot
  std::map<uint32_t, uint32_t> gathered_;  // the slot that serves each of them, by operand
};

}  // namespace

Kernel lift(const Kernel& kernel, const Lifting& lifting) {
  Kernel lifted = without_code(kernel);
  Builder builder(lifted);
  Lifter(kernel, builder, lifting).run();
  return lifted;
}

Value clamped_index(Builder& builder, Value index, Value extent) {
  const Value last =
      builder.convert(index.type, builder.sub(extent, builder.integer(Type::I32, 1)));
  if (is_signed(index.type))
    index = builder.apply(Op::Max, {index, builder.integer(index.type, 0)});
  return builder.convert(Type::I32, builder.apply(Op::Min, {index, last}));
}

}  // namespace freshet::ir
