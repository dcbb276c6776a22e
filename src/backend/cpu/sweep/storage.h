#pragma once

#include "backend/cpu/sweep/phases.h"

namespace freshet::backend::cpu {

// Gives each plane its storage, and the pipeline its `bytes_per_instance`.
//
// A phase stores over a plane that it is the last to use, just behind where it loads. That halves
// the storage that a step needs, and the lines that it stores to are in the nearest cache already.
void assign_storage(Pipeline& pipeline);

}  // namespace freshet::backend::cpu
