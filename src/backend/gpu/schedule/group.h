// Kernels with a group size: each instance is a thread, and each group one of the device's.
#pragma once

#include "backend/gpu/schedule/limits.h"
#include "backend/gpu/schedule/thread_kernel.h"

namespace freshet::backend::gpu::schedule {

// The kernel with the loops unrolled that would keep its local arrays out of registers. This is
// the form to profile and to pass to `group_threads`.
ir::Kernel unroll_for_groups(const ir::Kernel& kernel, const Limits& limits);

// The threads, which are laid out by `group_geometry`.
ThreadKernel group_threads(const ir::Kernel& kernel, const Variant& variant, const Limits& limits);

}  // namespace freshet::backend::gpu::schedule
