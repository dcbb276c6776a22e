// From .br and C++ files to a program.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "tools/generate/generate.h"
#include "tools/program/toolchain.h"

namespace freshet::tools {

struct Recipe {
  std::vector<std::string> files;
  KernelOptions options;  // the include folders and macros also apply to host code
  std::vector<std::string> library_dirs;
  std::vector<std::string> libraries;
  std::vector<std::string> host_flags;  // for compiling host code, after those of the toolchain
};

bool is_brook(const std::string& path);

// Throws Error if a file cannot be read, is of no known kind, or would provide another's header.
void validate(const Recipe& recipe);

// The options for one file's kernels, with what CXXFLAGS and its like give to host code.
lang::Options as_host_sees(const std::string& file, lang::Options options);

// Such as __AVX2__ and _OPENMP, which follow from the compiler and its flags.
std::string predefined_macros(const Toolchain& toolchain);

// Writes x.h and x.cpp for x.br in the folder, and returns the paths of all that it read.
std::vector<std::string> generate_for_host(const std::string& file, const std::string& folder,
                                           KernelOptions options, const std::string& predefined);

// The compiler and its flags for one file's host code, without the input and the output.
Command host_command(const Recipe& recipe, const Toolchain& toolchain,
                     const std::vector<std::string>& header_dirs, const std::string& file);

// Builds `program`, keeping all else that it writes in the folder `scratch`. Returns the paths that
// decide the result: those that were read, and those that would be read if they existed. Throws
// Error or lang::CompileError.
std::set<std::string> compile(const Recipe& recipe, const Toolchain& toolchain,
                              const std::string& scratch, const std::string& program);

}  // namespace freshet::tools
