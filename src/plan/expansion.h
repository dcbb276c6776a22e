// Replaces each collective by the calls that do its work, over temporaries that belong to the plan.
// Later passes treat those like any others, so the call that counts a histogram's items fuses with
// their producer.
//
//   v1 = histogram(v0)     ->     v1 = freshet_zero()
//                                 v1 = freshet_count(v0, v1)
#pragma once

#include "plan/draft.h"

namespace freshet::plan {

void expand_collectives(Draft& draft);

}  // namespace freshet::plan
