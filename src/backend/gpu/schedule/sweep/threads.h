// Temporal blocking on a GPU: several stencil steps for each pass through memory, kept in
// registers. A strip slides down its rows with each step a halo ahead of the next:
//
//   for (y) b[y] = f(a[y - 1 .. y + 1])          for (y)  load a[y + 2]
//   for (y) c[y] = f(b[y - 1 .. y + 1])    =>             b[y + 1] = f(a[y .. y + 2])
//                                                         store f(b[y - 1 .. y + 1]) to c[y]
#pragma once

#include "backend/gpu/schedule/limits.h"
#include "backend/gpu/schedule/thread_kernel.h"

namespace freshet::backend::gpu::schedule::sweep {

// The threads of a kernel with Neighbours, laid out by `Cover::geometry`. It must have no Loop,
// since the halo's rim computes on rubbish.
ThreadKernel threads_of(const ir::Kernel& kernel, const Variant& variant, const Limits& limits);

}  // namespace freshet::backend::gpu::schedule::sweep
