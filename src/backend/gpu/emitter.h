#pragma once

#include "backend/gpu/driver.h"
#include "plan/grid/thread_kernel.h"

namespace freshet::backend::gpu {

// Spells a thread kernel, instruction for instruction. The text includes no header and holds no
// name from the user's program.
Source emit(const plan::grid::ThreadKernel& threads, Language language,
            const plan::grid::Limits& limits);

bool uses_doubles(const ir::Kernel& kernel);

// What the Shared arrays that are used take together.
uint64_t shared_bytes_of(const ir::Kernel& kernel);

}  // namespace freshet::backend::gpu
