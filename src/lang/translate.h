// The compiler's front door: from a .br file to all that generating C++ needs.
#pragma once

#include <string>
#include <vector>

#include "lang/diagnostic.h"
#include "lang/host_file.h"
#include "lang/signature.h"

namespace freshet::lang {

struct Options {
  std::vector<std::string> include_dirs;
  std::vector<std::string> defines;  // "NAME", "NAME=VALUE" or "NAME(a)=VALUE"
};

// Only `diagnostics` and the paths of `files` are meaningful if there are errors.
struct Translation {
  std::vector<Diagnostic> diagnostics;
  // The .br file, then each header that was read, once. A quoted header is read if it is found
  // beside its includer or in `include_dirs`; the rest are left to the host compiler.
  std::vector<HostFile> files;
  // The kernels and the declarations that they use, preprocessed, with line markers; for `load`.
  std::string embedded_source;
  std::vector<KernelSignature> kernels;  // in source order
  std::vector<HostStruct> structs;       // each after those it contains

  bool ok() const { return !has_errors(diagnostics); }
};

// Throws CompileError if the file cannot be read.
Translation translate_file(const std::string& path, const Options& options = {});

// The same, as if the file at `path` held `text`.
Translation translate(std::string text, const std::string& path, const Options& options = {});

}  // namespace freshet::lang
