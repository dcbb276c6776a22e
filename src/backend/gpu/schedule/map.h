#pragma once

#include "backend/gpu/schedule/limits.h"
#include "backend/gpu/schedule/thread_kernel.h"

namespace freshet::backend::gpu::schedule {

// The threads of a kernel with no reduction. For a Map they are laid out by `map_geometry`; for a
// Batch, one group runs the whole step.
ThreadKernel map_threads(const ir::Kernel& kernel, const Variant& variant, LaunchKind kind,
                         const Limits& limits);

}  // namespace freshet::backend::gpu::schedule
