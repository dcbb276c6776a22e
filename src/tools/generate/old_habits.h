// What the original compilers did to host code, beyond its stream declarations.
#pragma once

#include <string>
#include <vector>

#include "lang/translate.h"
#include "tools/generate/dialect.h"

namespace freshet::tools {

struct Edit {
  lang::ByteRange range;
  std::string text;
};

// Names the kernel's object wherever a function would not do, gives functions C linkage if asked,
// and in the old dialects ends an octal number at an 8 or 9, with a warning.
std::vector<Edit> old_habit_edits(const lang::HostFile& file, const lang::Translation& translation,
                                  const HostOptions& options);

}  // namespace freshet::tools
