#pragma once

#include <string>

#include "ir/kernel.h"

namespace freshet::ir {

// The kernel as text. Values are numbered in order and locations are left out, so kernels that
// print alike behave alike.
std::string print(const Kernel& kernel);

}  // namespace freshet::ir
