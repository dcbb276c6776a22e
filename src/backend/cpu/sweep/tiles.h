// What each tile of a sweep computes, stores and folds.
//
// A total whose tree matters is folded in whole parts (reduce.h), which run in row-major order. So
// its tiles are bands across the space, each from the start of one part to the start of another.
// Two bands both compute the row in which they meet, and each stores and folds its own end of it:
//
//   0 0 0 0 0 0
//   0 0 0 0 1 1
//   1 1 1 1 1 1
#pragma once

#include "backend/cpu/reduce.h"
#include "backend/cpu/sweep/planes.h"

namespace freshet::backend::cpu {

// A band may have nothing to do, or no terms.
struct TileWork {
  Box computed;
  InstanceRun stored;  // numbered within `computed`
  Box counted;         // as much of the totals' box as holds its terms
  InstanceRun folded;  // numbered within `counted`
  TotalParts parts;
  uint64_t first_partial;
};

class TileSet {
 public:
  // The box and the parts are those of the totals.
  TileSet(const Tiling& tiling, const Load& load, const plan::Shape& space, const ir::Box& counted,
          const TotalParts& parts);

  // No tile is larger than its size.
  const Tiling& tiling() const { return tiling_; }
  uint64_t partial_count() const;
  TileWork operator[](uint64_t tile) const { return are_bands_ ? band(tile) : block(tile); }

 private:
  // The start of a band, by the instances of the space and the terms that come before it.
  struct Seam {
    uint64_t instances;
    uint64_t terms;
  };

  uint64_t slice_of(const plan::Shape& shape) const { return shape.count() / shape.extents[axis_]; }
  Seam start_of(uint64_t band) const;
  TileWork block(uint64_t tile) const;
  TileWork band(uint64_t tile) const;

  Tiling tiling_;
  plan::Shape space_;
  ir::Box counted_;
  TotalParts parts_;
  bool are_bands_;
  uint32_t axis_;     // along which bands follow each other
  uint32_t spacing_;  // between them, in the tiling
};

}  // namespace freshet::backend::cpu
