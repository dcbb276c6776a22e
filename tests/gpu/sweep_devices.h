// Devices that run a sweep with whichever blocking a test wants.
#pragma once

#include "backend/device.h"
#include "backend/gpu/schedule/limits.h"
#include "backend/gpu/schedule/sweep/blocking.h"

namespace freshet::test {

// `whole` is worked out from the space.
std::unique_ptr<backend::Device> with_blocking(backend::Device& device,
                                               backend::gpu::schedule::sweep::Blocking blocking);

// Interprets the threads, so that shuffles and many shapes need no GPU and no compiler. Warps run
// one after another from barrier to barrier, which exposes a missing one, and an access that is
// misaligned or leaves its operand throws. A strip's rows are cut into this many bands.
std::unique_ptr<backend::Device> simulated(backend::gpu::schedule::sweep::Blocking blocking,
                                           const backend::gpu::schedule::Limits& limits,
                                           uint32_t bands);

}  // namespace freshet::test
