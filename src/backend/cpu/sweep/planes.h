// Where the planes of one tile lie in memory, and what lies past the edges of the space in them.
#pragma once

#include "backend/cpu/sweep/tiling.h"

namespace freshet::backend::cpu {

// In the space's coordinates, which a halo continues past the edges of an axis that wraps.
using Point = std::array<int64_t, kSweepRank>;

inline int64_t wrapped(int64_t coordinate, int64_t extent) {
  if (coordinate >= 0 && coordinate < extent) return coordinate;
  return (coordinate % extent + extent) % extent;
}

struct Box {
  Point first;
  Point end;

  uint64_t extent(uint32_t axis) const { return end[axis] - first[axis]; }
  plan::Shape shape() const {
    plan::Shape shape{.rank = kSweepRank};
    for (uint32_t axis = 0; axis < kSweepRank; axis++) shape.extents[axis] = extent(axis);
    return shape;
  }
};

// All planes have one shape: the tile, its halo, and room for the Neighbours of that. Along x there
// is also room to round a row out to whole gangs, of at most `lanes`.
class Planes {
 public:
  Planes(const Pipeline& pipeline, const Tiling& tiling, const plan::Extents& space,
         uint32_t lanes);

  uint64_t bytes() const { return instances_ * pipeline_.bytes_per_instance; }
  // In elements.
  uint64_t stride(uint32_t axis) const { return strides_[axis]; }

  void move_to(const Box& tile) { tile_ = tile; }
  // The instances that a phase with this halo must run.
  Box around_tile(const ir::Halo& halo) const;
  // In bytes, from the start of the memory.
  uint64_t offset_of(const Plane& plane, const Point& point) const;

  // Where the box that was just made meets an edge, copies past that what Neighbours should see.
  void pad(std::byte* memory, const Plane& plane, Box made) const;

 private:
  uint64_t lag_of(const Plane& plane) const;
  void copy_slab(std::byte* memory, const Plane& plane, Box slab, uint32_t axis, int64_t to) const;

  const Pipeline& pipeline_;
  plan::Extents space_;
  // An axis that wraps has edges only for a tile that spans it. Other tiles' halos run on past
  // them.
  std::array<bool, kSweepRank> has_edges_;
  Point margins_;  // before the tile
  std::array<uint64_t, kSweepRank> strides_;
  uint64_t slack_ = 0;  // elements at the start of a storage, into which planes are moved back
  uint64_t instances_ = 1;
  Box tile_{};
};

}  // namespace freshet::backend::cpu
