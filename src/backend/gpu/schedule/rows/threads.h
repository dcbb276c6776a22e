// Kernels with Folds. A thread takes its elements of a row through one phase after another
// (ir/analysis/row_phases.h), and holds them in registers or in shared memory while the lanes fold.
//
// Room that the row does not fill repeats its last elements, and so do the threads past the last
// row. What they compute is neither folded nor stored.
#pragma once

#include "backend/gpu/schedule/limits.h"
#include "backend/gpu/schedule/thread_kernel.h"

namespace freshet::backend::gpu::schedule::rows {

ThreadKernel threads_of(const ir::Kernel& kernel, const Variant& variant, const Limits& limits);

}  // namespace freshet::backend::gpu::schedule::rows
