#pragma once

#include <functional>

#include "backend/cpu/team.h"

namespace freshet::backend::cpu {

// Runs a step that has no reduction. If it touches more than the last-level cache holds, its
// outputs would not stay there anyway, and are written past it.
void run_map(const Executable& executable, const plan::Step& step, const Team& team,
             const Resources& resources, const std::function<void(Runner&)>& after_binding = {});

}  // namespace freshet::backend::cpu
