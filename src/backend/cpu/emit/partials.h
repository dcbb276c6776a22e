// A reduction's partial results are usually folded in registers. Large ones stay in memory instead:
// each step becomes a kernel that reads and writes them as a map would, so that its moves are
// loops (copies.h).
//
//   yield element   ->   start:     target = element
//                        fold in:   target = combine(target, element)
#pragma once

#include "ir/kernel.h"

namespace freshet::backend::cpu {

bool has_large_partials(const ir::Kernel& reduction);

// These have no reduction.
ir::Kernel starting_partials(const ir::Kernel& reduction);
ir::Kernel folding_into_partials(const ir::Kernel& reduction);
// For a reduction with one target and no body. The element is read from a new last parameter.
ir::Kernel folding_two_partials(const ir::Kernel& combination);

}  // namespace freshet::backend::cpu
