#include "backend/gpu/schedule/crews/proxy.h"

#include "ir/analysis/terms.h"

namespace freshet::backend::gpu::schedule::crews {

using ir::Instr;
using ir::Op;
using ir::Value;
using ir::Values;

Value Proxy::evaluate(Value value) {
  if (mapped(value)) return mapped(value);
  Value copy = known_ ? known_(value) : Value{};
  if (!copy) {
    const Instr& origin = *analysis_.definitions[value.id];
    Values operands = evaluate(operands_behind(origin, value));
    switch (origin.op) {
      case Op::If: copy = frame_.apply(Op::Select, std::move(operands)); break;
      case Op::Gather: copy = gather(origin); break;
      default: copy = rewrite(origin).front(); break;
    }
  }
  set({value}, {copy});
  return copy;
}

Values Proxy::evaluate(const Values& values) {
  Values copies;
  for (Value value : values) copies.push_back(evaluate(value));
  return copies;
}

// All the fields that the kernel takes of this element are loaded together.
Value Proxy::gather(const Instr& instr) {
  std::vector<uint32_t> key = {instr.slot};
  for (Value index : instr.args) key.push_back(index.id);
  Values& element = elements_[key];
  if (element.empty()) {
    std::vector<bool> wanted(source().params[instr.slot].layout.fields.size());
    ir::walk(source(), [&](const Instr& other) {
      if (other.op == Op::Gather && other.slot == instr.slot && other.args == instr.args) {
        wanted[other.field] = true;
      }
    });
    element = load(frame_, indexed_element(instr), wanted).front();
  }
  return element[instr.field];
}

}  // namespace freshet::backend::gpu::schedule::crews
