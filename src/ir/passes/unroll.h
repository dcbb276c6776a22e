// Unrolls loops whose trips are known for one call, though they are not constants.
//
//   for (k = 1; k <= r; k++) s += a[x + k];    ->    s += a[x + 1]; s += a[x + 2];    where r is 2
#pragma once

#include <cstdint>
#include <vector>

#include "ir/analysis/accesses.h"

namespace freshet::ir {

// For each Loop that is in no other, in order: its trips, or kRolled.
using LoopTrips = std::vector<int32_t>;
inline constexpr int32_t kRolled = -1;

// For the loops that are short enough in this call. Empty if there are none.
LoopTrips find_short_loops(const Kernel& kernel, const Accesses& accesses, const CallFacts& call,
                           ScalarSet& rests_on);

// The result is not simplified. The kernel is no reduction.
Kernel unroll(const Kernel& kernel, const LoopTrips& trips);

}  // namespace freshet::ir
