// Reductions that commute, of each of several rows that are not very long. There reduce.h would
// spend most of its time on starting runs and on scalar folds.
//
// A row's elements are accumulated in a leaf, lane by lane and for several rows at once. Vectors
// then fold each leaf. The tree follows from the row's length and the element's size alone.
#pragma once

#include "backend/cpu/team.h"

namespace freshet::backend::cpu {

bool is_row_reduction(const Blueprint& blueprint, const plan::Step& step);

void run_row_reduction(const Executable& executable, const plan::Step& step, const Team& team);

}  // namespace freshet::backend::cpu
