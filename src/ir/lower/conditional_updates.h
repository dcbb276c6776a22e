// Restates an update that is written with a condition as a plain one, which collisions.h can make
// atomic. An instance that has its element to itself stores the same number as before.
//
//   a[k] = c ? a[k] + 1 : a[k];    =>    if (c) a[k] = a[k] + 1;
//   if (v > a[k]) a[k] = v;        =>    if (v > a[k]) a[k] = max(a[k], v);
#pragma once

#include "ir/kernel.h"

namespace freshet::ir::lowering {

// Leaves alone the stores that tell apart the instances of a space with so many axes.
void restate_conditional_updates(Kernel& kernel, uint32_t rank);

}  // namespace freshet::ir::lowering
