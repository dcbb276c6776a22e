#include "backend/cpu/sweep/tiles.h"

namespace freshet::backend::cpu {

TileSet::TileSet(const Tiling& tiling, const Load& load, const plan::Shape& space,
                 const ir::Box& counted, const TotalParts& parts)
    : tiling_(tiling),
      space_(space),
      counted_(counted),
      parts_(parts),
      are_bands_(load.needs_bands),
      axis_(band_axis(space)),
      spacing_(tiling.size[axis_]) {
  if (!are_bands_) return;
  uint32_t& size = tiling_.size[axis_];
  for (uint64_t tile = 0; tile < tiling_.count(); tile++)
    size = std::max<uint32_t>(size, band(tile).computed.extent(axis_));
  if (size + load.halo.span(axis_) <= space.extents[axis_]) return;
  // The longest band no longer fits the space with its halo, as choose_tiling promised.
  tiling_.counts[axis_] = 1;
  size = spacing_ = space.extents[axis_];
}

uint64_t TileSet::partial_count() const {
  return are_bands_ ? divide_up(counted_.shape.count(), parts_.length) : tiling_.count();
}

// Totals that need no tree have no box either, so the whole tile is one part of them.
TileWork TileSet::block(uint64_t tile) const {
  Box box{};
  for (uint64_t axis = 0, rest = tile; axis < kSweepRank; rest /= tiling_.counts[axis++]) {
    box.first[axis] = static_cast<int64_t>(rest % tiling_.counts[axis] * tiling_.size[axis]);
    box.end[axis] = std::min<int64_t>(box.first[axis] + tiling_.size[axis], space_.extents[axis]);
  }
  const uint64_t count = box.shape().count();
  return {box, {0, count}, box, {0, count}, {parts_.leaf, count}, tile};
}

// Where the tiling would start it, or else at the end of the part that it would cut.
TileSet::Seam TileSet::start_of(uint64_t band) const {
  const uint64_t slices = std::min<uint64_t>(band * spacing_, space_.extents[axis_]);
  const uint64_t origin = counted_.origin[axis_];
  const uint64_t counted_slices =
      std::clamp(slices, origin, origin + counted_.shape.extents[axis_]) - origin;
  const uint64_t terms = counted_slices * slice_of(counted_.shape);
  const uint64_t whole = std::min(round_up(terms, parts_.length), counted_.shape.count());
  if (whole == terms) return {slices * slice_of(space_), terms};
  return {number_in_space(whole - 1, counted_, space_) + 1, whole};
}

TileWork TileSet::band(uint64_t tile) const {
  const Seam first = start_of(tile);
  const Seam end = start_of(tile + 1);
  TileWork work{.parts = parts_, .first_partial = first.terms / parts_.length};
  for (uint32_t axis = 0; axis < kSweepRank; axis++) {
    work.computed.end[axis] = space_.extents[axis];
    work.counted.first[axis] = counted_.origin[axis];
    work.counted.end[axis] = counted_.origin[axis] + counted_.shape.extents[axis];
  }

  const uint64_t slice = slice_of(space_);
  const uint64_t top =
      first.instances / slice - (axis_ == 0 ? first.instances % kTileAlignment : 0);
  work.computed.first[axis_] = static_cast<int64_t>(top);
  work.computed.end[axis_] = static_cast<int64_t>(divide_up(end.instances, slice));
  work.stored = {first.instances - top * slice, end.instances - first.instances};

  const uint64_t terms = slice_of(counted_.shape);
  work.counted.end[axis_] =
      work.counted.first[axis_] + static_cast<int64_t>(divide_up(end.terms, terms));
  work.counted.first[axis_] += static_cast<int64_t>(first.terms / terms);
  work.folded = {first.terms % terms, end.terms - first.terms};
  return work;
}

}  // namespace freshet::backend::cpu
