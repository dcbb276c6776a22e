// Puts a call through the real GPU back end, on a driver that only takes notes.
#pragma once

#include <string_view>
#include <vector>

#include "backend/gpu/driver.h"
#include "tools/explain/example.h"

namespace freshet::tools {

// The GPU that the driver stands for.
inline constexpr std::string_view kModelName = "H100";
inline constexpr int kModelArchitecture = 90;

struct Rehearsal {
  struct Kernel {
    backend::gpu::Source source;
    uint64_t groups = 0;
    uint32_t group_size = 0;
  };

  std::vector<Kernel> kernels;  // a reduction may have a second, which closes it
};

// OpenCL gets the model's sizes, and nothing that only NVIDIA offers. Throws backend::Error if
// the kernel cannot run there.
Rehearsal rehearse(const Example& example, backend::gpu::Language language);

// For its traits and estimates.
const backend::Device& model_device();

// The share of the threads of one of the model's multiprocessors that such groups can fill.
double model_occupancy(uint32_t group_size, uint32_t registers, uint32_t shared_bytes);

}  // namespace freshet::tools
