// The C++ through which host code calls a file's kernels.
#pragma once

#include <span>
#include <string>

#include "lang/translate.h"
#include "tools/generate/dialect.h"

namespace freshet::tools {

// Each kernel's object in the namespace `space`, which is the file's own and is visible as
// freshet::kernels, and its global name. Sub-kernels that return a value have no global name.
std::string declare_kernels(const lang::Translation& translation, const std::string& space,
                            Dialect dialect);

// Functions with BrookGPU's signatures, for prototypes that programs write by hand. They are
// defined for the linker alone: no name lookup finds them, so they cannot collide with the objects.
std::string define_plain_functions(const lang::Translation& translation, const std::string& space);

// Prototypes of those functions.
std::string declare_plain_functions(std::span<const lang::KernelSignature> kernels);

}  // namespace freshet::tools
