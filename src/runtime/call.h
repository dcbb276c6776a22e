#pragma once

#include "runtime/arguments.h"

namespace freshet::runtime {

// Records a call, or marks its outputs with why it cannot be made. Waits only for a reduction to a
// host variable. With a region, only those instances run.
void call(brook::detail::Kernel& declared, Arguments arguments,
          const brook::detail::Region* region = nullptr);

// Where a call runs: on the device of its first stream.
Engine& engine_for(Arguments arguments);

// Marks the outputs of a call that cannot be made. No lock may be held.
void mark_outputs(const Kernel& kernel, Arguments arguments, const BadCall& fault);

}  // namespace freshet::runtime
