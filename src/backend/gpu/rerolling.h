// A large struct reaches its local array, and leaves it, field by field. The device's compiler
// takes quadratic time over that, and first holds all the fields in registers. So stores that
// repeat with only their constants advancing become a loop again, with the loads that feed them.
//
//   t[0] = load(p + 0);  t[1] = load(p + 4);  ...    ->    for (k...) t[k] = load(p + 4 * k);
#pragma once

#include <optional>

#include "backend/gpu/schedule/thread_kernel.h"

namespace freshet::backend::gpu {

// None unless the thread has an array that is too large for registers, or large partials.
std::optional<schedule::ThreadKernel> with_copies_rerolled(const schedule::ThreadKernel& threads);

}  // namespace freshet::backend::gpu
