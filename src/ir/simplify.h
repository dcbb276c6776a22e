// The general clean-up of a kernel, which other passes leave to it.
//
//   s = a;
//   for (k = 0; k < 2; k++) s *= a;    ->    write (c ? b : a * a * a)
//   if (c) s = b;
//   write s
#pragma once

#include "ir/kernel.h"

namespace freshet::ir {

// The most instructions that one loop may become by being unrolled.
inline constexpr size_t kMaxUnrolledSize = 768;

// Folds constants, shares equal expressions, turns cheap branches into Selects, unrolls short
// constant loops, removes dead code and Writes of unchanged values, and recognises commutative
// reductions. Keeps the parameters and every bit of every result. Works on both kinds of kernel.
Kernel simplify(const Kernel& kernel, size_t max_unrolled = kMaxUnrolledSize);

}  // namespace freshet::ir
