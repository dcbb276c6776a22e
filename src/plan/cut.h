// Where to cut a cluster, so that the same few merged kernels recur however long a loop runs.
#pragma once

#include <span>

#include "plan/obstacle.h"
#include "plan/window.h"

namespace freshet::plan {

inline constexpr size_t kMaxMergedCalls = 32;

struct Cut {
  size_t length;
  Obstacle reason;  // if any calls are left
};

// How many of the first calls, at most `limit` and at least one, to merge. A reduction is always
// last. A repetition is taken in whole periods: as many as fit, a few, or a power of two.
Cut next_cut(const Window& window, std::span<const uint32_t> calls, Cut limit, size_t max_repeats);

}  // namespace freshet::plan
