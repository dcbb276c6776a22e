#pragma once

#include "backend/gpu/schedule/resident/choice.h"
#include "backend/gpu/schedule/thread_kernel.h"

namespace freshet::backend::gpu::schedule::resident {

// The variant is one that the study chose.
ThreadKernel resident_threads(const Study& study, const Variant& variant, const Limits& limits);

}  // namespace freshet::backend::gpu::schedule::resident
