#pragma once

#include <string>

#include "backend/cpu/blueprint.h"
#include "backend/cpu/emit/gang.h"

namespace freshet::backend::cpu {

// LLVM's textual IR for the functions of abi.h. Kernels that differ only in names give one text.
std::string emit_module(const ir::Kernel& kernel, const Blueprint& blueprint,
                        const Machine& machine);

}  // namespace freshet::backend::cpu
