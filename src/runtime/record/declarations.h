// Modules and kernels whose source is made at run time, declared as generated code would declare
// them. Equal requests share one, which lasts as long as the process. Thread-safe.
#pragma once

#include <string>

#include "brook/detail/runtime.h"

namespace freshet::runtime {

brook::detail::Module& declare_module(std::string source, brook::detail::FloatMode float_mode);
brook::detail::Kernel& declare_kernel(brook::detail::Module& module, std::string name);

}  // namespace freshet::runtime
