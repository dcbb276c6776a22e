#pragma once

#include <memory>
#include <string_view>

#include "lang/diagnostic.h"
#include "lang/dialect.h"

namespace freshet::lang {

// Checked kernels. Any number of threads may use one at once.
struct Module;

// Compiles a Translation's embedded source, or any other Brook text; reads no files. Throws
// CompileError with the rendered diagnostics.
std::shared_ptr<const Module> load(std::string_view source);

// The same source again, with one more entry if it names a kernel that is made only on demand: a
// generic one with its arguments, as in "sum<float>", or one from the library. Throws likewise.
std::shared_ptr<const Module> load_with_entry(const Module& module, std::string_view entry);

Dialect dialect_of(const Module& module);

}  // namespace freshet::lang
