#pragma once

#include "backend/cpu/sweep/depths.h"

namespace freshet::backend::cpu {

// Top-level instructions, in their order.
using Strand = std::vector<const ir::Instr*>;

// Parts the instructions of one depth into strands that share no work, plane, stream or array, such
// as the components of a vector that never mix. Each is a phase of its own, which needs fewer
// registers and often has the same code as the others.
std::vector<Strand> strands_at(uint32_t depth, const ir::Kernel& sweep, const Depths& depths);

}  // namespace freshet::backend::cpu
