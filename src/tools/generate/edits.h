// Changing parts of a file, while the C++ compiler's messages still point into the original.
#pragma once

#include <string>
#include <vector>

#include "lang/host_file.h"

namespace freshet::tools {

struct Edit {
  lang::ByteRange range;
  std::string text;
};

// Every line keeps its number, and code that follows an edit on its line returns to its column. An
// edit inside another is dropped.
std::string apply_edits(const lang::HostFile& file, std::vector<Edit> edits);

}  // namespace freshet::tools
