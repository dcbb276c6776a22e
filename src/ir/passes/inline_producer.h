// Computes the elements of a gathered stream where they are gathered, so that it is never stored.
//
//   t = a * b;                             coarse = a[2 * x] * b[2 * x]
//   coarse = t[2 * x] + t[2 * x + 1];  ->         + a[2 * x + 1] * b[2 * x + 1];
#pragma once

#include "ir/kernel.h"

namespace freshet::ir {

// `operand` is the consumer's Gather, which is left only for its extents. The producer's Scalars
// follow the consumer's, and so do its operands but for the output, with Inputs as Gathers. It
// overwrites that one output, and has no loop or private array. The result is not simplified.
Kernel inline_producer(const Kernel& consumer, uint32_t operand, const Kernel& producer);

}  // namespace freshet::ir
