#include "plan/grid/arguments.h"

#include <bit>
#include <cstring>

#include "ir/evaluate.h"

namespace freshet::plan::grid {
namespace {

using Kind = Quantity::Kind;

static_assert(std::endian::native == std::endian::little);

// Copies of a known size are single moves.
void copy_scalar(void* to, const void* from, ir::Type type) {
  switch (size_of(type)) {
    case 1: std::memcpy(to, from, 1); break;
    case 2: std::memcpy(to, from, 2); break;
    case 4: std::memcpy(to, from, 4); break;
    default: std::memcpy(to, from, 8); break;
  }
}

// A shift by 32 leaves nothing of any n, as dividing by zero should.
uint64_t shift_for(uint64_t divisor) { return divisor == 0 ? 32 : std::bit_width(divisor - 1); }

uint64_t multiplier_for(uint64_t divisor) {
  if (divisor == 0) return 0;
  return (((uint64_t{1} << shift_for(divisor)) - divisor) << 32) / divisor + 1;
}

uint64_t value_of(const Quantity& quantity, const Step& step, const Geometry& geometry) {
  const auto operand = [&](size_t i) {
    return i < quantity.operands.size() ? value_of(quantity.operands[i], step, geometry) : 0;
  };
  switch (quantity.kind) {
    case Kind::Constant: return quantity.number;
    case Kind::Count: return step.space.count();
    case Kind::SpaceExtent: return step.space.extents[quantity.axis];
    case Kind::Extent: return step.operands[quantity.number].shape.extents[quantity.axis];
    case Kind::Stride: return step.operands[quantity.number].stride(quantity.axis);
    case Kind::Figure: return geometry.*quantity.figure;
    case Kind::Multiplier: return multiplier_for(operand(0));
    case Kind::Shift: return shift_for(operand(0));
    case Kind::Computed:
      return ir::evaluate(quantity.op, quantity.type, quantity.operands[0].type, operand(0),
                          operand(1), operand(2));
    case Kind::Scalar: break;
  }
  uint64_t bits = 0;
  copy_scalar(&bits, step.scalars + quantity.number, quantity.type);
  return bits;
}

}  // namespace

Quantity computed(ir::Op op, ir::Type type, std::vector<Quantity> operands) {
  return {.kind = Kind::Computed, .type = type, .op = op, .operands = std::move(operands)};
}

void pack(std::span<const Argument> arguments, const Step& step, const Geometry& geometry,
          std::byte* to) {
  for (const Argument& argument : arguments) {
    const uint64_t bits = value_of(argument.quantity, step, geometry);
    copy_scalar(to + argument.offset, &bits, argument.quantity.type);
  }
}

}  // namespace freshet::plan::grid
