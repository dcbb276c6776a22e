// The built-in functions, in terms of the IR's operations.
#pragma once

#include "ir/lower/emitter.h"

namespace freshet::ir::lowering {

// The operands have one type. Returns the result, then each output.
std::vector<Values> lower_intrinsic(Emitter& emit, lang::Intrinsic intrinsic,
                                    const std::vector<Values>& operands);

}  // namespace freshet::ir::lowering
