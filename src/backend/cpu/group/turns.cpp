#include "backend/cpu/group/turns.h"

#include <bit>

#include "backend/cpu/group/exchanges.h"

namespace freshet::backend::cpu {

using ir::Op;
using ir::Type;

TurnRewriter::TurnRewriter(const ir::Kernel& kernel, ir::Builder& builder,
                           const GroupLayout& layout)
    : Rewriter(kernel, builder),
      layout_(layout),
      turns_((kernel.group_size + layout.lanes - 1) / layout.lanes),
      definitions_(ir::definitions(kernel)),
      lane_(builder.emit({.op = Op::ThreadId}, Type::U32)) {
  for (ir::Array& array : builder.kernel().arrays) {
    if (array.space == ir::Space::Private) array.length *= turns_;
  }
}

void TurnRewriter::for_each_turn(const std::function<void()>& body) {
  ir::Builder& b = builder();
  const ir::Value lanes = b.integer(Type::U32, layout_.lanes);
  b.loop({b.integer(Type::I32, 0)}, [&](const ir::Values& carried) {
    turn_ = carried[0];
    first_id_ = b.mul(b.convert(Type::U32, turn_), lanes);
    body();
    b.exit(b.apply(Op::Le, {group_members(b), b.add(first_id_, lanes)}), {});
    return ir::Values{b.add(turn_, b.integer(Type::I32, 1))};
  });
}

ir::Value TurnRewriter::is_member() {
  if (layout_.is_aligned) return {};
  return builder().less(count_from(first_id_), group_members(builder()));
}

uint32_t TurnRewriter::new_cell(Type type) { return builder().kernel().add_array({type, turns_}); }

ir::Values TurnRewriter::rewrite(const ir::Instr& instr) {
  ir::Builder& b = builder();
  if (instr.op == Op::ThreadId) return {count_from(first_id_)};
  if (instr.op == Op::Position) return {position(instr.field)};
  if ((instr.op == Op::ArrayLoad || instr.op == Op::ArrayStore) &&
      source().arrays[instr.slot].space == ir::Space::Private) {
    const ir::Value length = b.integer(Type::I32, source().arrays[instr.slot].length);
    const ir::Value index = b.add(b.mul(turn_, length), mapped(instr.args[0]));
    if (instr.op == Op::ArrayLoad) return {b.array_load(instr.slot, index)};
    b.array_store(instr.slot, index, mapped(instr.args[1]));
    return {};
  }
  if (const ir::Value simpler = from_start(instr)) return {simpler};
  return copy(instr, instr.slot);
}

// Adds the id to the group's origin, carrying from each axis into the next.
ir::Value TurnRewriter::position(uint32_t axis) {
  ir::Builder& b = builder();
  if (axis >= layout_.rank) return b.integer(Type::I32, 0);
  const auto wide = [&](ir::Value value) {
    return layout_.is_long && layout_.rank > 1 ? b.convert(Type::U64, value) : value;
  };
  const auto extent = [&](uint32_t along) {
    return wide(b.convert(Type::U32, b.space_extent(along)));
  };
  ir::Value sum =
      b.add(wide(group_origin(b, 0)), wide(layout_.is_aligned ? first_id_ : count_from(first_id_)));
  for (uint32_t faster = 0; faster < axis; faster++) {
    sum = b.add(wide(group_origin(b, faster + 1)), b.apply(Op::Div, {sum, extent(faster)}));
  }
  if (axis + 1 < layout_.rank) sum = b.apply(Op::Rem, {sum, extent(axis)});
  sum = b.convert(Type::I32, sum);
  return axis == 0 && layout_.is_aligned ? count_from(sum) : sum;
}

ir::Value TurnRewriter::count_from(ir::Value start) {
  const ir::Value counting = builder().add(start, builder().convert(start.type, lane_));
  starts_[counting.id] = start;
  return counting;
}

// Tiles are found as id / 16 and id % 16. When the divisor is a multiple of the lanes, they all
// get the same quotient, and the remainders count up.
ir::Value TurnRewriter::from_start(const ir::Instr& instr) {
  if (!ir::is_pure(instr.op) || instr.args.empty()) return {};
  const auto start = starts_.find(mapped(instr.args[0]).id);
  if (start == starts_.end()) return {};
  const Type type = instr.result().type;
  if (instr.op == Op::Convert && (type == Type::I32 || type == Type::U32)) {
    return count_from(builder().convert(type, start->second));
  }
  const ir::Instr* right = instr.args.size() == 2 ? definitions_[instr.args[1].id] : nullptr;
  if (right == nullptr || right->op != Op::Const || right->bits > INT32_MAX) return {};
  const auto apply_to_start = [&] {
    return builder().apply(instr.op, {start->second, mapped(instr.args[1])});
  };
  const bool moves_by_turns = instr.op == Op::Xor && right->bits % layout_.lanes == 0;
  if (moves_by_turns) return count_from(apply_to_start());
  uint64_t divisor = 0;
  if (instr.op == Op::Div || instr.op == Op::Rem) divisor = right->bits;
  if (instr.op == Op::Shr) divisor = uint64_t{1} << right->bits % 32;
  if (instr.op == Op::And && std::has_single_bit(right->bits + 1)) divisor = right->bits + 1;
  if (divisor == 0 || divisor % layout_.lanes != 0) return {};
  const ir::Value result = apply_to_start();
  return instr.op == Op::Div || instr.op == Op::Shr ? result : count_from(result);
}

}  // namespace freshet::backend::cpu
