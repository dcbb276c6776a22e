#pragma once

#include "runtime/record/arguments.h"

namespace freshet::runtime {

// Records a call, or marks its outputs with why it cannot be made. Waits only for a reduction to a
// host variable.
void call(brook::detail::Kernel& declared, Arguments arguments);

// Only the region's instances run.
void call_over(const brook::detail::Region& region, brook::detail::Kernel& declared,
               Arguments arguments);

// Of a kernel of the library's own, whose arguments are known to suit it. No tape hears of it.
void call_unchecked(Kernel& kernel, Arguments arguments, const plan::Shape& space);

// Where a call runs: on the device of its first stream.
Engine& engine_for(Arguments arguments);

// Marks the outputs of a call that cannot be made. No lock may be held.
void mark_outputs(const Kernel& kernel, Arguments arguments, const BadCall& fault);
void mark_outputs(const Kernel& kernel, Arguments arguments, const MarkRef& mark);

}  // namespace freshet::runtime
