#include "ir/analysis/counted_loop.h"

#include <algorithm>
#include <cmath>

namespace freshet::ir {
namespace {

// Within these bounds, a float that counts in halves is never rounded.
constexpr double kMaxExactFirst = 1 << 20;
constexpr double kMaxExactStep = 4;
constexpr int64_t kMaxExactTrips = 1 << 20;

bool is_halves(std::optional<double> number, double most) {
  const bool is_minus_zero = number == 0 && std::signbit(*number);
  return number && !is_minus_zero && std::abs(*number) <= most &&
         2 * *number == std::floor(2 * *number);
}

}  // namespace

std::optional<CountedLoop> CountedLoop::of(const Instr& loop, Definitions definitions) {
  const Block& body = loop.blocks[0];
  bool is_innermost = true;
  walk(body, [&](const Instr& instr) { is_innermost &= instr.op != Op::Loop; });
  if (!is_innermost || std::ranges::count(body.instrs, Op::Exit, &Instr::op) != 1) {
    return std::nullopt;
  }
  CountedLoop counted(loop, definitions);
  counted.find_inductions();
  const Value leaves = std::ranges::find(body.instrs, Op::Exit, &Instr::op)->args[0];
  return counted.find_counter(leaves) ? std::optional(std::move(counted)) : std::nullopt;
}

CountedLoop::CountedLoop(const Instr& loop, Definitions definitions)
    : loop_(&loop), definitions_(definitions) {
  for (Value param : body().params) inner_.insert(param.id);
  changing_ = inner_;
  walk(body(), [&](const Instr& instr) {
    const bool is_fixed = is_pure(instr.op) && instr.op != Op::Read &&
                          std::ranges::all_of(instr.args, [&](Value v) { return is_invariant(v); });
    for (Value result : instr.results) {
      inner_.insert(result.id);
      if (!is_fixed) changing_.insert(result.id);
    }
  });
}

const Induction* CountedLoop::induction(Value param) const {
  const auto found = std::ranges::find(inductions_, param, &Induction::param);
  return found != inductions_.end() ? &*found : nullptr;
}

void CountedLoop::find_inductions() {
  for (size_t i = 0; i < body().params.size(); i++) {
    const Value param = body().params[i];
    const Value first = loop_->args[i];
    const Instr* next = definitions_[body().yields[i].id];
    if (next == nullptr || next->op != Op::Add || std::ranges::count(next->args, param) != 1) {
      continue;
    }
    const Value step = next->args[next->args[0] == param ? 1 : 0];
    const bool is_exact = !is_float(param.type) || (is_halves(constant(first), kMaxExactFirst) &&
                                                    is_halves(constant(step), kMaxExactStep));
    if (is_invariant(step) && is_exact) inductions_.push_back({param, first, step});
  }
}

bool CountedLoop::find_counter(Value leaves) {
  const Instr* test = definitions_[leaves.id];
  const bool is_negated = test != nullptr && test->op == Op::Not;
  if (is_negated) test = definitions_[test->args[0].id];
  if (test == nullptr || (test->op != Op::Lt && test->op != Op::Le)) return false;

  // The loop goes on while `low` is under `high`.
  const Value low = test->args[is_negated ? 0 : 1];
  const Value high = test->args[is_negated ? 1 : 0];
  const bool rises = is_invariant(high);
  Value compared = rises ? low : high;
  limit_ = rises ? high : low;
  reaches_limit_ = (test->op == Op::Le) == is_negated;

  const Instr* conversion = definitions_[compared.id];
  if (conversion != nullptr && conversion->op == Op::Convert && is_float(compared.type) &&
      conversion->args[0].type == Type::I32) {
    compared = conversion->args[0];
  }
  const Induction* counter = induction(compared);
  if (counter == nullptr || !is_invariant(limit_) || size_of(compared.type) != 4) return false;
  first_ = counter->first;
  step_ = constant(counter->step).value_or(0);
  const bool is_exact = !is_float(limit_.type) || (is_halves(constant(first_), kMaxExactFirst) &&
                                                   is_halves(step_, kMaxExactStep));
  return is_exact && (rises ? step_ > 0 : step_ < 0);
}

Value CountedLoop::sure_trips(Builder& builder, const std::function<Value(Value)>& evaluate) const {
  const Type type = is_float(limit_.type) ? limit_.type : Type::I64;
  const Value first = builder.convert(type, evaluate(first_));
  const Value limit = builder.convert(type, evaluate(limit_));
  Value distance = step_ > 0 ? builder.sub(limit, first) : builder.sub(first, limit);
  if (reaches_limit_) distance = builder.add(distance, builder.real(type, is_float(type) ? 0 : 1));
  const Value steps = builder.apply(Op::Div, {distance, builder.real(type, std::abs(step_))});

  const bool has_floats = is_float(type) || std::ranges::any_of(inductions_, [](const auto& each) {
                            return is_float(each.param.type);
                          });
  const Value some = builder.apply(Op::Max, {steps, builder.real(type, 0)});
  const Value most = builder.real(type, has_floats ? kMaxExactTrips : INT32_MAX);
  return builder.convert(Type::U32, builder.apply(Op::Min, {some, most}));
}

}  // namespace freshet::ir
