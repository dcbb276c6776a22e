// One checked function as a kernel, with its body taken as it is written.
#pragma once

#include "ir/lower/lower.h"
#include "lang/tree.h"

namespace freshet::ir::lowering {

// What a kernel does with its pushes.
enum class Pushes : uint8_t { None, Counted, Stored };

// A reduction becomes one application of its body, with its target as an Output.
Kernel lower_function(const lang::Module& module, const lang::Function& function, Pushes pushes,
                      FloatMode float_mode, Checks checks = Checks::Off);

// A reduction whose elements are its input's, and whose body combines any two results.
Kernel lower_whole_reduction(const lang::Module& module, const lang::Function& function,
                             FloatMode float_mode);

}  // namespace freshet::ir::lowering
