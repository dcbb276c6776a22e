#pragma once

#include "backend/gpu/driver.h"
#include "backend/gpu/schedule/thread_kernel.h"

namespace freshet::backend::gpu {

// Spells a thread kernel, instruction for instruction. The text includes no header and holds no
// name from the user's program.
Source emit(const schedule::ThreadKernel& threads, Language language,
            const schedule::Limits& limits);

bool uses_doubles(const ir::Kernel& kernel);

// What the Shared arrays that are used take together.
uint64_t shared_bytes_of(const ir::Kernel& kernel);

}  // namespace freshet::backend::gpu
