// What a reduction's body means, and why some have no meaning.
#pragma once

#include "ir/lower/lower.h"
#include "lang/diagnostic.h"
#include "lang/tree.h"

namespace freshet::ir::lowering {

// Throws lang::CompileError where `review_reduction` gives an error.
Kernel lower_reduction(const lang::Module& module, const lang::Function& function,
                       FloatMode float_mode, Checks checks);

std::optional<lang::Diagnostic> review_reduction(const lang::Module& module,
                                                 const lang::Function& function);

}  // namespace freshet::ir::lowering
