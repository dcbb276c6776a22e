// Rewrites an instance kernel so that more of what its instances have in common can be seen.
//
//   a[(float)x + 2.0f]                   =>   a[x + 2]
//   if (x >= 2) sum += a[x - 2]          =>   t = a[x - 2]; if (x >= 2) sum += t
//   if (j != x) sum += m / r             =>   t = sum + m / r; sum = j != x ? t : sum
#pragma once

#include "ir/kernel.h"

namespace freshet::backend::gpu::schedule::reuse {

struct Exposed {
  ir::Kernel kernel;
  uint32_t max_extent =
      0;  // it has the same results over any space that is no longer along an axis
};

// A float index that is a position plus a constant becomes an integer sum, and the few gathers of
// a short branch move ahead of it if other instances would make them too. A branch that only keeps
// a zero from a division goes, so that trips can overlap (shortcuts.h).
Exposed expose(const ir::Kernel& kernel);

}  // namespace freshet::backend::gpu::schedule::reuse
