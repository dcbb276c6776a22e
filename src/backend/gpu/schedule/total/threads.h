// The threads of a total, laid out by `geometry_of`.
#pragma once

#include <optional>

#include "backend/gpu/schedule/limits.h"
#include "backend/gpu/schedule/thread_kernel.h"

namespace freshet::backend::gpu::schedule::total {

inline constexpr uint32_t kPostedWordBytes = 8;

// Each group posts its tile's result among the partials, with the launch's stamp beside each word.
// The last to start waits until it sees all the stamps, and folds those. So no group waits for its
// own stores to land, as it would at a fence.
ThreadKernel threads_of(const ir::Kernel& kernel, const Variant& variant, const Limits& limits);

// A device that cannot order memory between groups runs this afterwards instead, as one group,
// unless there was only one.
std::optional<ThreadKernel> closing_threads_of(const ir::Kernel& kernel, const Variant& variant,
                                               const Limits& limits);

}  // namespace freshet::backend::gpu::schedule::total
