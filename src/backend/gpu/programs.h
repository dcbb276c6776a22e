#pragma once

#include "backend/gpu/workspace.h"

namespace freshet::backend::gpu {

// Lowers, emits and compiles one variant of a launch. Null if the effort does not suffice.
// Thread-safe.
std::unique_ptr<Program> build_program(Workspace& workspace, const plan::Launch& launch,
                                       const plan::Variant& variant, Effort effort);

}  // namespace freshet::backend::gpu
