#include "backend/gpu/schedule/reuse/numbering.h"

#include "ir/evaluate.h"

namespace freshet::backend::gpu::schedule::reuse {
namespace {

using ir::Instr;
using ir::Op;
using ir::Type;
using ir::Value;
using ir::Values;

constexpr uint64_t kAffineTag = UINT64_MAX;

}  // namespace

Values Numbering::share(const Instr& instr, Type type, const std::function<Values()>& make) {
  const std::optional<ir::Affine> form = forms_.of(instr, type);
  Key key;
  if (form) {
    if (const Value same = form->sole_value(); same && same.type == type) return {same};
    key = form->key();
    key.insert(key.begin(), {kAffineTag, static_cast<uint64_t>(type), form->constant});
  } else {
    key = {static_cast<uint64_t>(instr.op), static_cast<uint64_t>(type), instr.slot, instr.field,
           instr.bits};
    for (Value arg : instr.args) key.push_back(arg.id);
  }
  if (const auto found = available_.find(key); found != available_.end()) return found->second;

  Values values = make();
  if (form) forms_.define(values.front(), *form);
  available_.emplace(key, values);
  made_.push_back(std::move(key));
  return values;
}

Value Numbering::make(const Instr& instr, Type type) {
  return share(instr, type, [&] { return Values{builder_.emit(instr, type)}; }).front();
}

Value Numbering::plus(Value value, int64_t constant) {
  const Type type = value.type;
  const Value addend = make({.op = Op::Const, .bits = ir::integer_bits(type, constant)}, type);
  return make({.op = Op::Add, .args = {value, addend}}, type);
}

Values Numbering::nested(const std::function<Values()>& fill) {
  const size_t outer = made_.size();
  Values yields = fill();
  for (; made_.size() > outer; made_.pop_back()) available_.erase(made_.back());
  return yields;
}

}  // namespace freshet::backend::gpu::schedule::reuse
