// A float holds whole numbers only up to 2^24, so on a longer axis a subscript that is made from a
// position in floats, as `indexof` gives it, may name the wrong element.
#pragma once

#include "ir/kernel.h"

namespace freshet::ir {

inline constexpr uint32_t kLongestFloatAxis = 1U << 24;

struct AxisOf {
  std::optional<uint32_t> param;  // none for the space
  uint32_t axis;

  bool operator==(const AxisOf&) const = default;
};

// The axes whose positions or extents reach a subscript through a float, and the axes that such
// subscripts go along.
std::vector<AxisOf> axes_counted_in_floats(const Kernel& simplified);

}  // namespace freshet::ir
