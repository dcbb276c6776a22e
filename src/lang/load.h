#pragma once

#include <memory>
#include <string_view>

#include "lang/diagnostic.h"

namespace freshet::lang {

// Checked kernels. Any number of threads may use one at once.
struct Module;

// Compiles a Translation's embedded source, or any other Brook text; reads no files. Throws
// CompileError with the rendered diagnostics.
std::shared_ptr<const Module> load(std::string_view source);

}  // namespace freshet::lang
