// Spares a sweep the storing of a value of which the next one wants only the border. Outside a box,
// writes within that box leave a stream as it was before the first of them.
//
//   v2 = heat(v0, v1[inside])         v2 = heat(v0, v1[inside])
//   v3 = heat(v2, v0[inside])         v3 = heat(v2, v0[inside])
//   -- the sweep ends --         ->   -- the sweep ends --
//   v4 = heat(v3, v2[inside])         v4 = heat(v3, v1[inside])
#pragma once

#include "plan/dependence.h"

namespace freshet::plan {

// `sweep` is a sorted list of calls, and those that follow it have not been placed.
void forward_borders(Draft& draft, Dependences& dependences, std::span<const uint32_t> sweep);

}  // namespace freshet::plan
