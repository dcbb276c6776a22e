// The IR's atomic operations as statements.
#pragma once

#include <string>
#include <vector>

#include "backend/gpu/dialect.h"
#include "ir/kernel.h"

namespace freshet::backend::gpu {

// The lines of an Atomic or an ArrayAtomic, which assign its result if it has one. `address` is an
// expression of any pointer type. `values_are_zero` says that its values are known to be.
std::vector<std::string> spell_atomic(const Dialect& dialect, const ir::Instr& instr,
                                      const std::string& address, bool values_are_zero);

bool uses_wide_atomics(const ir::Kernel& kernel);

}  // namespace freshet::backend::gpu
