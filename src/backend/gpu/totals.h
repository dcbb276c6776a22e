// Builds and runs totals: see schedule/total/tiles.h.
#pragma once

#include "backend/gpu/workspace.h"

namespace freshet::backend::gpu {

// As Device::build.
std::unique_ptr<Program> build_total(Workspace& workspace,
                                     const std::shared_ptr<const ir::Kernel>& kernel,
                                     const plan::Variant& variant, Effort effort);

}  // namespace freshet::backend::gpu
