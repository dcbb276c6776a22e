// Counts the loads that are left when the windows of a thread's cells overlap.
#pragma once

#include <set>

#include "backend/gpu/schedule/reuse/study.h"

namespace freshet::backend::gpu::schedule::reuse {

// An estimate for the cost model: Numbering does the real sharing.
class Windows {
 public:
  // For the gathers of one block. If that is a loop's body, `trips` of it are unrolled together.
  Windows(const Study& study, const Blocking& blocking, const SteadyLoop* loop, uint32_t trips)
      : study_(study), blocking_(blocking), loop_(loop), trips_(trips) {}

  // Whether each index is the same for all cells, or stays near the position along its own axis.
  bool is_near(const ir::Instr& gather) const;

  // Returns how many loads such a gather adds to those before it, for each trip.
  double add(const ir::Instr& gather);

 private:
  // Indices of one family differ by their offsets alone.
  struct Index {
    uint64_t family = 0;
    int64_t offset = 0;

    auto operator<=>(const Index&) const = default;
  };

  Index locate(ir::Value index, uint32_t axis) const;
  // Where an index is for one cell on one trip.
  Index moved(Index index, ir::Value source, uint32_t axis, uint32_t cell, uint32_t trip) const;

  const Study& study_;
  const Blocking& blocking_;
  const SteadyLoop* loop_;
  uint32_t trips_;
  std::set<std::array<Index, kTileRank>> elements_;
};

}  // namespace freshet::backend::gpu::schedule::reuse
