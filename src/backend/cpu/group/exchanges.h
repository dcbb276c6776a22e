// The first of the two passes that put a group on one gang (regions.h is the second).
#pragma once

#include "backend/cpu/group/turns.h"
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

// An equal kernel whose shuffles and ballots go through Shared arrays and Barriers, but for
// Shuffles by a constant below the lanes, which stay inside a gang. A group may span rows, so its
// streams become tables of the layout's rank.
ir::Kernel exchange_through_memory(const ir::Kernel& kernel, const GroupLayout& layout);

}  // namespace freshet::backend::cpu
