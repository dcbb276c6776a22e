#include "ir/analysis/operands.h"

#include "ir/evaluate.h"

namespace freshet::ir {

Values operands_within(const Instr& outer) {
  Values operands;
  walk_from(outer, [&](const Instr& instr) {
    operands.insert(operands.end(), instr.args.begin(), instr.args.end());
    for (const Block& block : instr.blocks) {
      operands.insert(operands.end(), block.yields.begin(), block.yields.end());
    }
  });
  return operands;
}

std::span<const Value> indices_of(const Instr& instr) {
  if (instr.op == Op::Scatter) return std::span(instr.args).subspan(1);
  if (instr.op == Op::ScatterAtomic) {
    return std::span(instr.args).subspan(value_count(static_cast<Atomic>(instr.bits)));
  }
  if (instr.op == Op::Gather || instr.op == Op::ScatterRead) return instr.args;
  return {};
}

std::optional<double> constant_of(Value value, Definitions definitions) {
  const Instr* origin = definitions[value.id];
  if (origin == nullptr || origin->op != Op::Const) return std::nullopt;
  if (is_float(value.type)) return as_real(value.type, origin->bits);
  const Type type = value.type == Type::U32 ? Type::I32 : value.type;
  return static_cast<double>(as_integer(type, origin->bits));
}

}  // namespace freshet::ir
