// From the checked syntax tree to the IR of one instance.
#pragma once

#include <string_view>

#include "ir/kernel.h"
#include "lang/load.h"

namespace freshet::ir {

// The kernel's parameters are in source order. Nothing is folded or verified. Throws
// lang::CompileError if the host can call no kernel of this name.
Kernel lower(const lang::Module& module, std::string_view kernel_name,
             FloatMode float_mode = FloatMode::Default);

// Loads and lowers in one step. With no name, takes the last kernel that the host can call.
Kernel lower_source(std::string_view source, std::string_view kernel_name = {},
                    FloatMode float_mode = FloatMode::Default);

}  // namespace freshet::ir
