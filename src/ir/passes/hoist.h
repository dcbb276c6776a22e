// Takes out of a loop the gathers of an instance's own that are the same on every trip, so that a
// short row is read once and then held in registers.
//
//   for (k...)                                 p0 = points[i][0]; p1 = points[i][1];
//     d = points[i][0] * c[k][0] +      ->     for (k...)
//         points[i][1] * c[k][1];                d = p0 * c[k][0] + p1 * c[k][1];
#pragma once

#include "ir/kernel.h"

namespace freshet::ir {

inline constexpr uint32_t kMaxHeldWords = 64;

// The most words of 4 bytes that the pass would hold through one loop.
uint32_t words_to_hold(const Kernel& kernel);

// Whether that is a row, which then decides how the kernel is best run. Never for a reduction or a
// kernel with a group size.
bool holds_rows(const Kernel& kernel);

// The kernel is no reduction. The result is not simplified.
Kernel hoist_gathers(const Kernel& kernel);

}  // namespace freshet::ir
