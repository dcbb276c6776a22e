// Running a kernel over one box of its space, with instances that keep their positions.
//
//   b = a + instance().x    ->    b = a + (instance().x + origin.x)
#pragma once

#include <array>

#include "ir/kernel.h"

namespace freshet::ir {

// The value of a confined kernel's extra parameter.
struct Confinement {
  std::array<uint32_t, kMaxRank> origin;
  std::array<uint32_t, kMaxRank> space;  // the extents of the whole
};

// The kernel's resizes must be resolved. The result has one more Scalar, and its Inputs and
// Outputs are the box alone.
Kernel confine(const Kernel& kernel);

}  // namespace freshet::ir
