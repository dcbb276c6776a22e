// The first of the two passes that put a group on one gang (regions.h is the second).
#pragma once

#include "ir/builder.h"
#include "plan/launch.h"

namespace freshet::backend::cpu {

// Where a group lies. It is a kernel's last parameter, a Scalar, after this pass.
struct GroupPlace {
  plan::Extents origin;  // the position of its first instance
  uint32_t members;      // fewer than the group size only in the last group
};

// Reads fields of that parameter.
ir::Value group_origin(ir::Builder& builder, uint32_t axis);
ir::Value group_members(ir::Builder& builder);

// An equal kernel whose instances meet only at Barriers: shuffles and ballots go through Shared
// arrays. A group may span rows, so its streams become tables of this rank.
ir::Kernel exchange_through_memory(const ir::Kernel& kernel, uint32_t rank);

}  // namespace freshet::backend::cpu
