// Reductions. The kernel's body turns runs of instances into partial results with SIMD code, and
// a scalar function folds those.
//
// The tree is laid over the instances' row-major numbers, and follows from the extents, the
// element's size and commutativity alone. So the body, the operands' strides, the gang's size and
// the threads have no say in the bits.
#pragma once

#include "backend/cpu/team.h"

namespace freshet::backend::cpu {

// The bytes of partial results that the team's leader will need, if that is more than it keeps
// between steps; otherwise 0.
uint64_t large_partials(const Executable& executable, const plan::Step& step);

void run_reduction(const Executable& executable, const plan::Step& step, const Team& team);

}  // namespace freshet::backend::cpu
