// The short way for nearly every call, which has nothing to check further, copy, resize or mark:
// whole streams of one shape, one of them the output. It must accept nothing that check_arguments
// would refuse.
#pragma once

#include "runtime/record/arguments.h"

namespace freshet::runtime {

// False, with nothing done, for any other call.
bool record_plain(brook::detail::Kernel& declared, Arguments arguments);

// For a call that has been checked, with these operands. Returns the room for its scalars.
std::byte* record_in_window(const Kernel& kernel, Stream* const* streams);

}  // namespace freshet::runtime
