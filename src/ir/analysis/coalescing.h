// How far apart the elements are that neighbours along x gather or scatter. It is for telling
// users, so it describes most instances and ignores what happens at a clamp or a wrap.
#pragma once

#include <vector>

#include "ir/kernel.h"

namespace freshet::ir {

// From best to worst.
enum class Pattern : uint8_t {
  Broadcast,    // neighbours share an element
  Consecutive,  // so a GPU coalesces them
  Transposed,   // gathered so that the back ends turn it in tiles
  Irregular,    // by data, or by arithmetic that is no straight line
  Strided,      // along a row
  AcrossRows,
};

struct IndexedAccess {
  const Instr* instr;
  Pattern pattern;
  uint64_t stride = 0;  // of a Strided one, in elements; 0 if a scalar or an extent decides it
};

// Every access to a Gather or Scatter parameter, in order. The kernel must be simplified.
std::vector<IndexedAccess> indexed_accesses(const Kernel& kernel);

}  // namespace freshet::ir
