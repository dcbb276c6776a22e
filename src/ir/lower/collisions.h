// Makes an update of a scatter atomic where instances are likely to meet in one element.
//
//   bins[key] += weight;         =>   atomicAdd(bins[key], weight);
//   slot = count[0]++;           =>   slot = atomicAdd(count[0], 1);
//   own[instance().x] += a;           stays, since no data decide its subscript
#pragma once

#include "ir/kernel.h"

namespace freshet::ir::lowering {

// A kernel with a group size is left alone, since its barriers may be what orders its updates.
void make_colliding_updates_atomic(Kernel& kernel);

}  // namespace freshet::ir::lowering
