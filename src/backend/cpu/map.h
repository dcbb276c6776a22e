#pragma once

#include "backend/cpu/team.h"

namespace freshet::backend::cpu {

// Runs a step that has no reduction. If it touches more than `cache_bytes`, its outputs would not
// stay in the cache anyway, and are written past it.
void run_map(const Executable& executable, const plan::Step& step, const Team& team,
             uint64_t cache_bytes);

}  // namespace freshet::backend::cpu
