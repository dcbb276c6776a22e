// Makes a kernel repeatable that takes places from atomic counters. Under a tape, each instance
// notes the places that it was given, and every later run takes those.
//
//   list[atomicAdd(count[0], 1)] = x     ->     atomicAdd(count[0], 1);  list[places[i]] = x
#pragma once

#include "ir/kernel.h"

namespace freshet::grad {

// Whether it uses results of atomics, and all are of integer sums outside loops.
bool takes_places(const ir::Kernel& kernel);

// Both gain a last parameter of four subscripts, with an element for each instance.
ir::Kernel noting_places(const ir::Kernel& kernel);
ir::Kernel with_noted_places(const ir::Kernel& kernel);

}  // namespace freshet::grad
