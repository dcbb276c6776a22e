// Computes a cheap value again after a total, if it would otherwise be stored only to cross that
// total, and the one stream that it is made from is in memory anyway.
//
//   v1 = laplacian(v0)                 v1 = laplacian(v0)
//   v2 = dot(v0, v1)          ->       v2 = dot(v0, v1)
//   v3 = axpy(v1, v2)                  v4 = laplacian(v0), after v2
//                                      v3 = axpy(v4, v2)
#pragma once

#include "plan/forms.h"
#include "plan/stages.h"

namespace freshet::plan {

void recompute_after_totals(Draft& draft, Forms& forms, Costs& costs);

}  // namespace freshet::plan
