// Puts a whole group on one gang, by cutting its kernel at the barriers.
//
// The code between two barriers is a region, and becomes a loop over the turns (turns.h). A branch
// or loop with a barrier inside is taken once for the group. If its condition is not known to be
// common, a cell says which instances take part, so a barrier never waits for one that will not
// come.
#pragma once

#include "backend/cpu/group/turns.h"

namespace freshet::backend::cpu {

// Takes what exchange_through_memory makes. The result is a kernel with no Position and no Barrier,
// for a group of `layout.lanes` instances that run in step.
ir::Kernel split_at_barriers(const ir::Kernel& kernel, const GroupLayout& layout);

}  // namespace freshet::backend::cpu
