// How the gathers of a loop walk through memory, against those of the neighbouring instance.
//
//   a[x][k], a[x * n + k], a[start[x] + k]     Apart: along a row of its own
//   a[k][x], a[k * n + x]                      Abreast: down a column, beside its neighbour's
//   a[k], a[index[k]], a[x + k]                Other
//
// Like strides, these hold for most instances, and only speed may depend on them.
#pragma once

#include "ir/analysis/strides.h"

namespace freshet::ir {

enum class Walk : uint8_t { Other, Abreast, Apart };

// The strides are from one instance to its neighbour, and from one trip to the next.
Walk walk_of(const Instr& gather, const Strides& instances, const Strides& trips);

// Those that counted loops walk apart from their neighbours' along x, in a kernel that can be
// jammed. The back ends read such rows as fast as any stream.
std::vector<const Instr*> gathers_along_rows(const Kernel& kernel);

// Those of a transpose, which the instances along the axis walk apart from their neighbours along
// x.
std::vector<const Instr*> turned_gathers(const Kernel& kernel, uint32_t axis);

// Whether a kernel for a line takes its position apart, and gathers a stride from its neighbours.
// Over rows it might then be a transpose.
bool may_turn_as_rows(const Kernel& kernel);

}  // namespace freshet::ir
