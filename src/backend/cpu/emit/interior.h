// Loop partitioning: finds the gathers and tests for which a row can be split into its ends and an
// interior. There a gather needs no clamp or wrap, and a test has one answer in all lanes.
//
//   for (x = 0; x < n; x++)                x = 0:         x > 0 ? a[(x + 1) % n] : 0
//     x > 0 ? a[(x + 1) % n] : 0     =>    0 < x < n - 1: a[x + 1]
//                                          x = n - 1:     x > 0 ? a[(x + 1) % n] : 0
#pragma once

#include "ir/uniformity.h"

namespace freshet::backend::cpu {

// Their columns follow from the position and the scalars alone, so they can be found before the
// body runs. Empty if they are a small part of the body.
struct Interior {
  std::vector<const ir::Instr*> gathers;  // that stay in one row of their table
  std::vector<const ir::Instr*> tests;    // of the column, against what is the same along the row
  std::vector<const ir::Instr*> slice;    // what their columns and bounds are computed by, in order
};

Interior interior_of(const ir::Kernel& kernel, const ir::Uniformity& uniformity);

}  // namespace freshet::backend::cpu
