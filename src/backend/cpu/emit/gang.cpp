#include "backend/cpu/emit/gang.h"

namespace freshet::backend::cpu {

Form form_of(ir::Type type) {
  if (type == ir::Type::Bool) return kInt;
  return {ir::is_float(type) ? Sort::Real : Sort::Integer, 8 * ir::size_of(type)};
}

Reg Gang::ramp(const Reg& first) const {
  return code.op("add", first, lane_numbers(first.form.with_lanes(lanes)));
}

Reg Gang::truth(const Reg& boolean) const {
  return code.compare("slt", boolean, constant(boolean.form, 0));
}

Reg Gang::boolean(const Reg& truth) const { return code.cast("sext", truth, kInt); }

Reg Gang::sign_bits(const Reg& mask) const {
  return code.reinterpret(truth(mask), integer_form(mask.form.lanes));
}

// Halves are combined until one register is left, whose signs one instruction can collect.
Reg Gang::narrowed(std::string_view op, Reg mask) const {
  while (mask.form.lanes * sizeof(uint32_t) > machine.instructions.vector_bytes) {
    const uint32_t half = mask.form.lanes / 2;
    const Reg low = code.slice(mask, 0, half);
    mask = code.op(op, low, code.slice(mask, half, half));
  }
  return mask;
}

Reg Gang::any(const Reg& mask) const {
  const Reg bits = sign_bits(narrowed("or", mask));
  return code.compare("ne", bits, constant(bits.form, 0));
}

Reg Gang::all(const Reg& mask) const {
  const Reg bits = sign_bits(narrowed("and", mask));
  return code.compare("eq", bits, constant(bits.form, -1));
}

Gang::Spilled Gang::spill(const Reg& value) const {
  const Reg place = code.stack_memory(lanes * value.form.bits / 8);
  code.store(widen(value), place);
  return {value.form.with_lanes(0), place};
}

Reg Gang::place_of(const Spilled& spilled, const Reg& lane) const {
  return code.element_at(spilled.place, lane, spilled.element.bits / 8);
}

Reg Gang::lane_of(const Spilled& spilled, const Reg& lane) const {
  return code.load(spilled.element, place_of(spilled, lane));
}

void Gang::for_each_lane(const std::function<void(const Reg&)>& body) const {
  code.repeat(long_constant(0), long_constant(lanes), 1, body);
}

void Gang::for_each_active_lane(const Reg& mask,
                                const std::function<void(const Reg&)>& body) const {
  const Variable waiting = code.variable(code.resize(sign_bits(mask), kLong, false));
  const Label top = code.label();
  const Label next = code.label();
  const Label done = code.label();
  code.jump(top);
  code.place(top);
  const Reg bits = code.get(waiting);
  code.jump(code.compare("ne", bits, long_constant(0)), next, done);
  code.place(next);
  body(code.lowest_set_bit(bits));
  code.set(waiting, code.op("and", bits, code.op("sub", bits, 1)));
  code.jump(top);
  code.place(done);
}

}  // namespace freshet::backend::cpu
