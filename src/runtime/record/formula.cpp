#include "runtime/record/formula.h"

#include <algorithm>
#include <cstring>

#include "ir/evaluate.h"
#include "runtime/streams/stream.h"

namespace freshet::runtime {

uint32_t Formula::add(const ir::Term& term) {
  terms_.push_back(term);
  return terms_.size() - 1;
}

uint32_t Formula::add(const Expression& expression, ir::Type type, uint32_t offset) {
  const Expression& current = expression.current();
  switch (current.kind) {
    case Expression::Kind::Stored: return add_stored(current, type, offset);
    case Expression::Kind::Operation: return add_operation(current);
    case Expression::Kind::Vector:
      return add(expression_of(current.operands[offset / size_of(type)]), type, 0);
    case Expression::Kind::Plain: break;
  }
  if (type == ir::Type::Bool)
    return add({ir::Op::Convert, type, {add(current, ir::Type::U8, offset)}});
  arguments_.push_back({nullptr, &current.plain[offset], size_of(type)});
  return add({ir::Op::Scalar, type});
}

uint32_t Formula::add_stored(const Expression& expression, ir::Type type, uint32_t offset) {
  const Cell cell{expression.cell.view(), type};
  const uint32_t number = std::ranges::find(cells_, cell) - cells_.begin();
  if (number == cells_.size()) {
    cells_.push_back(cell);
    arguments_.push_back({cell.view, nullptr, 0});
  }
  const uint32_t fields = cell.view->stream->element_bytes / size_of(type);
  return add(
      {ir::Op::Gather, type, {number, (expression.offset + offset) / size_of(type), fields}});
}

uint32_t Formula::add_operation(const Expression& expression) {
  const auto known = std::ranges::find(computed_, &expression, &Computed::expression);
  if (known != computed_.end()) return known->term;
  ir::Term term{expression.op, expression.type};
  for (int i = 0; i < ir::info(expression.op).arity; i++) {
    const Expression& operand = *expression.operands[i].expression();
    term.args[i] = add(operand, operand.type, 0);
  }
  return computed_.emplace_back(Computed{&expression, add(term)}).term;
}

std::vector<uint64_t> Formula::evaluate(std::span<const std::string> elements) const {
  std::vector<uint64_t> bits(terms_.size());
  auto plain = arguments_.begin();
  for (size_t i = 0; i < terms_.size(); i++) {
    const auto& [op, type, args] = terms_[i];
    if (op == ir::Op::Gather) {
      std::memcpy(&bits[i], &elements[args[0]][size_t{args[1]} * size_of(type)], size_of(type));
    } else if (op == ir::Op::Scalar) {
      while (plain->view != nullptr) ++plain;
      std::memcpy(&bits[i], plain++->data, size_of(type));
    } else {
      bits[i] =
          ir::evaluate(op, type, terms_[args[0]].type, bits[args[0]], bits[args[1]], bits[args[2]]);
    }
  }
  return bits;
}

}  // namespace freshet::runtime
