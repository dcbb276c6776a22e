#pragma once

#include "backend/gpu/workspace.h"

namespace freshet::backend::gpu {

// For a variant of schedule/resident/choice.h. Null if the effort is not enough.
std::unique_ptr<Program> build_resident(Workspace& workspace, const ir::Kernel& kernel,
                                        const plan::Variant& variant, Effort effort);

}  // namespace freshet::backend::gpu
