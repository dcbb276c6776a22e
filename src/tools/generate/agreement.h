// C++ that keeps host code and kernels to one view of the program's macros.
#pragma once

#include <string>

#include "lang/assumptions.h"

namespace freshet::tools {

// Defines those of brcc's macros that the kernels depend on, unless the C++ compiler has its own.
std::string define_given_macros(const lang::Assumptions& assumptions);

// Whole lines that do not compile if an assumption fails. They upset the numbering of lines.
std::string confirm_assumptions(const lang::Checkpoint& checkpoint);

}  // namespace freshet::tools
