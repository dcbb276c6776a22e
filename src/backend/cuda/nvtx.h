// Names our launches in NVIDIA's tools, whichever back end runs them.
#pragma once

#include "backend/device.h"

namespace freshet::backend::cuda {

// The same program, inside an NVTX range with its kernels' names if such a tool is attached.
std::unique_ptr<Program> with_nvtx_range(std::unique_ptr<Program> program,
                                         const plan::Launch& launch);

}  // namespace freshet::backend::cuda
