// From a .br file to the C++ header and source that stand for it.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "lang/translate.h"
#include "tools/generate/dialect.h"

namespace freshet::tools {

enum class FloatMode : uint8_t { Default, Strict, Fast };

struct KernelOptions {
  lang::Options preprocessor;
  FloatMode float_mode = FloatMode::Default;
  bool has_c_linkage = false;  // for the host functions of the .br file
};

// Prints warnings, and throws lang::CompileError if there are errors. The dialect Freshet gives way
// to the one that the host code needs.
lang::Translation check_file(const std::string& path, const lang::Options& options);

// Checks the file, then writes PREFIX.h with a callable for each kernel, and PREFIX.cpp with the
// kernels' source and the file's host code. Returns the paths of all that it read.
std::vector<std::string> generate(const std::string& path, const std::string& prefix,
                                  const KernelOptions& options);

// The same for a BrookGPU .brh file, which yields only a header: its host code, and a function's
// prototype for each kernel's.
std::vector<std::string> generate_prototypes(const std::string& path, const std::string& header,
                                             lang::Options options);

}  // namespace freshet::tools
