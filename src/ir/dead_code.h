// Dead code elimination.
//
//   t = a * a;  u = a + b;  write u    ->    u = a + b;  write u
#pragma once

#include "ir/kernel.h"

namespace freshet::ir {

// Removes what no effect and no yield depends on, down to single results of an If and single
// carried values of a Loop.
void remove_dead_code(Kernel& kernel);

}  // namespace freshet::ir
