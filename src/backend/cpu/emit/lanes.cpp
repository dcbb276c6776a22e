#include "backend/cpu/emit/lanes.h"

#include <algorithm>

namespace freshet::backend::cpu {
namespace {

using ir::Op;

// A remainder stays a ramp until it wraps, if the dividend and the divisor are not negative.
Reg length_unwrapped(const Gang& gang, const Reg& dividend, const Reg& divisor, const Reg& first) {
  Assembler& code = gang.code;
  const Reg period = code.intrinsic("smax", {divisor, int_constant(0)});
  return code.intrinsic("umin", {length_below(gang, dividend, int_constant(INT32_MAX)),
                                 length_below(gang, first, period)});
}

// For how long a Min or Max leaves every lane of a ramp as it is.
Reg length_unclamped(const Gang& gang, const ir::Instr& instr, const Reg& first, const Reg& bound) {
  Assembler& code = gang.code;
  const bool sign = ir::is_signed(instr.result().type);
  const Reg natural = length_below(gang, first, int_constant(INT32_MAX));
  if (instr.op == Op::Max) {
    return code.select(code.compare(sign ? "sge" : "uge", first, bound), natural, int_constant(0));
  }
  const Reg last = sign ? code.intrinsic("smax", {bound, int_constant(-1)}) : bound;
  return length_below(gang, first, code.op("add", last, 1));
}

Reg steps_before_overflow(const Gang& gang, ir::Type type, const Reg& first) {
  return gang.code.op("sub", int_constant(ir::is_signed(type) ? INT32_MAX : -1), first);
}

// Two ramps keep their order until the higher one overflows.
Ramp extreme_of_ramps(const Gang& gang, const ir::Instr& instr, const Ramp& a, const Ramp& b) {
  Assembler& code = gang.code;
  const ir::Type type = instr.result().type;
  const Reg higher = code.intrinsic(ir::is_signed(type) ? "smax" : "umax", {a.first, b.first});
  Reg length = length_below(gang, int_constant(0), steps_before_overflow(gang, type, higher));
  for (const Ramp* ramp : {&a, &b}) {
    if (ramp->length) length = code.intrinsic("umin", {length, *ramp->length});
  }
  return {emit_arithmetic(gang, instr, {{{a.first}, {b.first}}}), length};
}

}  // namespace

std::optional<Ramp> ramp_of(const Gang& gang, const ir::Instr& instr, std::span<const Lanes> args) {
  const ir::Type type = instr.result().type;
  if (type != ir::Type::I32 && type != ir::Type::U32) return std::nullopt;
  if (instr.op == Op::Convert || instr.op == Op::Bitcast) return args[0].ramp;
  constexpr std::array kOps = {Op::Add, Op::Sub, Op::Rem, Op::Min, Op::Max};
  if (std::ranges::find(kOps, instr.op) == kOps.end()) return std::nullopt;

  const bool is_extreme = instr.op == Op::Min || instr.op == Op::Max;
  if (is_extreme && args[0].ramp && args[1].ramp)
    return extreme_of_ramps(gang, instr, *args[0].ramp, *args[1].ramp);

  const size_t moving = ir::info(instr.op).commutative && args[1].ramp ? 1 : 0;
  const Lanes& fixed = args[1 - moving];
  if (!args[moving].ramp || fixed.value.is_vector()) return std::nullopt;
  const Ramp& before = *args[moving].ramp;
  const auto within = [&](const Reg& length) {
    return before.length ? gang.code.intrinsic("umin", {*before.length, length}) : length;
  };
  if (is_extreme) {
    return Ramp{before.first, within(length_unclamped(gang, instr, before.first, fixed.value))};
  }
  Ramp after{emit_arithmetic(gang, instr, {{{before.first}, fixed}}), before.length};
  if (instr.op == Op::Rem) {
    after.length = within(length_unwrapped(gang, before.first, fixed.value, after.first));
  }
  return after;
}

Reg length_below(const Gang& gang, const Reg& first, const Reg& limit) {
  const Reg starts = gang.code.intrinsic("usub.sat", {limit, int_constant(gang.lanes - 1)});
  return gang.code.intrinsic("usub.sat", {starts, first});
}

Reg length_alike(const Gang& gang, ir::Type type, const Reg& first, const Reg& bound) {
  const Reg steps = gang.code.intrinsic(
      "umin", {gang.code.op("sub", bound, first), steps_before_overflow(gang, type, first)});
  return length_below(gang, int_constant(0), steps);
}

}  // namespace freshet::backend::cpu
