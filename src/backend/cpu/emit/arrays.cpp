#include "backend/cpu/emit/arrays.h"

#include <fmt/format.h>

namespace freshet::backend::cpu {
namespace {

// In an array a Bool takes one byte.
Form cell_form(const ir::Array& array) {
  return array.type == ir::Type::Bool ? kByte : form_of(array.type);
}

}  // namespace

Arrays::Arrays(const Gang& gang, const TileReader& tile, const ir::Kernel& kernel,
               const Blueprint& blueprint)
    : gang_(gang), arrays_(kernel.arrays) {
  Assembler& code = gang.code;
  for (size_t slot = 0; slot < arrays_.size(); slot++) {
    const ir::Array& array = arrays_[slot];
    if (array.space == ir::Space::Constant) {
      bases_.push_back(
          code.constant_table(fmt::format("table{}", slot), cell_form(array), array.contents));
    } else if (const std::optional<uint64_t> offset = blueprint.array_offsets[slot]) {
      bases_.push_back(code.advance(tile.arrays(), *offset));
    } else {
      bases_.push_back(code.stack_memory(gang_bytes(array, gang.lanes)));
    }
  }
}

// Only active lanes are promised to have an index in range.
Reg Arrays::bounded(uint32_t slot, const Reg& index) const {
  return gang_.code.intrinsic("umin", {index, constant(index.form, arrays_[slot].length - 1)});
}

Reg Arrays::own_cells(const Reg& index) const {
  return gang_.ramp(gang_.code.op("mul", index, gang_.lanes));
}

Reg Arrays::side_by_side(uint32_t slot, const Reg& index) const {
  return gang_.code.element_at(bases_[slot], index, gang_.lanes * ir::size_of(arrays_[slot].type));
}

Selection Arrays::select(uint32_t slot, const Lanes& index) const {
  const ir::Array& array = arrays_[slot];
  const ir::Layout cell = ir::Layout::of(array.type == ir::Type::Bool ? ir::Type::U8 : array.type);
  const TableView table{
      cell, bases_[slot], {int_constant(array.length)}, {long_constant(cell.size)}};
  return {gang_, table, {{.type = ir::Type::U32}}, {&index, 1}};
}

Cells Arrays::cells(uint32_t slot) const {
  const uint32_t size = ir::size_of(arrays_[slot].type);
  const bool is_common = arrays_[slot].space == ir::Space::Constant;
  const uint64_t pitch = is_common ? size : size * gang_.lanes;
  return {[=, this](const Reg& lane) {
            return is_common ? bases_[slot] : gang_.code.element_at(bases_[slot], lane, size);
          },
          [=](uint32_t index) { return index * pitch; }};
}

Reg Arrays::load(uint32_t slot, const Lanes& index) const {
  Assembler& code = gang_.code;
  const ir::Array& array = arrays_[slot];
  const Form cell = cell_form(array);
  const uint32_t size = ir::size_of(array.type);
  const bool is_constant = array.space == ir::Space::Constant;
  const Reg at = bounded(slot, index.value);
  Reg value;
  if (array.space == ir::Space::Shared) {
    Selection selection = select(slot, index);
    selection.find();
    value = selection.load(0);
  } else if (at.is_vector()) {
    value = load_lanes(gang_, cell, bases_[slot], is_constant ? at : own_cells(at), size);
  } else if (is_constant) {
    value = code.load(cell, code.element_at(bases_[slot], at, size));
  } else {
    value = code.load(cell.with_lanes(gang_.lanes), side_by_side(slot, at));
  }
  // LLVM could otherwise drop the clamp on an index that was read before it was stored.
  value = code.op("freeze", value);
  if (array.type != ir::Type::Bool) return value;
  return gang_.boolean(code.compare("ne", value, constant(value.form, 0)));
}

void Arrays::store(uint32_t slot, const Lanes& index, const Reg& value, const Reg& mask) const {
  Assembler& code = gang_.code;
  const ir::Array& array = arrays_[slot];
  const Reg cells = code.cast("trunc", value, cell_form(array));
  if (array.space == ir::Space::Shared) return select(slot, index).store({cells}, mask);
  const Reg at = bounded(slot, index.value);
  if (!at.is_vector()) {
    const Reg place = side_by_side(slot, at);
    const Reg old = code.op("freeze", code.load(cells.form.with_lanes(gang_.lanes), place));
    code.store(code.select(gang_.truth(mask), cells, old), place);
    return;
  }
  const Gang::Spilled places = gang_.spill(own_cells(at));
  const Gang::Spilled values = gang_.spill(cells);
  gang_.for_each_active_lane(mask, [&](const Reg& lane) {
    const Reg place =
        code.element_at(bases_[slot], gang_.lane_of(places, lane), ir::size_of(array.type));
    code.store(gang_.lane_of(values, lane), place);
  });
}

}  // namespace freshet::backend::cpu
