#include "backend/gpu/schedule/resident/private_copies.h"

#include <algorithm>

#include "ir/passes/privatise.h"
#include "ir/rewriter.h"

namespace freshet::backend::gpu::schedule::resident {
namespace {

using ir::Instr;
using ir::Op;
using ir::Type;
using ir::Value;
using ir::Values;

// Both are U32, and the copy may be any number.
Value place_of(ir::Builder& b, Room room, Value cell, Value copy) {
  const auto number = [&](uint32_t value) { return b.integer(Type::U32, value); };
  if (room.is_skewed()) cell = b.add(cell, b.apply(Op::Div, {cell, number(kBanks)}));
  const Value own = b.apply(Op::And, {copy, number(room.copies() - 1)});
  return b.convert(Type::I32, b.add(b.mul(cell, number(room.copies())), own));
}

Value extent_of(ThreadFrame& frame, uint32_t slot, uint32_t axis) {
  return frame.argument(
      {Quantity::Kind::Extent, Type::U32, frame.source().params[slot].binding, axis});
}

void for_each_below(ThreadFrame& frame, Value end, const std::function<void(Value)>& step) {
  frame.count(frame.thread(Type::U32), end, frame.integer(Type::U32, frame.group_size()), step);
}

}  // namespace

PrivateCopies::PrivateCopies(const ir::Kernel& source, std::span<const ir::Tally> tallies,
                             const Residence& residence)
    : kernel_(ir::without_code(source)) {
  kernel_.group_size = residence.group_size();
  std::vector<uint32_t> slots;
  for (size_t i = 0; i < tallies.size(); i++) {
    const auto& [slot, kinds, updates] = tallies[i];
    const Room room = residence.rooms[i];
    if (!room) continue;
    slots.push_back(slot);
    for (uint32_t field = 0; field < kinds.size(); field++) {
      if (!kinds[field]) continue;
      const Type type = source.params[slot].layout.fields[field].type;
      columns_.push_back({slot, field, *kinds[field], room,
                          kernel_.add_array({type, room.length(), ir::Space::Shared})});
    }
  }
  ir::Builder builder(kernel_);
  ir::privatise(source, builder, slots, [&](const Instr& access, Value cell, Value value) {
    const Column& column = *std::ranges::find_if(columns_, [&](const Column& each) {
      return each.slot == access.slot && each.field == access.field;
    });
    const Value thread = builder.emit({.op = Op::ThreadId}, Type::U32);
    builder.emit({.op = Op::ArrayAtomic,
                  .slot = column.array,
                  .bits = access.bits,
                  .args = {place_of(builder, column.room, cell, thread), value}});
  });
}

void PrivateCopies::clear(ThreadFrame& frame) const {
  for (const Column& column : columns_) {
    const ir::Array& array = kernel_.arrays[column.array];
    const Value identity = frame.constant(array.type, identity_of(column.kind, array.type));
    for_each_below(frame, frame.integer(Type::U32, array.length), [&](Value place) {
      frame.array_store(column.array, frame.convert(Type::I32, place), identity);
    });
  }
}

void PrivateCopies::fold_into_tallies(ThreadFrame& frame) const {
  if (!columns_.empty()) frame.emit({.op = Op::Barrier});
  for (const Column& column : columns_) {
    Value cells = extent_of(frame, column.slot, 0);
    for (uint32_t axis = 1; axis < kernel_.params[column.slot].rank; axis++)
      cells = frame.mul(cells, extent_of(frame, column.slot, axis));
    for_each_below(frame, cells, [&](Value cell) { fold_cell(frame, column, cell); });
  }
}

// Each thread starts at another copy, and so at another bank.
void PrivateCopies::fold_cell(ThreadFrame& frame, const Column& column, Value cell) const {
  const ir::Param& param = kernel_.params[column.slot];
  const Type type = param.layout.fields[column.field].type;
  const Value identity = frame.constant(type, identity_of(column.kind, type));
  const Value total =
      frame.loop({frame.integer(Type::U32, 0), identity}, [&](const Values& carried) {
        frame.exit(frame.with(Op::Eq, carried[0], column.room.copies()), {carried[1]});
        const Value place = place_of(frame, column.room, cell, frame.add(cell, carried[0]));
        const Value part = frame.array_load(column.array, place);
        return Values{frame.with(Op::Add, carried[0], 1),
                      frame.apply(op_of(column.kind), {carried[1], part})};
      })[0];

  const Type bits = size_of(type) == 8 ? Type::U64 : Type::U32;
  frame.when(frame.apply(Op::Ne, {frame.bitcast(bits, total), frame.bitcast(bits, identity)}), [&] {
    Values coordinates = {cell};
    for (uint32_t axis = 0; axis + 1 < param.rank; axis++) {
      const Values operands = {coordinates.back(), extent_of(frame, column.slot, axis)};
      coordinates.back() = frame.apply(Op::Rem, operands);
      coordinates.push_back(frame.apply(Op::Div, operands));
    }
    const Run element = frame.element_at(column.slot, coordinates);
    frame.emit(
        {.op = Op::Atomic,
         .slot = element.buffer,
         .bits = static_cast<uint64_t>(column.kind),
         .args = {frame.with(Op::Add, element.address, param.layout.fields[column.field].offset),
                  total}});
  });
}

}  // namespace freshet::backend::gpu::schedule::resident
