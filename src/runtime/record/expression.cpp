#include "runtime/record/expression.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "ir/evaluate.h"
#include "runtime/record/element_types.h"
#include "runtime/streams/stream.h"

namespace freshet::runtime {
namespace {

bool are_all_plain(std::span<const AnyScalar> operands) {
  return std::ranges::all_of(operands, [](const AnyScalar& operand) {
    return expression_of(operand).kind == Expression::Kind::Plain;
  });
}

AnyScalar with_operands(Expression* made, std::span<const AnyScalar> operands) {
  for (size_t i = 0; i < operands.size(); i++) {
    const Expression& operand = expression_of(operands[i]);
    made->operands[i] = handle_of(operand);
    made->size += operand.size;
    made->needs_device |= operand.needs_device;
    const bool is_older = operand.was_passed && !operand.is_leaf();
    made->generation = std::max(made->generation, operand.generation + (is_older ? 1 : 0));
  }
  return AnyScalar::adopt(made);
}

}  // namespace

bool is_number(const Expression& expression) {
  return number_type(expression.component) && expression.bytes == expression.component.bytes;
}

AnyScalar plain_scalar(AnyScalar::Component component, const void* data, size_t bytes) {
  auto* made = new Expression(Expression::Kind::Plain, component, bytes);
  made->plain.assign(static_cast<const char*>(data), bytes);
  return AnyScalar::adopt(made);
}

AnyScalar stored_scalar(brook::stream cell) {
  const Stream& stream = *cell.view()->stream;
  auto* made = new Expression(Expression::Kind::Stored, stream.component, stream.element_bytes);
  made->cell = std::move(cell);
  return AnyScalar::adopt(made);
}

AnyScalar operation_on(ir::Op op, ir::Type type, std::span<const AnyScalar> operands) {
  if (are_all_plain(operands)) {
    std::array<uint64_t, 3> bits = {};
    for (size_t i = 0; i < operands.size(); i++) {
      const std::string& plain = expression_of(operands[i]).plain;
      std::memcpy(&bits[i], plain.data(), plain.size());
    }
    const uint64_t result =
        ir::evaluate(op, type, expression_of(operands[0]).type, bits[0], bits[1], bits[2]);
    AnyScalar folded = plain_scalar(component_of(type), &result, size_of(type));
    folded.expression()->type = type;
    return folded;
  }
  auto* made = new Expression(Expression::Kind::Operation, component_of(type), size_of(type));
  made->type = type;
  made->op = op;
  made->needs_device = ir::info(op).effect == ir::Effect::Library;
  return with_operands(made, operands);
}

AnyScalar vector_of(std::span<const AnyScalar> parts) {
  const Expression& first = expression_of(parts[0]);
  if (are_all_plain(parts)) {
    std::string plain;
    for (const AnyScalar& part : parts) plain += expression_of(part).plain;
    return plain_scalar(first.component, plain.data(), plain.size());
  }
  return with_operands(
      new Expression(Expression::Kind::Vector, first.component, parts.size() * first.bytes), parts);
}

AnyScalar member_of(const AnyScalar& whole, AnyScalar::Component component, size_t offset,
                    size_t bytes) {
  const Expression& from = expression_of(whole);
  switch (from.kind) {
    case Expression::Kind::Plain: return plain_scalar(component, &from.plain[offset], bytes);
    case Expression::Kind::Operation: return whole;
    case Expression::Kind::Vector: {
      const auto parts =
          std::span(from.operands).subspan(offset / component.bytes, bytes / component.bytes);
      return parts.size() == 1 ? parts[0] : vector_of(parts);
    }
    case Expression::Kind::Stored: break;
  }
  auto* made = new Expression(Expression::Kind::Stored, component, bytes);
  made->cell = from.cell;
  made->offset = from.offset + offset;
  made->generation = from.generation;
  return AnyScalar::adopt(made);
}

}  // namespace freshet::runtime

namespace freshet::detail {

Expression::Expression(Kind its_kind, AnyScalar::Component its_component, size_t its_bytes)
    : kind(its_kind),
      component(its_component),
      bytes(its_bytes),
      type(runtime::number_type(its_component).value_or(ir::Type::U8)) {}

void retain(Expression* expression) {
  if (expression != nullptr) expression->references.fetch_add(1, std::memory_order_relaxed);
}

void release(Expression* expression) {
  if (expression != nullptr && --expression->references == 0) delete expression;
}

}  // namespace freshet::detail
