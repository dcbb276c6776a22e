// Turns gathers that look at the instance's neighbourhood into Neighbours of Reads, so that the
// kernel can be spliced to the one that feeds it.
//
//   x = position 0                          a = read "a"
//   left = gather "a" [(x + n - 1) % n]  -> left = neighbour a, -1 wrapping
//
// Back ends know two borders, clamping and wrapping. Any other becomes Selects among Neighbours.
#pragma once

#include "ir/analysis/looks.h"

namespace freshet::ir {

// The near parameters become Inputs. `flat_rank` is that of the space if the kernel has been
// factored, and otherwise 0. The result is not simplified.
//
// A look that carries and clamps is wrong within its reach of both ends: see passes/ends.h.
Kernel as_stencil(const Kernel& kernel, const Looks& looks, uint32_t flat_rank = 0);

// A Neighbour that never meets an edge where its value is used may have either border. This gives
// it the one that the rest of a sweep needs, or else wrapping, which costs least.
void settle_idle_borders(Kernel& sweep);

}  // namespace freshet::ir
