#include "backend/gpu/schedule/sweep/spaced.h"

#include <map>

namespace freshet::backend::gpu::schedule::sweep {

using ir::Op;
using ir::Value;
using ir::Values;

bool SpacedOperand::has_whole_blocks(uint32_t axis) const {
  return axis < cover_.spread_axes() && cover_.blocking.cells[axis] % spacing_.steps[axis] == 0;
}

Value SpacedOperand::extent(uint32_t axis) {
  const uint32_t operand = frame_.source().params[param_].binding;
  return frame_.argument({Quantity::Kind::Extent, ir::Type::U32, operand, axis});
}

std::vector<Values> SpacedOperand::load(std::span<const Spot> spots, bool is_unbroken,
                                        const std::function<InstanceSite(const Spot&)>& site_of,
                                        const std::vector<bool>& wanted) {
  std::map<Spot, Values> loaded;
  std::vector<Values> elements;
  for (Spot spot : spots) {
    for (uint32_t axis = 0; axis < cover_.rank; axis++) {
      if (is_unbroken && has_whole_blocks(axis)) spot[axis] -= spot[axis] % spacing_.steps[axis];
    }
    Values& fields = loaded[spot];
    if (fields.empty()) {
      const InstanceSite site = site_of(spot);
      Values indices;
      for (uint32_t axis = 0; axis < cover_.rank; axis++) {
        const Value block = frame_.with(Op::Div, site.position[axis], spacing_.steps[axis]);
        indices.push_back(frame_.apply(Op::Min, {block, frame_.with(Op::Sub, extent(axis), 1)}));
      }
      fields = schedule::load(frame_, frame_.element_at(param_, indices), wanted).front();
    }
    elements.push_back(fields);
  }
  return elements;
}

void SpacedOperand::store(Spot first, Values position, Value owns,
                          std::span<const Values> elements) {
  for (const Values& fields : elements) {
    bool can_start_block = true;
    Value stores = owns;
    Values indices;
    for (uint32_t axis = 0; axis < cover_.rank; axis++) {
      const uint32_t step = spacing_.steps[axis];
      indices.push_back(frame_.with(Op::Div, position[axis], step));
      stores = frame_.apply(Op::And, {stores, frame_.less(indices.back(), extent(axis))});
      if (has_whole_blocks(axis)) {
        can_start_block &= first[axis] % step == 0;
      } else {
        const Value starts = frame_.with(Op::Eq, frame_.with(Op::Rem, position[axis], step), 0);
        stores = frame_.apply(Op::And, {stores, starts});
      }
    }
    if (can_start_block) {
      const Run element = frame_.element_at(param_, indices);
      frame_.when(stores, [&] { schedule::store(frame_, element, {&fields, 1}); });
    }
    first[0]++;
    position[0] = frame_.with(Op::Add, position[0], 1);
  }
}

}  // namespace freshet::backend::gpu::schedule::sweep
