// PoCL turns the code between barriers into loops over a group's threads. Where a barrier is under
// a branch, it can mistake a choice of each thread for one of the group, and then all go the way of
// the first. docs/gpu.md lists its other faults, which the emitter avoids by spelling alone.
#pragma once

#include "backend/gpu/schedule/thread_kernel.h"

namespace freshet::backend::gpu {

// The same computation, in a shape that PoCL gets right. Its arrays must be spelled as volatile,
// and its barriers so that they are not merged.
schedule::ThreadKernel shaped_for_pocl(schedule::ThreadKernel threads);

}  // namespace freshet::backend::gpu
