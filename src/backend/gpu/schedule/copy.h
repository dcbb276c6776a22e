// The kernel that makes many small copies in one launch.
#pragma once

#include "backend/gpu/schedule/limits.h"
#include "backend/gpu/schedule/thread_kernel.h"

namespace freshet::backend::gpu::schedule {

// Offsets into operand 0, the destination, and operand 1, the source.
struct CopyDescriptor {
  uint64_t to;
  uint64_t from;
  uint64_t bytes;
};

// Group n makes the copy that descriptor n describes. Both operands must be aligned.
ThreadKernel copy_threads(const Limits& limits);

}  // namespace freshet::backend::gpu::schedule
