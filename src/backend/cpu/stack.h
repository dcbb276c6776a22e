// Reuse of gathered values: a gang takes several rows through its loops together, and loads once
// what is the same for all of them, as `b[k][x]` is in a matrix product.
#pragma once

#include "backend/cpu/target.h"
#include "ir/kernel.h"

namespace freshet::backend::cpu {

// How many rows a gang of this many lanes should take. It is 1 where they would share too little,
// or where the registers cannot hold what two rows carry through a loop.
uint32_t best_height(const ir::Kernel& kernel, uint32_t lanes, const InstructionSet& instructions);

// The kernel for an instance and those below it, `height` in all. Each one's operations keep their
// order. The parameters are repeated for each row, with the same bindings: a Read or Write of the
// n-th copy is of the n-th row. The kernel has no reduction, group or private array, and no effect
// but Write.
ir::Kernel stack_rows(const ir::Kernel& kernel, uint32_t height);

}  // namespace freshet::backend::cpu
