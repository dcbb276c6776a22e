// The cost model: how long a group of calls takes, and how a sweep should be blocked.
#pragma once

#include "backend/gpu/schedule/limits.h"
#include "backend/gpu/schedule/sweep/demand.h"

namespace freshet::backend::gpu::schedule::sweep {

// As Device::estimate.
double estimate(const plan::Group& group, const Limits& limits);

// The cover is not viable if no group is large enough for the halo.
Cover best_cover(const ir::Kernel& kernel, const Shape& space, const Limits& limits);

// The variant for one step, with only the facts that change its code.
Variant variant_of(const ir::Kernel& kernel, const Step& step, const Cover& cover);

}  // namespace freshet::backend::gpu::schedule::sweep
