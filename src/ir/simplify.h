#pragma once

#include "ir/kernel.h"

namespace freshet::ir {

// Folds constants, shares equal expressions, turns cheap branches into Selects, unrolls short
// constant loops, removes dead code and Writes of unchanged values, and recognises commutative
// reductions. Keeps the parameters and every bit of every result. Works on both kinds of kernel.
Kernel simplify(const Kernel& kernel);

}  // namespace freshet::ir
