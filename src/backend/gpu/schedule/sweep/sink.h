#pragma once

#include "ir/kernel.h"

namespace freshet::backend::gpu::schedule::sweep {

// Turns Selects by position, such as a checkerboard's, into branches around the work that only one
// side needs. A thread holds neighbouring cells, so for each of them a warp tends to go one way.
ir::Kernel with_idle_work_skipped(const ir::Kernel& kernel);

}  // namespace freshet::backend::gpu::schedule::sweep
