// Loops in which each instance walks along a row of its own (ir/analysis/walks.h), so that a gang
// would load every lane separately on every trip.
#pragma once

#include "ir/kernel.h"

namespace freshet::backend::cpu {

enum class WalkedRows : uint8_t {
  None,
  Even,    // of much the same length. A gang reads a stretch of each at once (emit/stretches.h)
  Ragged,  // whose lengths are data, under light work. Instances run singly, and wait for no other
};

WalkedRows rows_walked(const ir::Kernel& kernel);

// Moves what such loops do not change ahead of them, and spells out enough trips along even rows to
// make stretches:
//
//   for (k...) s += a[x][k]      =>      for (each 16 trips) s += a[x][k], ... s += a[x][k + 15]
//                                        the same for each 4, and then the loop as written
ir::Kernel reshape_row_loops(const ir::Kernel& kernel);

}  // namespace freshet::backend::cpu
