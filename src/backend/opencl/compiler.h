// OpenCL C to a kernel, through the kernel cache.
#pragma once

#include <string>

#include "backend/gpu/driver.h"
#include "backend/opencl/memory.h"

namespace freshet::backend::opencl {

// Thread-safe.
class Compiler {
 public:
  Compiler(SharedContext context, bool has_exact_division);

  // Null if the effort does not suffice. Throws Error with the build log.
  Owned<cl_kernel> load(const gpu::Source& source, Effort effort) const;

 private:
  std::string options_for(const gpu::Source& source) const;
  Owned<cl_program> from_source(const gpu::Source& source) const;
  Owned<cl_program> from_binary(const gpu::Source& source, const std::string& binary) const;
  void build(cl_program program, const gpu::Source& source) const;

  SharedContext context_;
  std::string toolchain_;
  bool has_exact_division_;
};

}  // namespace freshet::backend::opencl
