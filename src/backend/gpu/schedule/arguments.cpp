#include "backend/gpu/schedule/arguments.h"

#include <bit>
#include <cstring>

#include "ir/evaluate.h"

namespace freshet::backend::gpu::schedule {
namespace {

using ir::Op;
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

}  // namespace

Quantity computed(ir::Op op, ir::Type type, std::vector<Quantity> operands) {
  return {.kind = Kind::Computed, .type = type, .op = op, .operands = std::move(operands)};
}

std::optional<Quantity> quantity_of(const ir::Kernel& kernel,
                                    std::span<const ir::Instr* const> definitions, ir::Value value,
                                    uint32_t depth) {
  const ir::Instr* origin = definitions[value.id];
  if (origin == nullptr) return std::nullopt;
  switch (origin->op) {
    case Op::Const: return Quantity{Kind::Constant, value.type, origin->bits};
    case Op::SpaceExtent: return Quantity{Kind::SpaceExtent, value.type, 0, origin->field};
    case Op::Extent:
      return Quantity{Kind::Extent, value.type, kernel.params[origin->slot].binding, origin->field};
    case Op::Scalar: {
      const ir::Param& param = kernel.params[origin->slot];
      return Quantity{Kind::Scalar, value.type,
                      param.binding + param.layout.fields[origin->field].offset};
    }
    default: break;
  }
  if (depth == 0 || info(origin->op).effect != ir::Effect::None || is_float(value.type)) {
    return std::nullopt;
  }
  std::vector<Quantity> operands;
  for (ir::Value arg : origin->args) {
    std::optional<Quantity> operand = quantity_of(kernel, definitions, arg, depth - 1);
    if (!operand) return std::nullopt;
    operands.push_back(std::move(*operand));
  }
  return computed(origin->op, value.type, std::move(operands));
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

void pack(std::span<const Argument> arguments, const Step& step, const Geometry& geometry,
          std::byte* to) {
  for (const Argument& argument : arguments) {
    // A small step of a batch often has no other, and this is most of what it costs the host.
    const bool is_count = argument.quantity.kind == Kind::Count;
    const uint64_t bits =
        is_count ? step.space.count() : value_of(argument.quantity, step, geometry);
    copy_scalar(to + argument.offset, &bits, argument.quantity.type);
  }
}

}  // namespace freshet::backend::gpu::schedule
