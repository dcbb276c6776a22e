// What a blocking would cost one thread, roughly.
#pragma once

#include "backend/gpu/schedule/limits.h"
#include "backend/gpu/schedule/reuse/sharing.h"

namespace freshet::backend::gpu::schedule::reuse {

struct Cost {
  double time = 0;         // in simple instructions, with a guess at the trips of each loop
  uint32_t size = 0;       // of the code, likewise
  uint32_t registers = 0;  // that hold what the cells carry and gather, where that is most
  bool stages = false;
  bool branches = false;  // in a loop, as exact division does, so that cells wait for one another
};

enum class Trips : uint8_t { Many, Few };

Cost cost_of(const ir::Kernel& kernel, const Sharing& sharing, const Blocking& blocking,
             Trips trips, const Limits& limits);

}  // namespace freshet::backend::gpu::schedule::reuse
