// Reductions to several elements, and small ones. For the others, see total/tiles.h.
//
// A block is cut into parts, a part is shared among lanes, and a lane takes runs of neighbours.
// A run is folded left to right, then a lane's runs, then the lanes pairwise; the parts' results
// are folded like a block of their own. Lanes take runs in turn if the reduction commutes, and
// otherwise one stretch each. No identity is needed: a lane with no element is never combined.
#pragma once

#include "backend/gpu/schedule/assembler.h"
#include "backend/gpu/schedule/limits.h"

namespace freshet::backend::gpu::schedule {

// The threads of a kernel with a reduction, laid out by `fold_geometry`. In a Batch, one group
// runs the whole step.
ThreadKernel fold_threads(const ir::Kernel& kernel, const Variant& variant, LaunchKind kind,
                          const Limits& limits);

// Where blocks are split, the last group to finish a part folds the parts. A device that cannot
// order memory between groups runs this afterwards instead, with a group for each tile.
std::optional<ThreadKernel> closing_threads(const ir::Kernel& kernel, const Variant& variant,
                                            const Limits& limits);

}  // namespace freshet::backend::gpu::schedule
