#include "backend/gpu/schedule/total/spots.h"

namespace freshet::backend::gpu::schedule::total {

using ir::Op;
using ir::Type;
using ir::Value;

Spots::Spots(ThreadFrame& frame, const Tiles& tiles)
    : frame_(frame), grain_(tiles.is_packed ? static_cast<int32_t>(tiles.run_length) : 1) {
  for (const ir::Instr& instr : frame.source().body.instrs) {
    const ir::Offset offset = ir::Offset::of(instr);
    for (uint32_t axis = 0; axis < ir::kMaxStencilRank && instr.op == Op::Neighbour; axis++) {
      wraps_[axis] |= offset.steps[axis] != 0 && offset.wraps[axis];
    }
  }
}

void Spots::move_to(const Coordinates& first) {
  for (uint32_t axis = 0; axis < ir::kMaxRank; axis++) {
    first_[axis] = frame_.convert(Type::I32, first[axis]);
  }
  positions_.clear();
}

Value Spots::extent(uint32_t axis) {
  return frame_.argument({Quantity::Kind::SpaceExtent, Type::I32, 0, axis});
}

Value Spots::is_inside(Value position, uint32_t axis) {
  return frame_.less(frame_.bitcast(Type::U32, position), frame_.bitcast(Type::U32, extent(axis)));
}

Value Spots::exists(const Spot& spot) {
  const auto along = [&](uint32_t axis) {
    return is_inside(frame_.with(Op::Add, first_[axis], spot[axis]), axis);
  };
  return frame_.apply(Op::And, {along(0), along(1)});
}

// No halo is longer than its axis, so wrapping once is enough for the spots that matter.
Value Spots::position(uint32_t axis, int32_t distance) {
  if (axis >= frame_.variant().rank) return frame_.integer(Type::I32, 0);
  const int32_t grain = axis == 0 ? grain_ : 1;
  if (const int32_t rest = distance & (grain - 1); rest != 0)
    return frame_.with(Op::Add, position(axis, distance - rest), rest);
  Value& known = positions_[{axis, distance}];
  if (known) return known;
  const Value size = extent(axis);
  Value place = frame_.with(Op::Add, first_[axis], distance);
  if (wraps_[axis]) {
    place = frame_.select(frame_.with(Op::Lt, place, 0), frame_.add(place, size),
                          frame_.select(frame_.less(place, size), place, frame_.sub(place, size)));
  }
  place = frame_.apply(Op::Min, {place, frame_.with(Op::Sub, size, grain)});
  return known = frame_.with(Op::Max, place, 0);
}

InstanceSite Spots::site(const Spot& spot) {
  InstanceSite site;
  site.position.back() = frame_.convert(Type::U32, first_.back());
  for (uint32_t axis = 0; axis < ir::kMaxStencilRank; axis++) {
    site.position[axis] = frame_.convert(Type::U32, position(axis, spot[axis]));
  }
  return site;
}

Value Spots::look(const Spot& from, ir::Offset offset, bool is_pointwise,
                  const std::function<Value(const Spot&)>& fetch) {
  Spot to = from;
  for (uint32_t axis = 0; axis < ir::kMaxStencilRank; axis++) {
    const int8_t step = offset.steps[axis];
    if (axis >= frame_.variant().rank) continue;
    to[axis] += step;
    const int32_t grain = axis == 0 ? grain_ : 1;
    const bool is_in_run = (from[axis] & -grain) == (to[axis] & -grain);
    // Then a spot outside stands for the last one, and has its value.
    const bool is_clamped = is_pointwise && grain == 1 && !wraps_[axis];
    if (is_in_run || offset.wraps[axis] || is_clamped) continue;
    ir::Offset nearer = offset;
    nearer.steps[axis] = static_cast<int8_t>(step < 0 ? step + 1 : step - 1);
    offset.wraps[axis] = true;
    const Value stays = is_inside(frame_.with(Op::Add, position(axis, from[axis]), step), axis);
    const Value far = look(from, offset, is_pointwise, fetch);
    return frame_.select(stays, far, look(from, nearer, is_pointwise, fetch));
  }
  return fetch(to);
}

}  // namespace freshet::backend::gpu::schedule::total
