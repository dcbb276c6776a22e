#pragma once

#include "lang/file_scope.h"
#include "lang/preprocessor.h"

namespace freshet::lang {

// Adds the kernels' signatures and the structs that they need to a translation whose files are
// already listed.
void describe_kernels(FileScope& file_scope, const Outline& outline,
                      const Preprocessed& preprocessed, Translation& translation);

}  // namespace freshet::lang
