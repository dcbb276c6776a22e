#include "plan/grid/instance.h"

#include <algorithm>
#include <map>

namespace freshet::plan::grid {
namespace {

using ir::Instr;
using ir::Op;
using ir::Type;
using ir::Value;
using ir::Values;
using Kind = Quantity::Kind;
using Accesses = decltype(Analysis::accesses);

std::vector<uint32_t> element_key(const Instr& instr) {
  std::vector<uint32_t> key = {instr.slot};
  for (Value index : indices_of(instr)) key.push_back(index.id);
  return key;
}

// A scatter joins the one before it only if nothing between them could tell.
void group_accesses(const ir::Block& block, Accesses& accesses) {
  std::map<std::vector<uint32_t>, const Instr*> first_gathers;
  const Instr* last_scatter = nullptr;
  for (const Instr& instr : block.instrs) {
    for (const ir::Block& nested : instr.blocks) group_accesses(nested, accesses);
    if (instr.op == Op::Gather) {
      accesses[first_gathers.emplace(element_key(instr), &instr).first->second].push_back(&instr);
    } else if (instr.op == Op::Scatter) {
      if (last_scatter != nullptr && element_key(*last_scatter) == element_key(instr)) {
        accesses[&instr] = std::move(accesses.extract(last_scatter).mapped());
      }
      accesses[&instr].push_back(&instr);
      last_scatter = &instr;
    } else if (!is_pure(instr.op)) {
      if (instr.op == Op::ScatterRead) accesses[&instr] = {&instr};
      last_scatter = nullptr;
    }
  }
}

}  // namespace

Analysis::Analysis(const Frame& frame)
    : ranges(frame.source(), frame.variant().narrow),
      updates(frame.source()),
      uniformity(frame.source()),
      definitions(ir::definitions(frame.source())) {
  const ir::Kernel& kernel = frame.source();
  group_accesses(kernel.body, accesses);
  if (kernel.reduction) group_accesses(kernel.reduction->combine, accesses);
}

Instance::Instance(Frame& frame, const Analysis& analysis, const Site& site)
    : Rewriter(frame.source(), frame), frame_(frame), analysis_(analysis), site_(site) {
  for (const ir::Param& param : source().params) reads.emplace_back(param.layout.fields.size());
  writes = reads;
}

void Instance::copy_body(bool guarded) {
  const std::vector<Instr>& instrs = source().body.instrs;
  for (size_t i = 0; i < instrs.size(); i++) {
    if (analysis_.updates.is_guarded(i) == guarded) bind(instrs[i].results, rewrite(instrs[i]));
  }
}

Values Instance::rewrite(const Instr& instr) {
  switch (instr.op) {
    case Op::Scalar:
    case Op::SpaceExtent:
    case Op::Extent:
      return {frame_.argument(*quantity_of(source(), analysis_.definitions, instr.result()))};
    case Op::Position:
    case Op::InputPosition: return {frame_.convert(Type::I32, site_.position[instr.field])};
    case Op::Read: return {reads[instr.slot][instr.field]};
    case Op::Write: writes[instr.slot][instr.field] = mapped(instr.args[0]); return {};
    case Op::Gather:
    case Op::ScatterRead: return {gather(instr)};
    case Op::Scatter: scatter(instr); return {};
    case Op::Div:
    case Op::Rem: return {divide(instr)};
    default: break;
  }
  if (info(instr.op).effect == ir::Effect::Library) return {call_library(instr)};
  return copy(instr, instr.slot);
}

Value Instance::gather(const Instr& instr) {
  const auto group = analysis_.accesses.find(&instr);
  if (group != analysis_.accesses.end()) {
    std::vector<bool> wanted(source().params[instr.slot].layout.fields.size());
    for (const Instr* member : group->second) wanted[member->field] = true;
    const Values fields = load(frame_, indexed_element(instr), wanted).front();
    for (const Instr* member : group->second) bind(member->results, {fields[member->field]});
  }
  return mapped(instr.result());
}

void Instance::scatter(const Instr& instr) {
  const auto group = analysis_.accesses.find(&instr);
  if (group == analysis_.accesses.end()) return;
  Values fields(source().params[instr.slot].layout.fields.size());
  for (const Instr* member : group->second) fields[member->field] = mapped(member->args[0]);
  store(frame_, indexed_element(instr), {&fields, 1});
}

Run Instance::indexed_element(const Instr& instr) {
  Values coordinates;
  for (Value index : indices_of(instr)) {
    coordinates.push_back(clamped(index, instr.slot, coordinates.size()));
  }
  return frame_.element_at(instr.slot, coordinates);
}

Value Instance::clamped(Value index, uint32_t param, uint32_t axis) {
  const Range& range = analysis_.ranges[index];
  const uint32_t operand = source().params[param].binding;
  const bool is_congruent = operand < 64 && (frame_.variant().congruent >> operand & 1) != 0;
  const bool stays_under = range.high <= 0 || range.stays_under(param, axis) ||
                           (is_congruent && range.stays_under(kSpace, axis)) ||
                           (frame_.strategy().covered && range.is_small());

  Value value = mapped(index);
  if (range.low < 0) value = frame_.with(Op::Max, value, 0);
  value = frame_.convert(index.type == Type::I64 ? Type::U64 : Type::U32, value);
  if (stays_under) return value;
  const Value extent = frame_.argument({Kind::Extent, Type::U32, operand, axis});
  const Value last = frame_.convert(value.type, frame_.with(Op::Sub, extent, 1));
  return frame_.apply(Op::Min, {value, last});
}

// The host knows a uniform divisor, and prepares a multiplication in its place.
Value Instance::divide(const Instr& instr) {
  const Type type = instr.result().type;
  const bool is_word = type == Type::I32 || type == Type::U32;
  const std::optional<Quantity> divisor =
      quantity_of(source(), analysis_.definitions, instr.args[1]);
  if (!is_word || !divisor || divisor->kind == Kind::Constant) return copy(instr, 0).front();

  const Value a = mapped(instr.args[0]);
  const Value b = mapped(instr.args[1]);
  const bool a_has_sign = analysis_.ranges[instr.args[0]].low < 0;
  const Value magnitude = frame_.convert(Type::U32, a_has_sign ? frame_.apply(Op::Abs, {a}) : a);
  const Division division = frame_.divide(
      magnitude, computed(Op::Convert, Type::U32, {computed(Op::Abs, type, {*divisor})}), false);
  const Value result =
      frame_.convert(type, instr.op == Op::Div ? division.quotient : division.remainder);
  if (type == Type::U32 || (instr.op == Op::Rem && !a_has_sign)) return result;
  const Value sign = instr.op == Op::Div ? frame_.apply(Op::Xor, {a, b}) : a;
  return frame_.select(frame_.with(Op::Lt, sign, 0), frame_.apply(Op::Neg, {result}), result);
}

// A device's compiler would evaluate a call on constants with its host's library, and so give
// other bits. It cannot once they have met a zero that arrives as an argument.
Value Instance::call_library(const Instr& instr) {
  Values args;
  for (Value arg : instr.args) {
    Value value = mapped(arg);
    if (analysis_.uniformity.is_uniform(arg)) {
      const Type type = arg.type == Type::F32 ? Type::U32 : Type::U64;
      const Values bits = {frame_.bitcast(type, value), frame_.argument({Kind::Constant, type})};
      value = frame_.bitcast(arg.type, frame_.apply(Op::Xor, bits));
    }
    args.push_back(value);
  }
  return frame_.apply(instr.op, std::move(args));
}

}  // namespace freshet::plan::grid
