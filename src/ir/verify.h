#pragma once

#include "ir/kernel.h"

namespace freshet::ir {

// Throws std::logic_error, naming `pass`, if the kernel breaks a rule of kernel.h or op.h.
void verify(const Kernel& kernel, std::string_view pass);

}  // namespace freshet::ir
