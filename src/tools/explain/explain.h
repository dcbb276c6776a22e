// `freshet explain`: what would become of a file's kernels, without running them.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "tools/generate/generate.h"

namespace freshet::tools {

// Code depends on the call, so an example is explained. All of this is optional.
struct Inquiry {
  std::vector<std::string> kernels;   // all, if empty
  std::vector<uint32_t> shape;        // slowest first
  std::vector<std::string> settings;  // "NAME=VALUE", for constants
  std::string show;                   // "ir", "cuda", "opencl" or "llvm": that text instead
};

// Prints on standard output. Throws Error or lang::CompileError.
void explain_files(const std::vector<std::string>& files, const KernelOptions& options,
                   const Inquiry& inquiry);

}  // namespace freshet::tools
