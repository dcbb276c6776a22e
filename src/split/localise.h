// Restates a kernel for some rows of its space, and for operands of which only some rows are at
// hand. It still sees the positions, extents and borders of the whole.
//
//   y = position 1                      y = position 1 + rows.origin
//   v = gather "a" [x][y - 1]     ->    v = gather "a" [x][clamp(y - 1, a.extent) + a.offset]
//
// With the scalars of a call, the planner finds the same stencil in the result as in the kernel.
#pragma once

#include <compare>
#include <vector>

#include "ir/part.h"

namespace freshet::split {

struct Localisation {
  struct Gather {
    uint32_t port;
    uint32_t axis;
    bool wraps;  // the rows at hand reach around the ring

    auto operator<=>(const Gather&) const = default;
  };

  uint32_t axis = ir::kMaxRank;  // of the space that is cut, if one is
  bool wraps = false;            // the instances reach around the ring
  bool stores_elements = false;  // a reduction's target becomes an output for what it would fold
  std::vector<Gather> gathers;

  auto operator<=>(const Localisation&) const = default;
};

// The result has more Scalars: an ir::PartScalar, and then one of these for each gather.
struct GatherScalar {
  int32_t extent;
  int32_t offset;
  // Around a ring, an index is taken to the `period` places from slope * position + low on.
  int32_t slope;
  int32_t low;
  int32_t period;
};

// Whether the kernel would be as it was, but for its unused Scalars.
bool is_unaffected(const ir::Kernel& kernel, const Localisation& localisation);

// Of a simplified kernel. The result is not simplified.
ir::Kernel localise(const ir::Kernel& kernel, const Localisation& localisation);

}  // namespace freshet::split
