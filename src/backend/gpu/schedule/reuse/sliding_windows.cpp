#include "backend/gpu/schedule/reuse/sliding_windows.h"

#include <algorithm>

namespace freshet::backend::gpu::schedule::reuse {
namespace {

using ir::Instr;
using ir::Op;
using ir::Value;

uint64_t mixed(uint64_t family, uint64_t number) {
  const uint64_t product = (family + number + 1) * 0x9e3779b97f4a7c15;
  return product ^ product >> 29;
}

}  // namespace

bool SlidingWindows::is_near(const Instr& gather) const {
  for (uint32_t axis = 0; axis < gather.args.size(); axis++) {
    const Value index = gather.args[axis];
    const ir::Axes axes = sharing_.axes(index);
    const bool follows = axes == 1 << axis && sharing_.is_consecutive(index, axis);
    if (axes != 0 && !follows) return false;
  }
  return true;
}

double SlidingWindows::add(const Instr& gather) {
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

// Follows the position into clamps and wraps, whose limits then belong to the family.
SlidingWindows::Index SlidingWindows::locate(Value index, uint32_t axis) const {
  const auto slides = [&](Value value) { return sharing_.is_consecutive(value, axis); };
  const ir::Affine form = sharing_.form(index);
  Index found{.offset = static_cast<int32_t>(form.constant)};
  for (const auto [term, factor] : form.terms) {
    const Instr* clamp = sharing_.definition(term);
    if (!slides(term) || clamp == nullptr || std::ranges::none_of(clamp->args, slides)) {
      found.family += mixed(term.id, uint64_t{factor} << 32);
      continue;
    }
    Index inner = locate(*std::ranges::find_if(clamp->args, slides), axis);
    for (Value limit : clamp->args) {
      if (sharing_.axes(limit) == 0) inner.family = mixed(inner.family, limit.id);
    }
    found = {found.family + inner.family, found.offset + inner.offset};
  }
  return found;
}

SlidingWindows::Index SlidingWindows::moved(Index index, Value source, uint32_t axis, uint32_t cell,
                                            uint32_t trip) const {
  if (sharing_.axes(source) != 0) index.offset += blocking_.offset(axis, cell);
  if (loop_ == nullptr || loop_->counted.is_invariant(source)) return index;
  // Numbering does not regroup sums of floats.
  const Instr* origin = sharing_.definition(source);
  const bool is_sum =
      origin == nullptr || origin->op != Op::Convert || !is_float(origin->args[0].type);
  if (const ir::Stride stride = loop_->strides[source]; is_sum && stride.is_short()) {
    return {index.family, index.offset + trip * static_cast<int64_t>(stride.step)};
  }
  return {mixed(index.family, trip), index.offset};
}

}  // namespace freshet::backend::gpu::schedule::reuse
