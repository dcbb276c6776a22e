// When a gang should take several rows through its loops together (ir/passes/jam.h), and so load
// once what is the same for all of them, as `b[k][x]` is in a matrix product. Or, for a
// transpose, when it should take the rows that gather the same lines of the cache.
#pragma once

#include "backend/cpu/target.h"
#include "ir/kernel.h"

namespace freshet::backend::cpu {

// How many rows a gang of this many lanes should take. It is 1 where they would share too little,
// or where the registers cannot hold what two rows carry through a loop.
uint32_t rows_to_jam(const ir::Kernel& kernel, uint32_t lanes, const InstructionSet& instructions);

}  // namespace freshet::backend::cpu
