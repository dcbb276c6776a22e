#include "ir/lower/place.h"

#include <algorithm>
#include <array>
#include <numeric>

#include "ir/implied.h"
#include "ir/lower/scalars.h"

namespace freshet::ir::lowering {
namespace {

// An array with more zeros than this is cleared by a loop.
constexpr size_t kMaxZeroStores = 16;

// One empty array for each leaf, as long as the leaf has scalars. Returns the first.
uint32_t add_arrays(Kernel& kernel, const lang::Type* type, Space space) {
  std::vector<Array> arrays(type->leaf_count, Array{Type::I32, 0, space});
  for (const ScalarPart& part : scalars_of(type)) {
    arrays[part.leaf].type = stored_type(part.type);
    ++arrays[part.leaf].length;
  }
  const auto first = static_cast<uint32_t>(kernel.arrays.size());
  for (Array& array : arrays) kernel.add_array(std::move(array));
  return first;
}

void clear(Emitter& emit, uint32_t array, Value zero) {
  zero = emit.convert(emit.kernel().arrays[array].type, zero);
  const Value length = emit.number(Type::I32, emit.kernel().arrays[array].length);
  emit.loop({emit.number(Type::I32, 0)}, [&](const Values& carried) -> Values {
    emit.exit(emit.negation(emit.less(carried[0], length)), {});
    emit.array_store(array, carried[0], zero);
    return {emit.add(carried[0], emit.number(Type::I32, 1))};
  });
}

// To an I32 from 0 to `last`.
Value clamp_index(Emitter& emit, Value index, uint32_t last) {
  const auto bound = [&](Op op, uint32_t limit) {
    return emit.emit({.op = op, .field = kImplied, .args = {index, emit.number(index.type, limit)}},
                     index.type);
  };
  if (is_signed(index.type)) index = bound(Op::Max, 0);
  return emit.convert(Type::I32, bound(Op::Min, last));
}

// No value stands for true.
Value both(Emitter& emit, Value a, Value b) {
  if (a && b) return emit.apply(Op::And, {a, b});
  return a ? a : b;
}

// What an atomic operation leaves in place of `old`.
Value updated(Emitter& emit, Atomic kind, Value old, const Values& operands) {
  static constexpr std::array kOps = {Op::Add, Op::Min, Op::Max, Op::And, Op::Or, Op::Xor};
  if (kind == Atomic::Exchange) return operands[0];
  if (kind == Atomic::CompareExchange)
    return emit.select(emit.apply(Op::Eq, {old, operands[0]}), operands[1], old);
  return emit.apply(kOps[static_cast<size_t>(kind)], {old, operands[0]});
}

}  // namespace

Place Place::of_values(const lang::Type* type, Values values) {
  Place place(Home::Values, type, 0);
  place.values_ = std::make_shared<const Values>(std::move(values));
  return place;
}

Place Place::of_table(Emitter& emit, const lang::Type* type, std::span<const uint64_t> bits) {
  const uint32_t first = add_arrays(emit.kernel(), type, Space::Constant);
  auto next = bits.begin();
  for (const ScalarPart& part : scalars_of(type))
    emit.kernel().arrays[first + part.leaf].contents.push_back(*next++);
  return {Home::Arrays, type, first};
}

Place Place::of_param(const lang::Type* type, uint32_t param) { return {Home::Param, type, param}; }

Place Place::in_slots(Emitter& emit, const lang::Type* type, const Values& first) {
  return {Home::Slots, type, emit.add_slots(first)};
}

Place Place::in_arrays(Emitter& emit, const lang::Type* type, const Values& first) {
  Place place(Home::Arrays, type, add_arrays(emit.kernel(), type, Space::Private));
  const std::vector<ScalarPart> parts = scalars_of(type);
  std::vector<size_t> zeros(type->leaf_count);
  for (size_t i = 0; i < parts.size(); ++i) {
    const uint32_t leaf = parts[i].leaf;
    if (emit.is_zero(first[i]) && zeros[leaf]++ == kMaxZeroStores)
      clear(emit, place.base_ + leaf, first[i]);
  }
  std::vector<uint32_t> next(type->leaf_count);
  for (size_t i = 0; i < parts.size(); ++i) {
    const uint32_t leaf = parts[i].leaf;
    const uint32_t element = next[leaf]++;
    if (zeros[leaf] > kMaxZeroStores && emit.is_zero(first[i])) continue;
    place.store_cell(emit, 0, {parts[i].type, leaf, emit.number(Type::I32, element)}, first[i]);
  }
  return place;
}

Place Place::in_shared_arrays(Emitter& emit, const lang::Type* type) {
  return {Home::Arrays, type, add_arrays(emit.kernel(), type, Space::Shared)};
}

void Place::select_member(const lang::Member& member) {
  for (Choice& choice : choices_)
    choice.first += home_ == Home::Arrays ? member.first_leaf : member.first_scalar;
  type_ = member.type;
}

void Place::select_components(const std::vector<uint32_t>& components) {
  std::vector<uint32_t> selected = components;
  if (!components_.empty()) {
    for (uint32_t& component : selected) component = components_[component];
  }
  components_ = std::move(selected);
  type_ = lang::numeric_type(type_->scalar, static_cast<uint32_t>(components_.size()));
}

void Place::select_element(Emitter& emit, Value index, std::optional<int64_t> known) {
  const bool is_array = type_->is_array();
  const uint32_t length = is_array ? type_->length : type_->width;
  type_ = is_array ? type_->element : lang::numeric_type(type_->scalar);
  if (length == 0) {
    if (index.type == Type::U64) index = clamp_index(emit, index, INT32_MAX);
    indices_.insert(indices_.begin(), index);
    return;
  }

  if (!known) clamped_.emplace_back(index, length);
  if (length == 1) known = 0;
  if (known)
    known = *known < 0 && is_signed(index.type) ? 0 : std::min<uint64_t>(*known, length - 1);
  index = known ? emit.number(Type::I32, *known) : clamp_index(emit, index, length - 1);
  if (home_ == Home::Arrays && is_array) {
    element_ =
        element_ ? emit.add(emit.mul(element_, emit.number(Type::I32, length)), index) : index;
    return;
  }

  std::vector<Choice> choices;
  for (int64_t i = known.value_or(0); i <= known.value_or(length - 1); ++i) {
    const auto offset =
        components_.empty() ? static_cast<uint32_t>(i) * type_->scalar_count : components_[i];
    const Value matches = known ? Value() : emit.apply(Op::Eq, {index, emit.number(Type::I32, i)});
    for (const auto& [outer, first] : choices_) {
      choices.push_back({both(emit, outer, matches), first + offset});
    }
  }
  choices_ = std::move(choices);
  components_.clear();
}

void Place::check_subscripts(Emitter& emit) const {
  for (const auto& [index, length] : clamped_) emit.check_subscript(index, length);
}

std::vector<Place::Cell> Place::cells(Emitter& emit) const {
  const std::vector<ScalarPart> parts = scalars_of(type_);
  emit.spend(parts.size());
  std::vector<Cell> cells;
  for (uint32_t i = 0; i < parts.size(); ++i) {
    const uint32_t offset = home_ == Home::Arrays ? parts[i].leaf : i;
    cells.push_back({parts[i].type, components_.empty() ? offset : components_[i]});
  }
  if (home_ != Home::Arrays) return cells;

  std::vector<uint32_t> counts(type_->leaf_count);
  for (const ScalarPart& part : parts) ++counts[part.leaf];
  std::vector<uint32_t> next(type_->leaf_count);
  for (size_t i = 0; i < parts.size(); ++i) {
    const uint32_t count = counts[parts[i].leaf];
    const Value inner = emit.number(Type::I32, next[parts[i].leaf]++);
    if (!element_) {
      cells[i].element = inner;
    } else {
      cells[i].element = count == 1
                             ? element_
                             : emit.add(emit.mul(element_, emit.number(Type::I32, count)), inner);
    }
  }
  return cells;
}

Value Place::load_cell(Emitter& emit, uint32_t first, const Cell& cell) const {
  const uint32_t at = first + cell.offset;
  switch (home_) {
    case Home::Values: return (*values_)[at];
    case Home::Slots: return emit.get(base_ + at);
    case Home::Arrays: return emit.convert(cell.type, emit.array_load(base_ + at, cell.element));
    default: return emit.from_stored(cell.type, emit.gather(base_, at, indices_));
  }
}

void Place::store_cell(Emitter& emit, uint32_t first, const Cell& cell, Value value) const {
  const uint32_t at = first + cell.offset;
  if (home_ == Home::Slots) return emit.set(base_ + at, value);
  if (home_ == Home::Arrays)
    return emit.array_store(base_ + at, cell.element, emit.convert(stored_type(cell.type), value));
  const Type field = emit.kernel().params[base_].layout.fields[at].type;
  Values operands = indices_;
  operands.insert(operands.begin(), emit.to_stored(field, value));
  emit.emit({Op::Scatter, base_, at, scatter_bits_, std::move(operands)});
}

Value Place::update_cell(Emitter& emit, uint32_t first, const Cell& cell, Atomic kind,
                         Values operands) const {
  const uint32_t at = first + cell.offset;
  const auto bits = static_cast<uint64_t>(kind);
  if (home_ == Home::Param) {
    operands.insert(operands.end(), indices_.begin(), indices_.end());
    return emit.emit({Op::ScatterAtomic, base_, at, bits, std::move(operands)}, cell.type);
  }
  if (home_ == Home::Arrays && emit.kernel().arrays[base_].space == Space::Shared) {
    operands.insert(operands.begin(), cell.element);
    return emit.emit({Op::ArrayAtomic, base_ + at, 0, bits, std::move(operands)}, cell.type);
  }
  // A sub-kernel was given a local array, which no other instance can see.
  const Value old = load_cell(emit, first, cell);
  store_cell(emit, first, cell, updated(emit, kind, old, operands));
  return old;
}

Values Place::load(Emitter& emit) const {
  Values values;
  for (const Cell& cell : cells(emit)) {
    Value value;
    for (const auto& [condition, first] : choices_) {
      const Value loaded = load_cell(emit, first, cell);
      value = value ? emit.select(condition, loaded, value) : loaded;
    }
    values.push_back(value);
  }
  return values;
}

void Place::store(Emitter& emit, const Values& values) const {
  check_subscripts(emit);
  const std::vector<Cell> targets = cells(emit);
  for (const Choice& choice : choices_) {
    const auto write = [&] {
      for (size_t i = 0; i < targets.size(); ++i)
        store_cell(emit, choice.first, targets[i], values[i]);
      return Values();
    };
    if (choice.condition) {
      emit.choose(choice.condition, write, [] { return Values(); });
    } else {
      write();
    }
  }
}

Values Place::update(Emitter& emit, Atomic kind, const std::vector<Values>& operands) const {
  check_subscripts(emit);
  const std::vector<Cell> targets = cells(emit);
  Values old = emit.zeros(type_);
  for (const Choice& choice : choices_) {
    const auto change = [&] {
      Values held;
      for (size_t i = 0; i < targets.size(); ++i) {
        Values components;
        for (const Values& operand : operands) components.push_back(operand[i]);
        held.push_back(update_cell(emit, choice.first, targets[i], kind, std::move(components)));
      }
      return held;
    };
    old = choice.condition ? emit.choose(choice.condition, change, [&] { return old; }) : change();
  }
  return old;
}

std::vector<Emitter::Slot> Place::slots() const {
  std::vector<Emitter::Slot> slots(home_ == Home::Slots ? type_->scalar_count : 0);
  std::iota(slots.begin(), slots.end(), base_ + choices_.front().first);
  return slots;
}

Values Place::extents(Emitter& emit) const {
  Values extents(lang::rank_of(type_));
  auto axis = static_cast<uint32_t>(extents.size());
  for (const lang::Type* array = type_; axis-- > 0; array = array->element) {
    extents[axis] =
        array->length == 0 ? emit.extent(base_, axis) : emit.number(Type::I32, array->length);
  }
  return extents;
}

}  // namespace freshet::ir::lowering
