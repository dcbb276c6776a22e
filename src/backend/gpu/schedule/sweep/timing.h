// How long a GPU is expected to take, in cycles, over plain maps and over a sweep.
#pragma once

#include "backend/gpu/schedule/limits.h"
#include "backend/gpu/schedule/sweep/demand.h"

namespace freshet::backend::gpu::schedule::sweep {

double plain_cycles(std::span<const plan::Stage> stages, const Shape& space, const Limits& limits);

double swept_cycles(const Demand& demand, const Cover& cover, const Shape& space,
                    const Limits& limits);

// On one compute unit, going by the registers that a thread is likely to need.
uint32_t resident_groups(const Demand& demand, const Cover& cover, const Limits& limits);

}  // namespace freshet::backend::gpu::schedule::sweep
