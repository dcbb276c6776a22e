// Sweeps on a GPU: several stencil steps for each pass through memory, kept in registers.
#pragma once

#include "backend/gpu/schedule/limits.h"
#include "backend/gpu/schedule/thread_kernel.h"

namespace freshet::backend::gpu::schedule::sweep {

// The threads of a kernel with Neighbours, laid out by `Cover::geometry`. It must have no Loop,
// since the halo's rim computes on rubbish.
ThreadKernel threads_of(const ir::Kernel& kernel, const Variant& variant, const Limits& limits);

}  // namespace freshet::backend::gpu::schedule::sweep
