// The C++ through which host code calls generic and overloaded kernels. Each name is one object,
// whose operators ask the runtime for the form that suits their arguments.
#pragma once

#include <string>

#include "lang/translate.h"
#include "tools/generate/dialect.h"

namespace freshet::tools {

// For the header, after declare_kernels.
std::string declare_generics(const lang::Translation& translation, const std::string& space,
                             Dialect dialect);

// For the source, inside the namespace and after the variable `module`.
std::string define_generics(const lang::Translation& translation, std::string_view module);

}  // namespace freshet::tools
