#include "backend/cpu/emit/lanes.h"

#include <fmt/format.h>

#include <algorithm>

namespace freshet::backend::cpu {
namespace {

using ir::Op;

bool may_keep_steps(Op op) {
  constexpr std::array kOps = {Op::Add,   Op::Sub, Op::Rem,    Op::Min,     Op::Max,
                               Op::Abs,   Op::And, Op::Floor,  Op::Ceil,    Op::Trunc,
                               Op::Round, Op::Fma, Op::Select, Op::Convert, Op::Bitcast};
  return std::ranges::find(kOps, op) != kOps.end();
}

// Whether first .. first + lanes - 1 lies below `limit`, taking both as unsigned.
Reg ends_below(const Gang& gang, const Reg& first, const Reg& limit) {
  Assembler& code = gang.code;
  const Reg room = code.intrinsic("usub.sat", {limit, int_constant(gang.lanes - 1)});
  return code.compare("ult", first, room);
}

// A remainder stays a ramp until it wraps, if the dividend and the divisor are not negative.
Reg stays_unwrapped(const Gang& gang, const Reg& dividend, const Reg& divisor, const Reg& first) {
  Assembler& code = gang.code;
  const Reg is_natural = ends_below(gang, dividend, int_constant(INT32_MAX));
  const Reg period = code.intrinsic("smax", {divisor, int_constant(0)});
  return code.op("and", is_natural, ends_below(gang, first, period));
}

// Whether a Min or Max leaves every lane of a ramp as it is.
Reg stays_unclamped(const Gang& gang, const ir::Instr& instr, const Reg& first, const Reg& bound) {
  Assembler& code = gang.code;
  const bool is_min = instr.op == Op::Min;
  const Reg nearest = is_min ? code.op("add", first, gang.lanes - 1) : first;
  const std::string predicate =
      fmt::format("{}{}", ir::is_signed(instr.result().type) ? 's' : 'u', is_min ? "le" : "ge");
  const Reg is_inside = code.compare(predicate, nearest, bound);
  return code.op("and", is_inside, ends_below(gang, first, int_constant(INT32_MAX)));
}

std::optional<Ramp> ramp_of(const Gang& gang, const ir::Instr& instr, std::span<const Lanes> args) {
  const ir::Type type = instr.result().type;
  if (type != ir::Type::I32 && type != ir::Type::U32) return std::nullopt;
  if (instr.op == Op::Convert || instr.op == Op::Bitcast) return args[0].ramp;
  constexpr std::array kOps = {Op::Add, Op::Sub, Op::Rem, Op::Min, Op::Max};
  if (std::ranges::find(kOps, instr.op) == kOps.end()) return std::nullopt;

  const size_t moving = ir::info(instr.op).commutative && args[1].ramp ? 1 : 0;
  const Lanes& fixed = args[1 - moving];
  if (!args[moving].ramp || fixed.value.is_vector()) return std::nullopt;
  const Ramp& before = *args[moving].ramp;
  const auto provided = [&](const Reg& holds) {
    return before.holds ? gang.code.op("and", *before.holds, holds) : holds;
  };
  if (instr.op == Op::Min || instr.op == Op::Max) {
    return Ramp{before.first, provided(stays_unclamped(gang, instr, before.first, fixed.value))};
  }
  Ramp after{emit_arithmetic(gang, instr, {{{before.first}, fixed}}), before.holds};
  if (instr.op == Op::Rem) {
    after.holds = provided(stays_unwrapped(gang, before.first, fixed.value, after.first));
  }
  return after;
}

}  // namespace

void track_x(const Gang& gang, const ir::Instr& instr, std::span<const Lanes> args, Lanes& result) {
  if (!may_keep_steps(instr.op)) return;
  const auto moves_otherwise = [](const Lanes& arg) {
    return arg.value.is_vector() && !arg.follows_x;
  };
  if (instr.op == Op::Select) args = args.subspan(1);
  result.follows_x =
      std::ranges::any_of(args, &Lanes::follows_x) && std::ranges::none_of(args, moves_otherwise);
  if (result.follows_x && instr.op != Op::Select) result.ramp = ramp_of(gang, instr, args);
}

}  // namespace freshet::backend::cpu
