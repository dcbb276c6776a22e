// What must be known of an instance kernel to choose its variant. Worked out once for each kernel.
#pragma once

#include <cstdint>
#include <vector>

#include "ir/kernel.h"

namespace freshet::backend::gpu::schedule {

// Some index needs no clamp from above if the operand is at least this long along the axis.
struct Bound {
  uint32_t operand;
  uint32_t axis;
  uint32_t extent;
};

struct Profile {
  uint32_t cost = 0;        // of one instance, with each loop counted once
  uint32_t bytes_read = 0;  // by one instance, at its own position
  uint32_t run_length = 1;  // neighbours that make its largest elements fill whole wide accesses
  bool uses_position = false;
  bool indexes_by_position = false;  // gathers or scatters near itself, rather than by its data
  bool has_loop = false;
  bool diverges = false;  // instances may leave a loop at different times
  bool has_wide_elements = false;
  uint64_t indexed_in_space = 0;  // bit n: clamps go if operand n has the space's extents
  std::vector<Bound> bounds;
  std::vector<ir::Layout> dense_streams;  // as wide_map.h means it
  std::vector<uint32_t> tables;           // parameters that all instances gather alike, in a loop
};

Profile profile_of(const ir::Kernel& kernel);

}  // namespace freshet::backend::gpu::schedule
