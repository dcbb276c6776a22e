#include "backend/gpu/schedule/reuse/numbering.h"

#include "ir/evaluate.h"

namespace freshet::backend::gpu::schedule::reuse {
namespace {

using ir::Instr;
using ir::Op;
using ir::Type;
using ir::Value;
using ir::Values;

constexpr size_t kMaxTerms = 6;  // a longer sum is an accumulator, not an index
constexpr uint64_t kSumTag = UINT64_MAX;
constexpr uint32_t kMinusOne = UINT32_MAX;

}  // namespace

Numbering::Sum& Numbering::Sum::add(const Sum& other, uint32_t factor) {
  constant += other.constant * factor;
  for (const auto& [id, multiple] : other.terms) {
    if ((terms[id] += multiple * factor) == 0) terms.erase(id);
  }
  return *this;
}

Numbering::Sum Numbering::sum_of(Value value) const {
  const auto found = sums_.find(value.id);
  return found != sums_.end() ? found->second : Sum{.terms = {{value.id, 1}}};
}

std::optional<Numbering::Sum> Numbering::sum_of(const Instr& instr, Type type) const {
  if (type != Type::I32 && type != Type::U32) return std::nullopt;
  const auto arg = [&](size_t i) { return sum_of(instr.args[i]); };
  Sum sum;
  switch (instr.op) {
    case Op::Const: sum.constant = instr.bits; break;
    case Op::Add: sum.add(arg(0), 1).add(arg(1), 1); break;
    case Op::Sub: sum.add(arg(0), 1).add(arg(1), kMinusOne); break;
    case Op::Neg: sum.add(arg(0), kMinusOne); break;
    case Op::Mul:
      if (!arg(1).terms.empty()) return std::nullopt;
      sum.add(arg(0), arg(1).constant);
      break;
    default: return std::nullopt;
  }
  return sum.terms.size() <= kMaxTerms ? std::optional(sum) : std::nullopt;
}

Values Numbering::share(const Instr& instr, Type type, const std::function<Values()>& make) {
  const std::optional<Sum> sum = sum_of(instr, type);
  Key key;
  if (sum) {
    if (sum->constant == 0 && sum->terms.size() == 1 && sum->terms.begin()->second == 1) {
      return {{sum->terms.begin()->first, type}};
    }
    key = {kSumTag, static_cast<uint64_t>(type), sum->constant};
    for (const auto& [id, multiple] : sum->terms) key.push_back(uint64_t{id} << 32 | multiple);
  } else {
    key = {static_cast<uint64_t>(instr.op), static_cast<uint64_t>(type), instr.slot, instr.field,
           instr.bits};
    for (Value arg : instr.args) key.push_back(arg.id);
  }
  if (const auto found = available_.find(key); found != available_.end()) return found->second;

  Values values = make();
  if (sum) sums_.emplace(values.front().id, *sum);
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
