// Runs a kernel that was written for a line over the rows and planes that it has in mind.
//
//   i = position 0                 i = position 1 * space_extent 0 + position 0
//   y = i / n               ->     y = position 1
//   x = i % n                      x = position 0
#pragma once

#include <span>

#include "ir/analysis/accesses.h"
#include "ir/builder.h"

namespace freshet::ir {

// The coordinates are sorted. Gathers keep their order and their flat indices, since the result is
// not simplified. The kernel is no reduction.
Kernel factor(const Kernel& kernel, uint32_t rank, std::span<const Coordinate> coordinates);

// A position and an extent of the line, in a space of this rank.
Value flat_position(Builder& builder, uint32_t axis, uint32_t rank);
Value flat_extent(Builder& builder, uint32_t axis, uint32_t rank);

}  // namespace freshet::ir
