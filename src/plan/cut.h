// Where to cut a cluster, so that the same few merged kernels recur however long a loop runs.
#pragma once

#include <span>

#include "plan/window.h"

namespace freshet::plan {

inline constexpr size_t kMaxMergedCalls = 32;

// How many of the first calls, at most `limit` and at least one, to merge. A reduction is always
// last. A repetition is taken in whole periods: as many as fit, a few, or a power of two.
size_t next_cut(const Window& window, std::span<const uint32_t> calls, size_t limit,
                size_t max_repeats);

}  // namespace freshet::plan
