// Finds the call that makes the first NaN or infinity.
#ifndef FRESHET_NANS_H
#define FRESHET_NANS_H

#include "../brook/detail/runtime.h"

namespace freshet {

enum class Seek { Nothing, NansOnly, NansAndInfinities };

// From now on, on every device, the first call that stores one although its operands were finite is
// an error. It names the call, the kernel, the line, the instance and the operands, by the next
// `write` or `finish`, or the next result that is not finite. The search then ends, until this is
// called again. Results are not changed. This outranks FRESHET_FIND_NANS.
FRESHET_API void find_nans(Seek what = Seek::NansAndInfinities);

}  // namespace freshet

#endif
