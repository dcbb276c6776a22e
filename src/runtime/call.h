#pragma once

#include "runtime/arguments.h"

namespace freshet::runtime {

// Records a call, or marks its outputs with why it cannot be made. Waits only for a reduction to a
// host variable.
void call(brook::detail::Kernel& declared, Arguments arguments);

}  // namespace freshet::runtime
