// A .br file's host code as plain C++.
#pragma once

#include <string>
#include <vector>

#include "lang/translate.h"
#include "tools/generate/dialect.h"

namespace freshet::tools {

// For each of the translation's files, whether the C++ compiler can read it as it stands, and more
// than once. The others are pasted into the generated source.
std::vector<bool> find_plain_headers(const lang::Translation& translation);

// An #include that finds the file from anywhere.
std::string include_directive(const std::string& path);

// The main file, line for line, with stream declarations rewritten, and without the kernels and
// structs that the generated header declares.
std::string host_code(const lang::Translation& translation, bool has_c_linkage);

}  // namespace freshet::tools
