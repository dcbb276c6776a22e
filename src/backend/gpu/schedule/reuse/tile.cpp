#include "backend/gpu/schedule/reuse/tile.h"

namespace freshet::backend::gpu::schedule::reuse {
namespace {

using ir::Instr;
using ir::Op;
using ir::Type;
using ir::Value;
using ir::Values;

Coordinates origin_of(ThreadFrame& frame, const Blocking& blocking) {
  const Type type = frame.index_type();
  const auto tiles_along = [&](uint32_t axis) {
    if (axis >= kTileRank) return frame.space_size(axis);
    const Quantity size{Quantity::Kind::Constant, type, blocking.tile(axis)};
    const Quantity slack{Quantity::Kind::Constant, type, blocking.tile(axis) - 1};
    return computed(Op::Div, type,
                    {computed(Op::Add, type, {frame.space_size(axis), slack}), size});
  };
  Coordinates origin = frame.unravel(frame.group(type), tiles_along);
  for (uint32_t axis = 0; axis < ir::kMaxRank; axis++) {
    const uint32_t size = axis < kTileRank ? blocking.tile(axis) : 1;
    origin[axis] = frame.convert(Type::I32, frame.with(Op::Mul, origin[axis], size));
  }
  return origin;
}

// Where runs are read from shared memory, pairs of threads lie across x. Each thread then has a
// close neighbour in its row and another in its column, which halves the passes of a wide read.
std::array<Value, kTileRank> start_of(ThreadFrame& frame, const Blocking& blocking) {
  const uint32_t across =
      blocking.depth > 0 && blocking.run[0] > 1 && blocking.lanes[1] > 1 ? 2 : 1;
  const Value thread = frame.thread(Type::U32);
  const Value rest = frame.with(Op::Div, thread, across);
  const Value x = frame.with(Op::Rem, rest, blocking.lanes[0]);
  const Value band = frame.with(Op::Mul, frame.with(Op::Div, rest, blocking.lanes[0]), across);
  const Value y = frame.add(band, frame.with(Op::Rem, thread, across));
  return {frame.convert(Type::I32, frame.with(Op::Mul, x, blocking.run[0])),
          frame.convert(Type::I32, frame.with(Op::Mul, y, blocking.run[1]))};
}

}  // namespace

Tile::Tile(ThreadFrame& owner, const Blocking& chosen)
    : frame(owner),
      blocking(chosen),
      analysis(frame),
      sharing(frame.source()),
      numbering(frame),
      origin(origin_of(frame, blocking)),
      start(start_of(frame, blocking)) {}

Coordinates Tile::position_at(Value x, Value y) {
  Coordinates position = origin;
  position[0] = numbering.make({.op = Op::Add, .args = {origin[0], x}}, Type::I32);
  position[1] = numbering.make({.op = Op::Add, .args = {origin[1], y}}, Type::I32);
  return position;
}

Value Tile::space_extent(uint32_t axis) {
  return frame.convert(Type::I32, frame.argument(frame.space_size(axis)));
}

Values Cell::rewrite(const Instr& instr) {
  switch (instr.op) {
    case Op::Position:
    case Op::InputPosition: return {position_[instr.field]};
    case Op::Gather: return {element(instr)[instr.field]};
    case Op::Read:
    case Op::Write: return Instance::rewrite(instr);
    default: break;
  }
  const Instr twin{instr.op, instr.slot, instr.field, instr.bits, mapped(instr.args)};
  return tile_.numbering.share(twin, instr.result().type, [&] { return Instance::rewrite(instr); });
}

Values Cell::element(const Instr& gather) {
  const Instr whole{.op = Op::Gather, .slot = gather.slot, .args = mapped(gather.args)};
  return tile_.numbering.share(whole, Type::Bool, [&] {
    const std::vector<bool>& fields = tile_.sharing.fields_gathered(gather.slot);
    return load(tile_.frame, indexed_element(gather), fields).front();
  });
}

Value Cell::is_inside(ir::Axes axes) {
  ThreadFrame& frame = tile_.frame;
  Value inside = frame.boolean(true);
  for (uint32_t axis = 0; axis < kTileRank; axis++) {
    if ((axes >> axis & 1) == 0) continue;
    inside = frame.apply(Op::And, {inside, frame.less(position_[axis], tile_.space_extent(axis))});
  }
  return inside;
}

Value Probe::evaluate(Value value) {
  if (cell_.mapped(value)) return cell_.mapped(value);
  if (!loop_.defines(value) && tile_.sharing.axes(value) == 0) {
    cell_.set(value, model_.mapped(value));
  } else if (const ir::Induction* induction = loop_.induction(value)) {
    const auto make = [&](Op op, Values args) {
      return tile_.numbering.make({.op = op, .args = std::move(args)}, value.type);
    };
    const Value advance = make(Op::Mul, {make(Op::Convert, {trip_}), evaluate(induction->step)});
    cell_.set(value, make(Op::Add, {evaluate(induction->first), advance}));
  } else {
    const Instr& origin = *tile_.sharing.definition(value);
    for (Value arg : origin.args) evaluate(arg);
    cell_.run(origin);
  }
  return cell_.mapped(value);
}

Values Probe::element(const Instr& gather) {
  for (Value index : gather.args) evaluate(index);
  return cell_.element(gather);
}

Run Probe::place_of(const Instr& gather) {
  for (Value index : gather.args) evaluate(index);
  return cell_.indexed_element(gather);
}

}  // namespace freshet::backend::gpu::schedule::reuse
