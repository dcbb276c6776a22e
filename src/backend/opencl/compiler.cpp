#include "backend/opencl/compiler.h"

#include <fmt/format.h>

#include <array>

#include "backend/cache.h"
#include "backend/opencl/platforms.h"
#include "backend/vendor/compiling.h"

namespace freshet::backend::opencl {
namespace {

constexpr const char* kPreamble = "#pragma OPENCL FP_CONTRACT OFF\n#line 1\n";

std::string binary_of(cl_program program) {
  std::string binary(query<size_t>(api().clGetProgramInfo, program, CL_PROGRAM_BINARY_SIZES), '\0');
  char* destination = binary.data();
  check(api().clGetProgramInfo(program, CL_PROGRAM_BINARIES, sizeof destination, &destination,
                               nullptr),
        "save a program");
  return binary;
}

}  // namespace

Compiler::Compiler(SharedContext context, bool has_exact_division)
    : context_(std::move(context)),
      toolchain_(toolchain_of(context_->device)),
      has_exact_division_(has_exact_division) {
  vendor::note_compiler_loaded();
}

Owned<cl_kernel> Compiler::load(const gpu::Source& source, Effort effort) const {
  const vendor::Compiling compiling;  // a driver may compile even to load a binary
  const auto kernel_in = [&](const Owned<cl_program>& program) {  // It keeps its program alive.
    return create("load " + source.entry, api().clReleaseKernel, api().clCreateKernel,
                  program.get(), source.entry.c_str());
  };
  const auto binary = cache::obtain(toolchain_ + options_for(source) + kPreamble, source.text,
                                    effort, [&] { return binary_of(from_source(source).get()); });
  try {
    if (binary) return kernel_in(from_binary(source, *binary));
  } catch (const Error&) {
    // A driver need not offer binaries, nor accept its own.
    if (effort == Effort::Compile) return kernel_in(from_source(source));
  }
  return {nullptr, api().clReleaseKernel};
}

// Not -cl-fast-relaxed-math, which reassociates: a kernel's bits would depend on what it was merged
// with. Asking for exact division where the device lacks it fails the build.
std::string Compiler::options_for(const gpu::Source& source) const {
  const std::string options = "-cl-std=CL1.2 -w";
  if (source.fast_math) return options + " -cl-denorms-are-zero";
  return has_exact_division_ ? options + " -cl-fp32-correctly-rounded-divide-sqrt" : options;
}

Owned<cl_program> Compiler::from_source(const gpu::Source& source) const {
  std::array<const char*, 2> texts = {kPreamble, source.text.c_str()};
  auto program = create("create a program", api().clReleaseProgram, api().clCreateProgramWithSource,
                        context_->handle.get(), texts.size(), texts.data(), nullptr);
  build(program.get(), source);
  return program;
}

Owned<cl_program> Compiler::from_binary(const gpu::Source& source,
                                        const std::string& binary) const {
  const size_t size = binary.size();
  const auto* bytes = reinterpret_cast<const unsigned char*>(binary.data());
  auto program = create("load a program", api().clReleaseProgram, api().clCreateProgramWithBinary,
                        context_->handle.get(), 1, &context_->device, &size, &bytes, nullptr);
  build(program.get(), source);
  return program;
}

void Compiler::build(cl_program program, const gpu::Source& source) const {
  const cl_int status = api().clBuildProgram(program, 1, &context_->device,
                                             options_for(source).c_str(), nullptr, nullptr);
  if (status == CL_SUCCESS) return;
  throw Error(fmt::format("OpenCL could not compile {} for {} (error {}):\n{}", source.entry,
                          name_of(context_->device), status,
                          query<std::string>(api().clGetProgramBuildInfo, program, context_->device,
                                             CL_PROGRAM_BUILD_LOG)));
}

}  // namespace freshet::backend::opencl
