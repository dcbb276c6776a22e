// The threads of a total, laid out by `geometry_of`.
#pragma once

#include <optional>

#include "backend/gpu/schedule/limits.h"
#include "backend/gpu/schedule/thread_kernel.h"

namespace freshet::backend::gpu::schedule::total {

// Each group leaves its tile's result among the partials, and the last to finish folds those.
ThreadKernel threads_of(const ir::Kernel& kernel, const Variant& variant, const Limits& limits);

// A device that cannot order memory between groups runs this afterwards instead, as one group,
// unless there was only one.
std::optional<ThreadKernel> closing_threads_of(const ir::Kernel& kernel, const Variant& variant,
                                               const Limits& limits);

}  // namespace freshet::backend::gpu::schedule::total
