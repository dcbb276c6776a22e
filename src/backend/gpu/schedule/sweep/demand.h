// What a sweep asks of the machine for each instance, whatever the blocking.
#pragma once

#include "backend/gpu/schedule/sweep/blocking.h"
#include "plan/group.h"

namespace freshet::backend::gpu::schedule::sweep {

struct Demand {
  ir::Halo halo;
  uint32_t steps = 0;        // that each wait for their neighbours' results
  uint32_t cost = 0;         // in simple instructions
  uint32_t double_cost = 0;  // the part of that in double precision
  // Both are 0 unless it tests the row.
  uint32_t choices = 0;    // Selects by position
  uint32_t test_cost = 0;  // the part of the cost that is in their conditions
  uint32_t read_bytes = 0;
  uint32_t written_bytes = 0;
  uint32_t live_words = 0;      // that pass from one step to the next
  uint32_t held_words = 0;      // in the windows of a strip
  uint32_t ghost_words = 0;     // held beside those, for each thread, to look diagonally
  uint32_t window_rows = 0;     // the longest of those
  bool stops_at_edges = false;  // rather than wrapping around
  // Words that cross to a neighbour along each axis, counted once for each place that they move.
  std::array<uint32_t, ir::kMaxStencilRank> passed_words = {};

  std::vector<ir::Layout> layouts;  // of its streams

  // A strip's steady rows test nothing.
  uint32_t cost_in(const Blocking& blocking) const {
    return blocking.streams() ? cost - test_cost : cost;
  }

  // An estimate, before there is a kernel, that takes the stage to feed on the one before.
  void add(const plan::Stage& stage, uint32_t rank);
};

Demand demand_of(const ir::Kernel& kernel, uint32_t rank);

}  // namespace freshet::backend::gpu::schedule::sweep
