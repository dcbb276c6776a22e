// PoCL turns the code between barriers into loops over a group's threads, and gets that wrong for
// many nests of branches and loops. So it is shown one barrier, in a loop that calls a function
// which it does not look into. That function returns at each of the kernel's barriers, and the next
// call resumes there.
#pragma once

#include "backend/gpu/schedule/limits.h"
#include "backend/gpu/schedule/thread_kernel.h"

namespace freshet::backend::gpu {

bool must_resume(const schedule::ThreadKernel& threads, const schedule::Limits& limits);

// The same computation, in which only arrays outlive a barrier.
schedule::ThreadKernel made_resumable(schedule::ThreadKernel threads);

}  // namespace freshet::backend::gpu
