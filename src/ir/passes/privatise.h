// Sends the updates of some tallies (analysis/tallies.h) to private copies, which a back end
// supplies. A copy is one line of cells, in row-major order. One more cell takes the updates that
// fail a test of their range, which is cheaper than a branch.
//
//   if (y < height && x < width)                     inside = y < height && x < width;
//     atomicAdd(sums[y][x], v);              ->      update(inside ? y * width + x : width *
//     height, v);
//   else report();                                   if (!inside) report();
#pragma once

#include <functional>
#include <span>

#include "ir/builder.h"

namespace freshet::ir {

// Builds what stands for a ScatterAtomic of the source. The cell is a U32.
using UpdateCopy = std::function<void(const Instr& access, Value cell, Value value)>;

// Appends the source's body. The tallies are given by slot, and have under 2^31 elements each.
void privatise(const Kernel& source, Builder& builder, std::span<const uint32_t> slots,
               const UpdateCopy& update_copy);

}  // namespace freshet::ir
