// The structs and enums that a generated header gives to host code.
#pragma once

#include <string>

#include "lang/translate.h"

namespace freshet::tools {

// Each is followed by checks that host code lays it out as the kernels do.
std::string declare_structs(const lang::Translation& translation);

}  // namespace freshet::tools
