// Gives each thread of a Map launch a block of instances, which load once what they have in
// common. Every instance gets the bits that it would get alone.
#pragma once

#include "backend/gpu/schedule/limits.h"
#include "backend/gpu/schedule/reuse/blocking.h"
#include "backend/gpu/schedule/thread_kernel.h"

namespace freshet::backend::gpu::schedule::reuse {

// It must be that `can_jam(kernel)`. The variant is one for the kernel as `expose` leaves it, and
// is narrow, with no congruent operand. If it is `packed`, each run along x is aligned, and wholly
// inside the space or outside.
ThreadKernel blocked_threads(const ir::Kernel& kernel, const Variant& variant,
                             const Blocking& blocking, const Limits& limits);

}  // namespace freshet::backend::gpu::schedule::reuse
