// Counts the loads that are left when the sliding windows of a thread's cells overlap.
//
//   a[x + k], for five cells along x and four trips of k, is 8 loads and not 20
#pragma once

#include <set>

#include "backend/gpu/schedule/reuse/sharing.h"

namespace freshet::backend::gpu::schedule::reuse {

// An estimate for the cost model: Numbering does the real sharing.
class SlidingWindows {
 public:
  // For the gathers of one block. If that is a loop's body, `trips` of it are unrolled together.
  SlidingWindows(const Sharing& sharing, const Blocking& blocking, const UniformLoop* loop,
                 uint32_t trips)
      : sharing_(sharing), blocking_(blocking), loop_(loop), trips_(trips) {}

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

  const Sharing& sharing_;
  const Blocking& blocking_;
  const UniformLoop* loop_;
  uint32_t trips_;
  std::set<std::array<Index, kTileRank>> elements_;
};

}  // namespace freshet::backend::gpu::schedule::reuse
