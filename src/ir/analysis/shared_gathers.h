// Whether neighbouring instances gather the same elements in a loop, and so gain from being taken
// through it together (passes/jam.h).
//
//   for (k...) sum += a[y][k] * b[k][x]      a is shared along x, and b along y
//   for (k...) sum += a[y][x + k]            a sliding window: shared along x
//   for (k = first[x]...) sum += a[k]        not shared along x
#pragma once

#include "ir/uniformity.h"

namespace freshet::ir {

// Along which instances may go different ways at an If or a Loop.
Axes parting_axes(const Instr& control, const Uniformity& uniformity);

// Whether instances have no state but their values, and no effect but their Writes.
bool can_jam(const Kernel& kernel);

// Of x and y, the axes along which they do. None if they cannot be jammed. A kernel that ignores an
// axis shares all along it, so leave out those on which the space has one instance.
Axes axes_sharing_gathers(const Kernel& kernel);

}  // namespace freshet::ir
