// Passes values between the threads of a group. Every thread of the group must take part.
#pragma once

#include "plan/grid/assembler.h"
#include "plan/grid/limits.h"

namespace freshet::plan::grid {

// Each returns the values of the thread whose id is ours xor `mask`, a U32.

// Needs a mask below the device's shuffle width.
ir::Values exchange_by_shuffle(Assembler& assembler, const ir::Values& values, ir::Value mask);

ir::Values exchange_by_memory(Assembler& assembler, const ir::Values& values, ir::Value mask,
                              const Limits& limits);

}  // namespace freshet::plan::grid
