#include "ir/passes/levels.h"

#include <cstdlib>

#include "ir/passes/stencil.h"
#include "ir/rewriter.h"

namespace freshet::ir {
namespace {

class Regridder : public Rewriter {
 public:
  Regridder(const Kernel& source, Builder& builder, const Regridding& how)
      : Rewriter(source, builder), how_(how) {}

 protected:
  Values rewrite(const Instr& instr) override {
    const uint32_t axis = instr.field;
    if (axis >= kMaxStencilRank) return copy(instr, instr.slot);
    if (instr.op == Op::Position) return {divided(builder().position(axis), how_.space, axis)};
    if (instr.op == Op::SpaceExtent) return {extent_of(how_.space, axis)};
    if (instr.op == Op::Extent) {
      const auto coarse = how_.operands.find(source().params[instr.slot].binding);
      if (coarse != how_.operands.end()) return {extent_of(coarse->second, axis)};
    }
    return copy(instr, instr.slot);
  }

 private:
  Value extent_of(const Coarsening& grid, uint32_t axis) {
    Builder& b = builder();
    return divided(b.add(b.space_extent(axis), b.integer(Type::I32, grid.slack[axis])), grid, axis);
  }

  Value divided(Value natural, const Coarsening& grid, uint32_t axis) {
    if (grid.spacing.steps[axis] == 1) return natural;
    Builder& b = builder();
    const Value step = b.integer(Type::U32, grid.spacing.steps[axis]);
    return b.convert(Type::I32, b.apply(Op::Div, {b.convert(Type::U32, natural), step}));
  }

  const Regridding& how_;
};

// The offset of a subscript that is `(scale * position + offset) / divisor`, if it is short.
std::optional<int8_t> short_offset(const AccessMap& map, uint32_t axis, int64_t scale,
                                   int64_t divisor) {
  const Subscript& subscript = map.subscripts[axis];
  const bool is_single = map.space[axis] == 1 && divisor == 1 && subscript.divisor == 1;
  const bool follows =
      subscript.axis == axis && subscript.scale == scale && subscript.divisor == divisor;
  if (!subscript.is_exact() || !(follows || (is_single && subscript.axis == axis)))
    return std::nullopt;
  int64_t offset = subscript.offsets.low;
  if (subscript.border == Border::Wrap) {
    const int64_t ring = map.operand[axis] * divisor;
    offset -= floor_quotient(offset + ring / 2, ring) * ring;
  }
  if (std::abs(offset) > kMaxLookDistance) return std::nullopt;
  return static_cast<int8_t>(offset);
}

}  // namespace

std::optional<Coarsening> Coarsening::between(const Extents& coarse, const Extents& fine) {
  const std::optional<Spacing> spacing = Spacing::between(coarse, fine);
  if (!spacing) return std::nullopt;
  Coarsening coarsening{*spacing};
  for (uint32_t axis = 0; axis < kMaxStencilRank; axis++) {
    // Halving with rounding up passes through both odd and even extents.
    const int64_t step = spacing->steps[axis];
    const int64_t least = step * coarse[axis] - fine[axis];
    if (least < -kMaxLookDistance) return std::nullopt;
    coarsening.slack[axis] = static_cast<int8_t>(least >= 0 ? step - 1 : least + step - 1);
  }
  return coarsening;
}

std::optional<Look> restricting_look(const AccessMap& map, const Spacing& spacing) {
  Look look;
  for (uint32_t axis = 0; axis < kMaxStencilRank; axis++) {
    const std::optional<int8_t> step = short_offset(map, axis, spacing.steps[axis], 1);
    if (!step) return std::nullopt;
    if (*step != 0) look.axes[axis] = {*step, *step, map.subscripts[axis].border};
  }
  return look;
}

// Where the grids end together, a border of the fine one is the same as one of the coarse.
std::optional<Look> prolonging_look(const AccessMap& map, const Spacing& spacing) {
  Look look;
  for (uint32_t axis = 0; axis < kMaxStencilRank; axis++) {
    const std::optional<int8_t> step = short_offset(map, axis, 1, spacing.steps[axis]);
    const bool end_together = uint64_t{map.operand[axis]} * spacing.steps[axis] == map.space[axis];
    Border border = map.subscripts[axis].border;
    if (!step || border > (end_together ? Border::Wrap : Border::Clamp)) return std::nullopt;
    if (!end_together) border = Border::Clamp;
    if (*step != 0) look.axes[axis] = {*step, *step, border};
  }
  return look;
}

Kernel regrid(const Kernel& kernel, const Regridding& how) {
  Kernel moved = without_code(kernel);
  Builder builder(moved);
  Regridder(kernel, builder, how).copy_block(kernel.body);
  return as_stencil(moved, how.looks);
}

}  // namespace freshet::ir
