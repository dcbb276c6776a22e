// A loop that walks down the columns of a table, as in `b[k][x]`, takes one cache line from each of
// its rows. Those lie a page or more apart and often compete for a few cache sets. So a strip of
// such a table is first copied to a panel, which stays in the cache for all the rows that need it.
#pragma once

#include "backend/cpu/team.h"

namespace freshet::backend::cpu {

// Whether the step has such tables, and enough rows to repay copying them.
bool gains_from_panels(const Blueprint& blueprint, const plan::Step& step);

void run_with_panels(const Executable& executable, const plan::Step& step, const Team& team,
                     const Resources& resources);

}  // namespace freshet::backend::cpu
