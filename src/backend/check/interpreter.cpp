#include "backend/check/interpreter.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cstring>
#include <stdexcept>

#include "backend/host/memory.h"
#include "ir/evaluate.h"

namespace freshet::backend::check {
namespace {

using ir::Op;

static_assert(std::endian::native == std::endian::little, "scalars are the low bytes of registers");

// One for each bit of a count of instances, and the newest.
constexpr size_t kMaxPartials = 65;

template <class Visit>
void for_each_position(const plan::Extents& extents, const Visit& visit) {
  for (uint32_t w = 0; w < extents[3]; w++) {
    for (uint32_t z = 0; z < extents[2]; z++) {
      for (uint32_t y = 0; y < extents[1]; y++) {
        for (uint32_t x = 0; x < extents[0]; x++) visit(plan::Extents{x, y, z, w});
      }
    }
  }
}

uint64_t bits_at(const std::byte* place, ir::Type type) {
  uint64_t bits = 0;
  std::memcpy(&bits, place, ir::size_of(type));
  return bits;
}

}  // namespace

Interpreter::Interpreter(std::shared_ptr<const ir::Kernel> kernel)
    : kernel_(std::move(kernel)), bytecode_(flatten(*kernel_)), registers_(bytecode_.registers) {
  for (const ir::Array& array : kernel_->arrays) {
    arrays_.emplace_back(array.contents).resize(array.length);
  }
  partials_.reserve(kMaxPartials * bytecode_.combine.yields.size());
}

void Interpreter::run(const plan::Step& step) {
  step_ = &step;
  if (kernel_->reduction) return reduce();
  for_each_position(step.space.extents, [&](const Position& position) {
    position_ = position;
    perform(bytecode_.body);
  });
}

// Neighbours are folded in pairs, then pairs of pairs, so rounding errors grow as log n.
void Interpreter::reduce() {
  const uint32_t target = kernel_->reduction->target;
  const plan::Extents& results = operand(target).shape.extents;
  const size_t fields = bytecode_.combine.yields.size();
  plan::Extents block;
  for (size_t axis = 0; axis < ir::kMaxRank; axis++) {
    block[axis] = step_->space.extents[axis] / results[axis];
  }
  for_each_position(results, [&](const Position& result) {
    partials_.clear();
    uint64_t count = 0;
    for_each_position(block, [&](const Position& inner) {
      for (size_t axis = 0; axis < ir::kMaxRank; axis++) {
        position_[axis] = result[axis] * block[axis] + inner[axis];
      }
      push_instance();
      for (int pairs = std::countr_zero(++count); pairs > 0; pairs--) fold_last_two();
    });
    while (partials_.size() > fields) fold_last_two();
    for (size_t field = 0; field < fields; field++) store(target, field, result, partials_[field]);
  });
}

void Interpreter::push_instance() {
  perform(bytecode_.body);
  for (const Register field : bytecode_.body.yields) partials_.push_back(registers_[field]);
}

void Interpreter::fold_last_two() {
  const Routine& combine = bytecode_.combine;
  const size_t first = partials_.size() - combine.params.size();
  for (size_t i = 0; i < combine.params.size(); i++) {
    registers_[combine.params[i]] = partials_[first + i];
  }
  partials_.resize(first);
  perform(combine);
  for (const Register field : combine.yields) partials_.push_back(registers_[field]);
}

void Interpreter::perform(const Routine& routine) {
  uint64_t* const values = registers_.data();
  for (size_t next = 0; next < routine.codes.size();) {
    const Code& code = routine.codes[next++];
    const uint64_t first = values[code.args[0].id];
    switch (code.kind) {
      case Kind::Compute:
        values[code.result] = ir::evaluate(code.op, code.type, code.args[0].type, first,
                                           values[code.args[1].id], values[code.args[2].id]);
        break;
      case Kind::Access: access(code); break;
      case Kind::Move: values[code.result] = first; break;
      case Kind::Jump: next = code.slot; break;
      case Kind::JumpUnless: next = first != 0 ? next : code.slot; break;
    }
  }
}

void Interpreter::access(const Code& code) {
  uint64_t& result = registers_[code.result];
  const uint64_t first = registers_[code.args[0].id];
  switch (code.op) {
    case Op::Scalar: {
      const ir::Param& param = kernel_->params[code.slot];
      const uint32_t offset = param.binding + param.layout.fields[code.field].offset;
      result = bits_at(step_->scalars + offset, code.type);
      break;
    }
    case Op::Position: result = position_[code.field]; break;
    case Op::SpaceExtent: result = step_->space.extents[code.field]; break;
    case Op::InputPosition: result = input_position(code.slot)[code.field]; break;
    case Op::Extent: result = operand(code.slot).shape.extents[code.field]; break;
    case Op::Read: result = load(code.slot, code.field, input_position(code.slot)); break;
    case Op::Write: store(code.slot, code.field, position_, first); break;
    case Op::Gather:
    case Op::ScatterRead: result = load(code.slot, code.field, subscripts(code, 0)); break;
    case Op::Scatter: store(code.slot, code.field, subscripts(code, 1), first); break;
    case Op::ArrayLoad: result = array_element(code); break;
    case Op::ArrayStore: array_element(code) = registers_[code.args[1].id]; break;
    default:
      throw std::logic_error(fmt::format("kernel '{}' is not one instance: it uses {}",
                                         kernel_->name, ir::info(code.op).name));
  }
}

const plan::Operand& Interpreter::operand(uint32_t slot) const {
  return step_->operands[kernel_->params[slot].binding];
}

// An input is stretched or thinned to fit the space, with their slowest axes lined up.
Interpreter::Position Interpreter::input_position(uint32_t slot) const {
  const plan::Shape& input = operand(slot).shape;
  const plan::Shape& space = step_->space;
  if (kernel_->params[slot].role != ir::Role::Input || input == space) return position_;
  Position position{};
  for (uint32_t from_slowest = 1; from_slowest <= std::min(input.rank, space.rank);
       from_slowest++) {
    const uint32_t own = input.rank - from_slowest;
    const uint32_t outer = space.rank - from_slowest;
    position[own] = uint64_t{position_[outer]} * input.extents[own] / space.extents[outer];
  }
  return position;
}

Interpreter::Position Interpreter::subscripts(const Code& code, size_t first_arg) const {
  const plan::Extents& extents = operand(code.slot).shape.extents;
  Position position{};
  for (size_t axis = 0; first_arg + axis < code.arg_count; axis++) {
    const ir::Value index = code.args[first_arg + axis];
    position[axis] =
        std::clamp<int64_t>(ir::as_integer(index.type, registers_[index.id]), 0, extents[axis] - 1);
  }
  return position;
}

uint64_t& Interpreter::array_element(const Code& code) {
  return arrays_[code.slot].at(registers_[code.args[0].id]);
}

uint64_t Interpreter::load(uint32_t slot, uint32_t field, const Position& position) const {
  return bits_at(locate(slot, field, position), kernel_->params[slot].layout.fields[field].type);
}

void Interpreter::store(uint32_t slot, uint32_t field, const Position& position,
                        uint64_t bits) const {
  const ir::Type type = kernel_->params[slot].layout.fields[field].type;
  std::memcpy(locate(slot, field, position), &bits, ir::size_of(type));
}

std::byte* Interpreter::locate(uint32_t slot, uint32_t field, const Position& position) const {
  const ir::Layout& layout = kernel_->params[slot].layout;
  const plan::Operand& box = operand(slot);
  uint64_t element = position[ir::kMaxRank - 1];
  for (size_t axis = ir::kMaxRank - 1; axis-- > 0;) {
    element = element * box.enclosing[axis] + position[axis];
  }
  return host::pointer_to(box.first) + element * layout.size + layout.fields[field].offset;
}

}  // namespace freshet::backend::check
