#include "ir/lower/emitter.h"

#include <algorithm>

#include "ir/evaluate.h"
#include "ir/implied.h"
#include "ir/lower/scalars.h"
#include "lang/library.h"
#include "lang/report.h"

namespace freshet::ir::lowering {
namespace {

// The checker bounds what was written; this also bounds copies of large aggregates.
constexpr uint32_t kMaxValues = 2'000'000;
constexpr size_t kMaxSteps = 8'000'000;

double full_scale(Type fraction) { return fraction == Type::U8 ? UINT8_MAX : UINT16_MAX; }

}  // namespace

void Emitter::build(Block& block, const std::function<Values()>& fill) {
  Block rest;
  inside(rest, [&] { block.yields = fill(); });
  std::ranges::move(prologue_.instrs, std::back_inserter(block.instrs));
  std::ranges::move(rest.instrs, std::back_inserter(block.instrs));
}

void Emitter::locate(lang::Location location) {
  if (kernel().value_count + slots_.size() > kMaxValues || ++steps_ > kMaxSteps) {
    throw lang::CompileError(render(diagnose(sources_, "inline-limit", location,
                                             "kernel '" + kernel().name + "' is too large",
                                             "avoid copying large structs and arrays")));
  }
  source_location_ = location;
  // The library's code counts as the line that called it, which is the one that a user can change.
  const bool is_users = !is_in_library(sources_, location);
  if (!is_users && has_users_line_) return;
  has_users_line_ = is_users;
  const lang::Position position = sources_.position(location);
  current_location_ = {number_of_file(position.path), position.line};
  set_location(current_location_);
}

void Emitter::check_subscript(Value index, uint32_t length) {
  if (checks_ && !is_in_library(sources_, source_location_))
    emit({.op = Op::Check, .bits = length, .args = {index}});
}

uint32_t Emitter::number_of_file(std::string_view path) {
  std::vector<std::string>& files = kernel().files;
  // The kernel's other block may have added some.
  for (size_t i = file_numbers_.size(); i < files.size(); ++i) file_numbers_.emplace(files[i], i);
  if (const auto known = file_numbers_.find(path); known != file_numbers_.end())
    return known->second;
  files.emplace_back(path);
  return files.size() - 1;
}

Value Emitter::shared(Type type, uint64_t bits) {
  Value& value = constants_[{type, bits}];
  if (!value) {
    in_prologue([&] { value = constant(type, bits); });
    constant_bits_[value.id] = bits;
  }
  return value;
}

Value Emitter::number(Type type, int64_t value) { return shared(type, integer_bits(type, value)); }

Value Emitter::decimal(Type type, double value) { return shared(type, real_bits(type, value)); }

Values Emitter::zeros(const lang::Type* type) {
  spend(type->scalar_count);
  Values values;
  for (const ScalarPart& part : scalars_of(type)) values.push_back(shared(part.type, 0));
  return values;
}

Values Emitter::unset(const lang::Type* type) {
  std::map<Type, Value> made;
  Values values;
  for (const ScalarPart& part : scalars_of(type)) {
    Value& zero = made[part.type];
    if (!zero) in_prologue([&] { zero = emit({.op = Op::Const, .field = kImplied}, part.type); });
    constant_bits_[zero.id] = 0;
    values.push_back(zero);
  }
  return values;
}

bool Emitter::is_zero(Value value) const {
  const auto found = constant_bits_.find(value.id);
  return found != constant_bits_.end() && found->second == 0;
}

std::optional<std::vector<uint64_t>> Emitter::precompute(const std::function<Values()>& compute) {
  Block block;
  inside(block, [&] { block.yields = compute(); });
  const auto bits_of = [&](const Values& values) -> std::optional<std::vector<uint64_t>> {
    std::vector<uint64_t> bits;
    for (const Value value : values) {
      const auto found = constant_bits_.find(value.id);
      if (found == constant_bits_.end()) return std::nullopt;
      bits.push_back(found->second);
    }
    return bits;
  };
  for (const Instr& instr : block.instrs) {
    std::optional<std::vector<uint64_t>> args = bits_of(instr.args);
    if (!args || args->empty() || info(instr.op).effect != Effect::None) return std::nullopt;
    args->resize(3);
    constant_bits_[instr.result().id] = evaluate(
        instr.op, instr.result().type, instr.args.front().type, (*args)[0], (*args)[1], (*args)[2]);
  }
  return bits_of(block.yields);
}

Value Emitter::to_stored(Type field, Value value) {
  if (is_float(field) || !is_float(value.type)) return convert(field, value);
  if (field == Type::I16) return emit({.op = Op::ToHalf, .args = {value}}, field);
  const Value scaled = mul(value, decimal(value.type, full_scale(field)));
  // The conversion saturates.
  return convert(field, emit({.op = Op::Round, .bits = kFixedPoint, .args = {scaled}}, value.type));
}

Value Emitter::from_stored(Type type, Value field) {
  if (field.type == Type::I16 && is_float(type))
    return emit({.op = Op::FromHalf, .args = {field}}, type);
  if (is_float(field.type) || !is_float(type)) return convert(type, field);
  const Value value = emit({.op = Op::Convert, .bits = kFixedPoint, .args = {field}}, type);
  return apply(Op::Div, {value, decimal(type, full_scale(field.type))});
}

Value Emitter::multiply_add(Value a, Value b, Value c) {
  if (is_float(a.type) && kernel().float_mode != FloatMode::Strict)
    return apply(Op::Fma, {a, b, c});
  return add(mul(a, b), c);
}

Value Emitter::either(Value a, Value b) {
  if (a == truth(false)) return b;
  return b == truth(false) ? a : apply(Op::Or, {a, b});
}

Value Emitter::negation(Value condition) { return apply(Op::Not, {condition}); }

Emitter::Slot Emitter::add_slots(const Values& values) {
  const auto first = static_cast<Slot>(slots_.size());
  slots_.insert(slots_.end(), values.begin(), values.end());
  return first;
}

Values Emitter::get(std::span<const Slot> slots) const {
  Values values;
  for (const Slot slot : slots) values.push_back(get(slot));
  return values;
}

void Emitter::set(Slot slot, Value value) {
  if (slots_[slot] == value) return;
  undo_.emplace_back(slot, slots_[slot]);
  slots_[slot] = value;
}

void Emitter::set(std::span<const Slot> slots, const Values& values) {
  for (size_t i = 0; i < slots.size(); ++i) set(slots[i], values[i]);
}

// Leaves the slots as it found them.
Emitter::Arm Emitter::build_arm(const std::function<Values()>& fill) {
  const size_t outer_slots = slots_.size();
  const size_t outer_undo = undo_.size();
  Arm arm;
  inside(arm.block, [&] { arm.values = fill(); });
  for (; undo_.size() > outer_undo; undo_.pop_back()) {
    const auto [slot, earlier] = undo_.back();
    if (slot < outer_slots) arm.assigned.emplace(slot, slots_[slot]);
    slots_[slot] = earlier;
  }
  return arm;
}

Values Emitter::choose(Value condition, const std::function<Values()>& then,
                       const std::function<Values()>& otherwise) {
  const Location location = current_location_;
  Arm yes = build_arm(then);
  Arm no = build_arm(otherwise);
  current_location_ = location;
  set_location(location);

  const size_t result_count = yes.values.size();
  for (const auto& [slot, value] : no.assigned) yes.assigned.emplace(slot, get(slot));
  for (const auto& [slot, value] : yes.assigned) {
    yes.values.push_back(value);
    no.values.push_back(no.assigned.emplace(slot, get(slot)).first->second);
  }

  // The flag of a jump is usually just the condition, and then needs no yield.
  Values merged(yes.values.size());
  for (size_t i = 0; i < merged.size(); ++i) {
    const std::pair arms(yes.values[i], no.values[i]);
    if (arms.first == arms.second) {
      merged[i] = arms.first;
    } else if (arms == std::pair(truth(true), truth(false))) {
      merged[i] = condition;
    } else if (arms == std::pair(truth(false), truth(true))) {
      merged[i] = negation(condition);
    } else {
      yes.block.yields.push_back(arms.first);
      no.block.yields.push_back(arms.second);
    }
  }
  if (!yes.block.instrs.empty() || !no.block.instrs.empty() || !yes.block.yields.empty()) {
    const Values results = branch(condition, std::move(yes.block), std::move(no.block));
    auto result = results.begin();
    for (Value& value : merged) {
      if (!value) value = *result++;
    }
  }

  size_t next = result_count;
  for (const auto& [slot, value] : yes.assigned) set(slot, merged[next++]);
  merged.resize(result_count);
  return merged;
}

}  // namespace freshet::ir::lowering
