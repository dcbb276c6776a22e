// Scalar replacement: the elements of a local array become plain values, if only constants index
// it and no loop stores to it. So an output that a kernel fills in field by field needs no Read.
//
//   t[0] = read;  if (c) t[0] = a; else t[0] = b;  write t[0]    ->    write (c ? a : b)
#pragma once

#include <optional>

#include "ir/kernel.h"

namespace freshet::ir {

// None if no array qualifies. The result is not simplified.
std::optional<Kernel> with_arrays_promoted(const Kernel& kernel);

}  // namespace freshet::ir
