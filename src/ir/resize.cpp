#include "ir/resize.h"

#include <algorithm>

#include "ir/rewriter.h"

namespace freshet::ir {
namespace {

class Resizer : public Rewriter {
 public:
  Resizer(const Kernel& source, Builder& builder, std::span<const Resize> resizes)
      : Rewriter(source, builder), resizes_(resizes) {}

  using Rewriter::detached_copy;

 protected:
  Values rewrite(const Instr& instr) override {
    const auto resize = std::ranges::find(resizes_, instr.slot, &Resize::slot);
    const bool is_resized = resize != resizes_.end();
    if (instr.op == Op::InputPosition) {
      if (!is_resized) return {builder().position(instr.field)};
      return {builder().convert(Type::I32, position_in(*resize, instr.field))};
    }
    if (instr.op == Op::Read && is_resized) {
      Values indices;
      for (uint32_t axis = 0; axis < resize->rank; axis++) {
        indices.push_back(position_in(*resize, axis));
      }
      return {builder().gather(instr.slot, instr.field, indices)};
    }
    if (instr.op == Op::Extent && !is_resized) {
      const Role role = source().params[instr.slot].role;
      if (role == Role::Input || role == Role::Output) return {builder().space_extent(instr.field)};
    }
    return copy(instr, instr.slot);
  }

 private:
  Value position_in(const Resize& resize, uint32_t axis) {
    Builder& b = builder();
    const auto [kind, space_axis] = resize.axes.at(axis);
    if (kind == AxisMap::Kind::Zero) return b.integer(Type::I32, 0);
    if (kind == AxisMap::Kind::Same) return b.position(space_axis);
    const Type type = kind == AxisMap::Kind::Scaled ? Type::U32 : Type::U64;
    const auto widen = [&](Value value) { return b.convert(type, b.convert(Type::U32, value)); };
    const Value position = widen(b.position(space_axis));
    const Value scaled = b.mul(position, widen(b.extent(resize.slot, axis)));
    return b.convert(Type::U32, b.apply(Op::Div, {scaled, widen(b.space_extent(space_axis))}));
  }

  std::span<const Resize> resizes_;
};

}  // namespace

Kernel resolve_resizes(const Kernel& kernel, std::span<const Resize> resizes) {
  Kernel resolved = without_code(kernel);
  for (const Resize& resize : resizes) {
    resolved.params[resize.slot].role = Role::Gather;
    resolved.params[resize.slot].rank = resize.rank;
  }
  Builder builder(resolved);
  Resizer resizer(kernel, builder, resizes);
  resolved.body = resizer.detached_copy(kernel.body);
  if (kernel.reduction) {
    resolved.reduction = kernel.reduction->with(resizer.detached_copy(kernel.reduction->combine));
  }
  return resolved;
}

}  // namespace freshet::ir
