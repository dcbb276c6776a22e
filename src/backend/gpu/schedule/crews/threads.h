// The threads of a Map launch that crews run. Every instance gets the bits that it would get alone.
#pragma once

#include "backend/gpu/schedule/crews/crew.h"
#include "backend/gpu/schedule/thread_kernel.h"

namespace freshet::backend::gpu::schedule::crews {

// The variant is narrow, and names the crew.
ThreadKernel crew_threads(const ir::Kernel& kernel, const Variant& variant, const Limits& limits);

Geometry crew_geometry(const Step& step, const Variant& variant, const Limits& limits);

}  // namespace freshet::backend::gpu::schedule::crews
