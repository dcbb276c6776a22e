// The few points on which Freshet, Brook+ and BrookGPU programs expect different C++.
#pragma once

#include <string>

#include "lang/translate.h"

namespace freshet::tools {

// Freshet: streams are typed, and kernels are objects unless a library has their name.
// BrookPlus: the same, but `copy` and its like are objects too.
// BrookGpu: streams are untyped, kernels are functions, and `namespace brook` is closed.
using lang::Dialect;

// BrookGpu if the host code can only be meant for it: it uses a name that only BrookGPU had, or
// declares a function with the name of a kernel that would be an object. Otherwise Freshet.
Dialect infer_dialect(const lang::Translation& translation);

// Whether the kernel's global name is a function. Its object is then only in freshet::kernels.
bool is_function(const std::string& kernel, Dialect dialect);

}  // namespace freshet::tools
