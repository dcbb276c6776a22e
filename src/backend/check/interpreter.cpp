#include "backend/check/interpreter.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <bit>
#include <stdexcept>
#include <utility>

#include "backend/check/group.h"
#include "ir/evaluate.h"

namespace freshet::backend::check {
namespace {

using ir::Op;

// One for each bit of a count of instances, and the newest.
constexpr size_t kMaxPartials = 65;

template <class Visit>
void for_each_position(const plan::Extents& extents, const Visit& visit) {
  for (uint32_t w = 0; w < extents[3]; w++) {
    for (uint32_t z = 0; z < extents[2]; z++) {
      for (uint32_t y = 0; y < extents[1]; y++) {
        for (uint32_t x = 0; x < extents[0]; x++) visit(Position{x, y, z, w});
      }
    }
  }
}

Arrays make_arrays(const ir::Kernel& kernel, bool private_ones) {
  Arrays arrays;
  for (const ir::Array& array : kernel.arrays) {
    const bool is_wanted = (array.space == ir::Space::Private) == private_ones;
    arrays.emplace_back(array.contents).resize(is_wanted ? array.length : 0);
  }
  return arrays;
}

}  // namespace

uint64_t atomically_updated(uint64_t old, const Code& code, const Instance& instance) {
  static constexpr std::array kArithmetic = {Op::Add, Op::Min, Op::Max, Op::And, Op::Or, Op::Xor};
  const size_t first = code.op == Op::ArrayAtomic ? 1 : 0;
  const ir::Value value = code.args[first];
  switch (code.atomic) {
    case ir::Atomic::Exchange: return instance[value];
    case ir::Atomic::CompareExchange:
      return old == instance[value] ? instance[code.args[first + 1]] : old;
    default:
      return ir::evaluate(kArithmetic[static_cast<size_t>(code.atomic)], value.type, value.type,
                          old, instance[value]);
  }
}

Interpreter::Interpreter(std::shared_ptr<const ir::Kernel> kernel)
    : kernel_(std::move(kernel)),
      bytecode_(flatten(*kernel_)),
      instances_(std::max(kernel_->group_size, 1U),
                 {.registers = bytecode_.registers, .arrays = make_arrays(*kernel_, true)}),
      arrays_(make_arrays(*kernel_, false)),
      operands_(*kernel_) {
  for (uint32_t member = 0; member < instances_.size(); member++)
    instances_[member].member = member;
  partials_.reserve(kMaxPartials * bytecode_.combine.yields.size());
}

void Interpreter::run(const plan::Step& step, Observer* observer) {
  operands_.bind(step);
  observer_ = observer;
  if (kernel_->reduction) {
    return for_each_position(operands_[kernel_->reduction->target()].shape.extents,
                             [&](const Position& result) { reduce(result); });
  }
  size_t members = 0;
  for_each_position(step.space.extents, [&](const Position& position) {
    instances_[members++].position = position;
    if (members < instances_.size()) return;
    run_group(instances_);
    members = 0;
  });
  if (members > 0) run_group(std::span(instances_).first(members));
}

void Interpreter::run_for(const Position& element, const plan::Step& step, Observer* observer) {
  operands_.bind(step);
  observer_ = observer;
  if (kernel_->reduction) return reduce(element);
  instances_[0].position = element;
  run_group(instances_);
}

void Interpreter::run_group(std::span<Instance> group) {
  if (observer_ != nullptr) observer_->start_group(group);
  for (Instance& instance : group) start(bytecode_.body, instance);
  while (const Code* const meeting = meet(group)) {
    if (observer_ != nullptr) observer_->met(*meeting, group);
    for (Instance& instance : group) {
      if (instance.waits_at == meeting) resume(bytecode_.body, instance);
    }
  }
}

// Neighbours are folded in pairs, then pairs of pairs, so rounding errors grow as log n.
void Interpreter::reduce(const Position& result) {
  const uint32_t target = kernel_->reduction->target();
  const plan::Extents& results = operands_[target].shape.extents;
  const size_t fields = bytecode_.combine.yields.size();
  plan::Extents block;
  for (size_t axis = 0; axis < ir::kMaxRank; axis++) {
    block[axis] = operands_.space().extents[axis] / results[axis];
  }
  partials_.clear();
  uint64_t count = 0;
  for_each_position(block, [&](const Position& inner) {
    for (size_t axis = 0; axis < ir::kMaxRank; axis++) {
      instances_[0].position[axis] = result[axis] * block[axis] + inner[axis];
    }
    push_partial(bytecode_.body);
    for (int pairs = std::countr_zero(++count); pairs > 0; pairs--) fold_last_two();
  });
  while (partials_.size() > fields) fold_last_two();
  for (size_t field = 0; field < fields; field++) {
    operands_.store(target, field, result, partials_[field]);
  }
}

void Interpreter::fold_last_two() {
  const Listing& combine = bytecode_.combine;
  const size_t first = partials_.size() - combine.params.size();
  for (size_t i = 0; i < combine.params.size(); i++) {
    instances_[0].registers[combine.params[i]] = partials_[first + i];
  }
  partials_.resize(first);
  push_partial(combine);
}

void Interpreter::push_partial(const Listing& listing) {
  if (observer_ != nullptr) observer_->start_group(instances_);
  start(listing, instances_[0]);
  if (observer_ != nullptr) observer_->yielded(listing, instances_[0]);
  for (const Register field : listing.yields) partials_.push_back(instances_[0].registers[field]);
}

void Interpreter::start(const Listing& listing, Instance& instance) {
  instance.next = 0;
  resume(listing, instance);
}

// Until the end, or a Meet.
void Interpreter::resume(const Listing& listing, Instance& instance) {
  uint64_t* const values = instance.registers.data();
  instance.waits_at = nullptr;
  for (size_t next = instance.next; next < listing.codes.size();) {
    const Code& code = listing.codes[next++];
    if (observer_ != nullptr) observer_->before(code, instance);
    const uint64_t first = values[code.args[0].id];
    switch (code.kind) {
      case Kind::Compute:
        values[code.result] = ir::evaluate(code.op, code.type, code.args[0].type, first,
                                           values[code.args[1].id], values[code.args[2].id]);
        break;
      case Kind::Access: values[code.result] = access(code, instance); break;
      case Kind::Meet:
        instance.waits_at = &code;
        instance.next = next;
        return;
      case Kind::Move: values[code.result] = first; break;
      case Kind::Jump:
      case Kind::Repeat: next = code.slot; break;
      case Kind::JumpUnless: next = first != 0 ? next : code.slot; break;
    }
  }
}

// Returns the result, if there is one.
uint64_t Interpreter::access(const Code& code, Instance& instance) {
  const uint32_t slot = code.slot;
  const uint32_t field = code.field;
  const uint64_t first = instance[code.args[0]];
  switch (code.op) {
    case Op::Scalar: return operands_.scalar(slot, field);
    case Op::Position: return instance.position[field];
    case Op::SpaceExtent: return operands_.space().extents[field];
    case Op::InputPosition: return operands_.own_element(slot, instance.position)[field];
    case Op::Extent: return operands_[slot].shape.extents[field];
    case Op::ThreadId: return instance.member;
    case Op::Read:
      return operands_.load(slot, field, operands_.own_element(slot, instance.position));
    case Op::Write: operands_.store(slot, field, instance.position, first); return 0;
    case Op::Gather:
    case Op::ScatterRead: return operands_.load(slot, field, operands_.subscripted(code, instance));
    case Op::Scatter:
      operands_.store(slot, field, operands_.subscripted(code, instance), first);
      return 0;
    case Op::ScatterAtomic: {
      const Position element = operands_.subscripted(code, instance);
      const uint64_t old = operands_.load(slot, field, element);
      operands_.store(slot, field, element, atomically_updated(old, code, instance));
      return old;
    }
    case Op::ArrayLoad: return array_element(code, instance);
    case Op::ArrayStore: array_place(code, instance) = instance[code.args[1]]; return 0;
    case Op::ArrayAtomic: {
      uint64_t& element = array_place(code, instance);
      return std::exchange(element, atomically_updated(element, code, instance));
    }
    case Op::Fence: return 0;  // every store is visible at once
    default:
      throw std::logic_error(fmt::format("kernel '{}' is not one instance: it uses {}",
                                         kernel_->name, ir::info(code.op).name));
  }
}

uint64_t Interpreter::array_element(const Code& code, const Instance& instance) const {
  const bool is_private = kernel_->arrays[code.slot].space == ir::Space::Private;
  return (is_private ? instance.arrays : arrays_)[code.slot].at(instance[code.args[0]]);
}

uint64_t& Interpreter::array_place(const Code& code, Instance& instance) {
  const bool is_private = kernel_->arrays[code.slot].space == ir::Space::Private;
  return (is_private ? instance.arrays : arrays_)[code.slot].at(instance[code.args[0]]);
}

}  // namespace freshet::backend::check
