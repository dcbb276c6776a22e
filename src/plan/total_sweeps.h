// Makes a sweep of a few stencils and the totals of what they compute, where the device would
// rather have that than maps that gather.
//
//   v2 = axpy(v0, v1)
//   v3 = laplacian(v2)          ->     v2, v5 = [axpy laplacian multiply sum](v0, v1)
//   v4 = multiply(v2, v3)
//   v5 = sum(v4)
#pragma once

#include "plan/runs.h"

namespace freshet::plan {

// Takes some of the first calls, as many as the run's cut at most. Otherwise leaves only the cut as
// it was, and returns false.
bool sweep_into_totals(Draft& draft, std::span<const uint32_t> calls, Forms& forms, Costs& costs,
                       Run& run);

// Sets Port::stays_in_place for such a sweep.
void mark_inputs_in_place(Routine& sweep);

}  // namespace freshet::plan
