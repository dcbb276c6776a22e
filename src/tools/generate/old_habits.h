// What the original compilers did to host code, beyond its stream declarations.
#pragma once

#include <string>
#include <vector>

#include "lang/translate.h"
#include "tools/generate/dialect.h"
#include "tools/generate/edits.h"

namespace freshet::tools {

// A type as C++ spells it: Brook+'s `unsigned int4` is `uint4`.
std::string host_element(const std::string& written);

// Gives functions C linkage if asked, names a kernel's object wherever a function would not do, and
// respells types. In the old dialects it also ends an octal number at an 8 or 9, with a warning.
std::vector<Edit> old_habit_edits(const lang::HostFile& file, const lang::Translation& translation,
                                  bool has_c_linkage);

}  // namespace freshet::tools
