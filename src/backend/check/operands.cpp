#include "backend/check/operands.h"

#include <algorithm>
#include <bit>
#include <cstring>

#include "backend/host/memory.h"
#include "ir/evaluate.h"

namespace freshet::backend::check {
namespace {

static_assert(std::endian::native == std::endian::little, "scalars are the low bytes of registers");

uint64_t bits_at(const std::byte* place, ir::Type type) {
  uint64_t bits = 0;
  std::memcpy(&bits, place, ir::size_of(type));
  return bits;
}

}  // namespace

uint64_t Operands::scalar(uint32_t slot, uint32_t field) const {
  const ir::Param& param = kernel_->params[slot];
  const auto [type, offset] = param.layout.fields[field];
  return bits_at(step_->scalars + param.binding + offset, type);
}

// An input is stretched or thinned to fit the space, with their slowest axes lined up.
Position Operands::own_element(uint32_t slot, const Position& position) const {
  const plan::Shape& input = (*this)[slot].shape;
  if (kernel_->params[slot].role != ir::Role::Input || input == space()) return position;
  Position element{};
  for (uint32_t from_slowest = 1; from_slowest <= std::min(input.rank, space().rank);
       from_slowest++) {
    const uint32_t own = input.rank - from_slowest;
    const uint32_t outer = space().rank - from_slowest;
    element[own] = uint64_t{position[outer]} * input.extents[own] / space().extents[outer];
  }
  return element;
}

Position Operands::subscripted(const Code& code, const Instance& instance) const {
  const plan::Extents& extents = (*this)[code.slot].shape.extents;
  Position element{};
  for (size_t axis = 0; const ir::Value index : code.subscripts()) {
    element[axis] =
        std::clamp<int64_t>(ir::as_integer(index.type, instance[index]), 0, extents[axis] - 1);
    axis++;
  }
  return element;
}

std::byte* Operands::locate(uint32_t slot, uint32_t field, const Position& element) const {
  const ir::Layout& layout = kernel_->params[slot].layout;
  const plan::Operand& box = (*this)[slot];
  uint64_t number = element[ir::kMaxRank - 1];
  for (size_t axis = ir::kMaxRank - 1; axis-- > 0;) {
    number = number * box.enclosing[axis] + element[axis];
  }
  return host::pointer_to(box.first) + number * layout.size + layout.fields[field].offset;
}

uint64_t Operands::load(uint32_t slot, uint32_t field, const Position& element) const {
  return bits_at(locate(slot, field, element), kernel_->params[slot].layout.fields[field].type);
}

void Operands::store(uint32_t slot, uint32_t field, const Position& element, uint64_t bits) const {
  const ir::Type type = kernel_->params[slot].layout.fields[field].type;
  std::memcpy(locate(slot, field, element), &bits, ir::size_of(type));
}

}  // namespace freshet::backend::check
