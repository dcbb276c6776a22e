// Index-set splitting, for a sweep over a line that has been factored into rows.
//
// In the first row, a[i - n] clamps to a[0], which is nobody's neighbour. So such a sweep is wrong
// within its reach of both ends of the line. The steps first run singly over twice that reach,
// which leaves the outer half of each end right, and the sweep stores those in place of its own.
//
//   line   0 1 2 3 4 5 6 7 8 9 10 11      ends   0 1 2  3      kept   0 1
//                                                8 9 10 11                10 11
#pragma once

#include "ir/kernel.h"

namespace freshet::ir {

// The value of the extra parameter of both kernels.
struct EndsScalar {
  uint32_t gap;   // from the start of the first end to that of the second
  uint32_t kept;  // of each end
};

// The kernel over a space of two rows, which are the two ends. Inputs, Outputs and the Gathers
// whose operand is a bit of `near` are such rows too. An Output that is read gets an Input for
// that, after the other operands. The result is not simplified.
Kernel over_both_ends(const Kernel& kernel, uint64_t near);

// Gives a sweep of this rank one more Gather for each Output, which has the ends to keep.
Kernel with_ends_kept(const Kernel& sweep, uint32_t rank);

}  // namespace freshet::ir
