#include "backend/gpu/schedule/thread_frame.h"

#include <algorithm>

namespace freshet::backend::gpu::schedule {

using ir::Op;
using ir::Type;
using ir::Value;
using Kind = Quantity::Kind;

ThreadFrame::ThreadFrame(const ir::Kernel& source, const Variant& variant, LaunchKind kind,
                         const Limits& limits)
    : Assembler(source.float_mode,
                kind == LaunchKind::Group ? source.group_size : group_size_of(kind, limits)),
      source_(source),
      variant_(variant),
      kind_(kind),
      limits_(limits) {
  kernel().arrays = source.arrays;
  ir::walk(source,
           [&](const ir::Instr& instr) { traits().instances_loop |= instr.op == Op::Loop; });
  if (strategy().tables) tables_ = profile_of(source).tables;
}

Quantity ThreadFrame::instance_count() const { return {.kind = Kind::Count, .type = index_type()}; }

Quantity ThreadFrame::space_size(uint32_t axis) const {
  return {.kind = Kind::SpaceExtent, .type = index_type(), .axis = axis};
}

Quantity ThreadFrame::operand_size(uint32_t param, uint32_t axis) const {
  return {Kind::Extent, index_type(), source_.params[param].binding, axis};
}

Quantity ThreadFrame::figure(uint64_t Geometry::* member) const {
  return {.kind = Kind::Figure, .type = index_type(), .figure = member};
}

Division ThreadFrame::divide(Value dividend, const Quantity& divisor, bool is_small) {
  const Value by = argument(divisor);
  const auto derived = [&](Kind kind) {
    return argument({.kind = kind, .type = Type::U32, .operands = {divisor}});
  };
  Value quotient;
  // A batch's steps are too short to repay the host for preparing a multiplier.
  if (dividend.type != Type::U32 || is_batched()) {
    quotient = apply(Op::Div, {dividend, by});
  } else {
    const Value product =
        mul(convert(Type::U64, dividend), convert(Type::U64, derived(Kind::Multiplier)));
    const Type type = is_small ? Type::U32 : Type::U64;
    const Value sum = add(convert(type, with(Op::Shr, product, 32)), convert(type, dividend));
    quotient = convert(Type::U32, apply(Op::Shr, {sum, convert(type, derived(Kind::Shift))}));
  }
  return {quotient, sub(dividend, mul(quotient, by))};
}

Coordinates ThreadFrame::unravel(Value linear, const std::function<Quantity(uint32_t)>& size,
                                 uint32_t first_axis) {
  Coordinates coordinates;
  coordinates.fill(index(0));
  uint32_t axis = first_axis;
  for (; axis + 1 < variant_.rank; axis++) {
    const Division split = divide(linear, size(axis));
    coordinates[axis] = split.remainder;
    linear = split.quotient;
  }
  coordinates[axis] = linear;
  return coordinates;
}

InstanceSite ThreadFrame::site_at(Value linear) {
  return {linear, unravel(linear, [&](uint32_t axis) { return space_size(axis); })};
}

InstanceSite ThreadFrame::site_at(const Coordinates& position) {
  Value linear = index(0);
  for (uint32_t axis = variant_.rank; axis-- > 0;) {
    linear = add(mul(linear, argument(space_size(axis))), position[axis]);
  }
  return {linear, position};
}

Run ThreadFrame::element_at(uint32_t param, std::span<const Value> coordinates) {
  const Type type = offset_type();
  Value element = convert(type, coordinates[0]);
  for (uint32_t axis = 1; axis < coordinates.size(); axis++) {
    const Value stride = argument({Kind::Stride, type, source_.params[param].binding, axis});
    element = add(element, mul(convert(type, coordinates[axis]), stride));
  }
  return run_from(param, element);
}

Run ThreadFrame::run_at(uint32_t param, const InstanceSite& first, uint32_t length) {
  Run run = variant_.contiguous ? run_from(param, first.linear) : element_at(param, first.position);
  run.length = length;
  return run;
}

Run ThreadFrame::run_from(uint32_t param, Value element) {
  const ir::Param& accessed = source_.params[param];
  Binding binding{Binding::Kind::Operand, accessed.binding};
  // An Input is not Fixed, because it may be the memory of an Output.
  if (accessed.role == ir::Role::Gather) binding.memory = Binding::Memory::Fixed;
  if (std::ranges::count(tables_, param) > 0) binding.memory = Binding::Memory::Constant;
  return {.buffer = buffer(binding),
          .address = with(Op::Mul, convert(Type::U64, element), accessed.layout.size),
          .layout = &accessed.layout,
          .aligned = variant_.aligned};
}

}  // namespace freshet::backend::gpu::schedule
