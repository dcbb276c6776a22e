#include "backend/gpu/schedule/reuse/windows.h"

#include <algorithm>

namespace freshet::backend::gpu::schedule::reuse {
namespace {

using ir::Instr;
using ir::Op;
using ir::Value;

uint64_t mixed(uint64_t family, uint64_t number) {
  return (family + number + 1) * 0x9e3779b97f4a7c15;
}

}  // namespace

bool Windows::is_near(const Instr& gather) const {
  for (uint32_t axis = 0; axis < gather.args.size(); axis++) {
    const Value index = gather.args[axis];
    const ir::Axes axes = study_.axes(index);
    const bool follows = axes == 1 << axis && study_.creeps_along(index, axis);
    if (axes != 0 && !follows) return false;
  }
  return true;
}

double Windows::add(const Instr& gather) {
  std::array<Index, kTileRank> first;
  for (uint32_t axis = 0; axis < gather.args.size(); axis++) {
    const Index index = locate(gather.args[axis], axis);
    if (axis < kTileRank) {
      first[axis] = index;
    } else {
      first[0].family = mixed(mixed(first[0].family, index.family), index.offset);
    }
  }
  first[0].family = mixed(first[0].family, gather.slot);

  const size_t before = elements_.size();
  const Value x = gather.args[0];
  const Value y = gather.args.size() > 1 ? gather.args[1] : Value{};
  for (uint32_t trip = 0; trip < trips_; trip++) {
    for (uint32_t row = 0; row < blocking_.cells[1]; row++) {
      const Index along_y = y ? moved(first[1], y, 1, row, trip) : Index{};
      for (uint32_t column = 0; column < blocking_.cells[0]; column++) {
        elements_.insert({moved(first[0], x, 0, column, trip), along_y});
      }
    }
  }
  return static_cast<double>(elements_.size() - before) / trips_;
}

// Follows the position through sums, clamps and wraps.
Windows::Index Windows::locate(Value index, uint32_t axis) const {
  if (!study_.creeps_along(index, axis)) return {index.id};
  const Instr& origin = *study_.definition(index);
  const Instr* addend = origin.op == Op::Add ? study_.definition(origin.args[1]) : nullptr;
  const auto inner =
      std::ranges::find_if(origin.args, [&](Value arg) { return study_.creeps_along(arg, axis); });
  Index found = inner != origin.args.end() ? locate(*inner, axis) : Index{};
  if (addend != nullptr && addend->op == Op::Const && !is_float(index.type)) {
    return {found.family, found.offset + static_cast<int32_t>(addend->bits)};
  }
  for (Value arg : origin.args) {
    if (study_.axes(arg) == 0) found.family = mixed(found.family, arg.id);
  }
  return found;
}

Windows::Index Windows::moved(Index index, Value source, uint32_t axis, uint32_t cell,
                              uint32_t trip) const {
  if (study_.axes(source) != 0) index.offset += blocking_.offset(axis, cell);
  if (loop_ == nullptr || loop_->counted.is_invariant(source)) return index;
  // Numbering does not regroup sums of floats.
  const Instr* origin = study_.definition(source);
  const bool is_sum =
      origin == nullptr || origin->op != Op::Convert || !is_float(origin->args[0].type);
  if (is_sum && study_.creeps_with(source, loop_->counted))
    return {index.family, index.offset + trip};
  return {mixed(index.family, trip), index.offset};
}

}  // namespace freshet::backend::gpu::schedule::reuse
