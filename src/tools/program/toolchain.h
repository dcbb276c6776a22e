// The host's C++ compiler, and Freshet's own headers and library.
#pragma once

#include <string>

#include "support/process.h"

namespace freshet::tools {

struct Toolchain {
  Command compiler;
  Command flags;  // that every command takes
  std::string include_dir;
  std::string library_dir;
  // Differs when the compiler, its environment or this tool does. Found without starting anything.
  std::string identity;
};

// Those in CXX and CXXFLAGS, among words that are none.
Command flags_in_environment();

// CXX and CXXFLAGS have their usual meanings. Throws Error if a part is missing.
Toolchain find_toolchain();

}  // namespace freshet::tools
