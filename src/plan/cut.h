// Where to cut a cluster, so that the same few merged kernels recur however long a loop runs.
//
//   f g f g ... f g, nine times    ->    [f g]x8, and then [f g]
#pragma once

#include <span>

#include "plan/draft.h"
#include "plan/obstacle.h"

namespace freshet::plan {

inline constexpr size_t kMaxFusedCalls = 32;
inline constexpr size_t kMaxSweptCalls = 64;  // a step may have a call for each edge
// Fewer gain little from sharing the gathers of a loop.
inline constexpr uint64_t kMinSharingInstances = 4096;

struct Cut {
  size_t length;
  Obstacle reason;  // if any calls are left
};

// How many of the first calls, at most `limit` and at least one, to merge. A reduction is last,
// unless it is a total. A repetition is taken in whole periods: as many as fit, a few, or a power
// of two.
Cut next_cut(const Draft& draft, std::span<const uint32_t> calls, Cut limit, size_t max_repeats);

}  // namespace freshet::plan
