#include "grad/variation.h"

#include <algorithm>

#include "ir/implied.h"

namespace freshet::grad {

using ir::Instr;
using ir::Op;

Variation::Variation(const ir::Kernel& kernel, std::span<const Varies> given)
    : kernel_(kernel),
      definitions_(ir::definitions(kernel)),
      values_(kernel.value_count),
      arrays_(kernel.arrays.size()),
      before_(kernel.params.size()),
      after_(kernel.params.size()) {
  std::vector<size_t> fields_written(kernel.params.size());
  for (const Instr& instr : kernel.body.instrs) {
    if (instr.op == Op::Write) fields_written[instr.slot]++;
  }
  for (uint32_t slot = 0; slot < kernel.params.size(); slot++) {
    const ir::Param& param = kernel.params[slot];
    if (param.role == ir::Role::Scalar || param.role == ir::Role::Target) continue;
    before_[slot] = given[param.binding];
    if (fields_written[slot] < param.layout.fields.size()) after_[slot] = before_[slot];
  }
  while (std::exchange(has_changed_, false)) {
    spread(kernel.body, nullptr);
    if (!kernel.reduction) continue;
    const ir::Block& combine = kernel.reduction->combine;
    for (const ir::Values* element : {&kernel.body.yields, &combine.yields}) {
      spread(*element, std::span(combine.params).first(element->size()));
      spread(*element, std::span(combine.params).last(element->size()));
      for (const ir::Value field : *element) mark_written(kernel.reduction->target(), field);
    }
    spread(combine, nullptr);
  }
}

const Variation& Variation::of(Code& code, std::span<const Varies> given) {
  return code.remember(key_with(Derived::Variation, given),
                       [&] { return Variation(code.kernel(), given); });
}

void Variation::mark(ir::Value value, bool is_varied) {
  if (is_varied && !varies(value)) values_[value.id] = has_changed_ = true;
}

void Variation::mark_written(uint32_t slot, ir::Value value) {
  if (!varies(value) || after_[slot].in(value.type)) return;
  after_[slot].include(value.type);
  has_changed_ = true;
}

void Variation::spread(std::span<const ir::Value> from, std::span<const ir::Value> to) {
  for (size_t i = 0; i < to.size(); i++) mark(to[i], varies(from[i]));
}

void Variation::spread(const ir::Block& block, const Instr* parent) {
  for (const Instr& instr : block.instrs) spread(instr, parent);
}

void Variation::spread(const Instr& instr, const Instr* parent) {
  for (const ir::Block& block : instr.blocks) spread(block, &instr);
  switch (instr.op) {
    case Op::If:
      for (const ir::Block& arm : instr.blocks) spread(arm.yields, instr.results);
      return;
    case Op::Loop:
      spread(instr.args, instr.blocks[0].params);
      return spread(instr.blocks[0].yields, instr.blocks[0].params);
    case Op::Exit: return spread(std::span(instr.args).subspan(1), parent->results);
    case Op::ArrayLoad: return mark(instr.result(), arrays_[instr.slot]);
    case Op::ArrayStore:
      if (varies(instr.args[1]) && !arrays_[instr.slot]) arrays_[instr.slot] = has_changed_ = true;
      return;
    case Op::Read:
    case Op::Gather: return mark(instr.result(), before_[instr.slot].in(instr.result().type));
    case Op::ScatterRead: return mark(instr.result(), after_[instr.slot].in(instr.result().type));
    case Op::Write:
    case Op::Scatter:
    case Op::ScatterAtomic: return mark_written(instr.slot, instr.args[0]);
    default:
      if (ir::info(instr.op).effect <= ir::Effect::Library) mark(instr.result(), follows(instr));
  }
}

// Whether arithmetic varies.
bool Variation::follows(const Instr& instr) const {
  const ir::Type type = instr.result().type;
  if (type == ir::Type::Bool || (instr.op >= Op::Floor && instr.op <= Op::Round)) return false;
  if (instr.op == Op::Bitcast && instr.bits == ir::kStopsGradient) return false;
  if (instr.op == Op::Convert && is_float(type) != is_float(instr.args[0].type))
    return passes_fixed_point(instr);
  return std::ranges::any_of(instr.args, [&](ir::Value arg) { return varies(arg); }) &&
         !drops_fraction(instr);
}

bool Variation::passes_fixed_point(const Instr& conversion) const {
  if (is_float(conversion.result().type))
    return conversion.bits == ir::kFixedPoint && varies(conversion.args[0]);
  const Instr* rounding = definitions_[conversion.args[0].id];
  return rounding != nullptr && rounding->op == Op::Round && rounding->bits == ir::kFixedPoint &&
         varies(rounding->args[0]);
}

// Bits that hold only a sign and an exponent make a power of two, which is a step function.
bool Variation::drops_fraction(const Instr& instr) const {
  if ((instr.op != Op::Shl && instr.op != Op::And) || size_of(instr.result().type) < 4)
    return false;
  const Instr* constant = definitions_[instr.args[1].id];
  if (constant == nullptr || constant->op != Op::Const) return false;
  const uint64_t fraction_bits = size_of(instr.result().type) == 8 ? 52 : 23;
  return instr.op == Op::Shl ? constant->bits == fraction_bits
                             : constant->bits % (uint64_t{1} << fraction_bits) == 0;
}

Key key_with(Derived kind, std::span<const Varies> given) {
  Key key{kind, {}};
  key.second.reserve(2 * given.size());
  for (const Varies each : given) key.second.push_back(each.code());
  return key;
}

}  // namespace freshet::grad
