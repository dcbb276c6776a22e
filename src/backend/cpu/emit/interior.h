// Loop partitioning: finds the gathers for which a row can be split into its ends and an interior,
// where they need no test, clamp or wrap.
//
//   for (x = 0; x < n; x++)              x = 0:         a[clamp(x - 1)] + a[(x + 1) % n]
//     a[x - 1] + a[(x + 1) % n]    =>    0 < x < n - 1: a[x - 1] + a[x + 1]
//                                        x = n - 1:     a[clamp(x - 1)] + a[(x + 1) % n]
#pragma once

#include "ir/uniformity.h"

namespace freshet::backend::cpu {

// The gathers that stay in one row of their table, at a column that follows from the position and
// the scalars alone, so that it can be found before the body runs. None, if they are a small
// part of it.
struct InteriorGathers {
  std::vector<const ir::Instr*> gathers;
  std::vector<const ir::Instr*> slice;  // what their columns are computed by, in order
};

InteriorGathers interior_gathers(const ir::Kernel& kernel, const ir::Uniformity& uniformity);

}  // namespace freshet::backend::cpu
