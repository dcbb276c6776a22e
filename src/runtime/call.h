#pragma once

#include "runtime/arguments.h"

namespace freshet::runtime {

// Records a call, or marks its outputs with why it cannot be made. Waits only for a reduction to a
// host variable. With a region, only those instances run.
void call(brook::detail::Kernel& declared, Arguments arguments,
          const brook::detail::Region* region = nullptr);

}  // namespace freshet::runtime
