// Turns a checked call on streams into a node over values.
#pragma once

#include "runtime/record/arguments.h"

namespace freshet::runtime {

// `routine` is one of the kernel's. A reduction to a host variable is also waited for.
void record_call(Engine& engine, Lock& lock, const Kernel& kernel, const graph::Routine& routine,
                 Arguments arguments, const plan::Shape& space);

// The same for the kernel's own routine, if the call is plain (plain.h).
void record_plain_call(Engine& engine, Lock& lock, const Kernel& kernel, Arguments arguments,
                       const plan::Shape& space);

// A reduction's variable can carry no mark, so its failure is reported at once.
void spoil_variable(const ir::Param& param, const brook::detail::Argument& variable,
                    const Marks& errors);

}  // namespace freshet::runtime
